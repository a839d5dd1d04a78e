"""Finds what varies in a recorded path: `/orders/17` is an example of `/orders/{id}`. No I/O."""

import re
from urllib.parse import quote

from prelude.job.recordings.examples import Segment, words
from prelude.job.recordings.withholding import UUID, Secrets, is_secret_name

_ID = re.compile(
    rf"\d+(?:-\d\d-\d\d)?|{UUID.pattern}|(?=.*\d)[0-9a-f]{{12,}}|[a-z]{{1,8}}[_-]\d{{2,}}[\w-]*|.+@.+\..+",
    re.I,
)
_FORMAT = re.compile(r"\.(?:json|xml|csv|pdf|html?|txt)$")
# What follows these in a path lets its bearer in.
_GRANTING = re.compile(
    r"reset|invit\w+|verif\w+|confirm\w*|activat\w+|magic|(?:web)?hooks?|shared?|unsubscribe"
)


def template(path: list[Segment], secrets: Secrets) -> tuple[list[str], dict[str, str]]:
    """The path's parts, and an example for each variable, which is empty where none may be shown."""
    parts, examples, before, grants = [], dict[str, str](), "", False
    for segment in path:
        suffix = match[0] if (match := _FORMAT.search(segment.text)) else ""
        value = segment.text.removesuffix(suffix)
        is_version = before in ("", "api", "rest") and bool(re.fullmatch(r"\d\d?", value)) and len(path) > 1
        is_token = grants and len(value) >= 6 and bool(re.search(r"\d", value))
        varies = segment.variable or is_token or (_ID.fullmatch(value[:300]) and not is_version)
        if varies or not secrets.allows_name(value):
            name = re.sub(r"\W", "", segment.variable, flags=re.ASCII)
            name = name if name and secrets.allows_name(name) else "id"
            name += str(len(examples) + 1) * (name in examples)
            is_secret = (grants and not value.isdecimal()) or is_token or is_secret_name(name)
            shown = varies and not is_secret and secrets.allows_value(value, may_be_id=True)
            examples[name] = value if shown else ""
            parts.append(f"{{{name}}}{suffix}")
        else:
            parts.append(quote(segment.text, safe="!$&'()*+,:=@"))
        before = value.lower()
        grants = is_secret_name(before.removesuffix("s")) or any(map(_GRANTING.fullmatch, words(value)))
        grants = grants and before != "tickets"
    return parts, examples
