"""Plans the checks of reads that the spec reserves for a role."""

import re
from collections.abc import Iterator

from logic.model import Check, Endpoint
from logic.oracles import access

_ROLE = r"(admin|staff|moderator|superuser|manager|operator)(?:istrator| user| member)?s?"
# A whole sentence, since "only admins see the email" reserves a field and not the operation.
_RESERVED = re.compile(
    rf"(?:for )?{_ROLE}[ -]only|(?:only for|restricted to|reserved for) {_ROLE}"
    rf"|requires (?:an? |the )?{_ROLE}(?: (?:role|rights|privileges|access|permissions?))?"
    rf"|only {_ROLE} (?:can|may) (?:access|call|use|do) this(?: endpoint| operation)?"
)


def role_in(description: str) -> str | None:
    sentences = (each.strip(" *_") for each in re.split(r"[.()\[\]\n]", description.lower()))
    return next(
        (found[found.lastindex or 0] for each in sentences if (found := _RESERVED.fullmatch(each))), None
    )


def checks(role: str, reserved: list[Endpoint], users: int) -> Iterator[Check]:
    for read in (each for each in reserved if each.call.method == "GET"):
        others = [each.call for each in reserved if each is not read]
        witnesses = sorted(others, key=lambda call: call.method != "GET")[:2]
        for user in (None, *range(min(users, 2) if witnesses else 0)):
            yield Check(
                read.label,
                f"answers a caller who is not {role}",
                access.role_is_required,
                (read.call, user, [] if user is None else witnesses),
                [f"role {read.label}"],
                "high",
            )
