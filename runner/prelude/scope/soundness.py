"""What a scope must meet before traffic is sent under it.

It is apart from the model, as a stored run must open whatever the rules have become since it ran, and
the Public Suffix List grows with each release.
"""

from collections.abc import Iterator

from prelude.errors import UsageError
from prelude.scope.model import Scope
from prelude.scope.pattern import Pattern, parse_pattern
from prelude.scope.placeholders import to_stars
from prelude.scope.suffixes import covers_other_owners


def require_sound(scope: Scope, name: str) -> None:
    if fault := next(_faults(scope), None):
        raise UsageError(f"{name}: {fault}")


def parse_inclusion(text: str) -> Pattern:
    """Raises ValueError with the reason."""
    pattern = parse_pattern(text)
    if pattern.is_wildcard and covers_other_owners(pattern.host[2:]):
        raise ValueError(
            f"{pattern.host} covers other people's sites; name your own, as in mine{pattern.host[1:]}"
        )
    if pattern.path and to_stars(pattern.path.prefix) != pattern.path.prefix:
        raise ValueError(
            "a placeholder such as {id} means *, and only an exclusion can have * in the middle of its path"
        )
    return pattern


def _faults(scope: Scope) -> Iterator[str]:
    places = [
        *((f"targets.{at}", ".host", target.host) for at, target in enumerate(scope.targets)),
        *((f"egress_allowlist.{at}", "", text) for at, text in enumerate(scope.egress_allowlist)),
        *((f"credentials.{at}", ".host", each.host) for at, each in enumerate(scope.credentials)),
        *(
            (f"credentials.{at}", ".send.to", text)
            for at, each in enumerate(scope.credentials)
            for text in each.send.to or ()
        ),
    ]
    targets: dict[Pattern, str] = {}
    for entry, key, text in places:
        try:
            pattern = parse_inclusion(text) if text else None
        except ValueError as error:
            yield f"{entry}{key}: {error}"
            continue
        if pattern in targets and not entry.startswith("credentials"):
            yield f"{entry} names the same place as {targets[pattern]}; keep one of them"
        elif pattern and entry.startswith("targets"):
            targets[pattern] = entry
