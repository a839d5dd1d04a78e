"""A recorded request, in one shape whichever file it came from."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

from prelude.scope import BadUrl, parse_url

MAX_REQUESTS = 50_000
METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")

Pairs = list[tuple[str, str]]

_URL = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*)://)?([^/?#]*)([^?#]*)\??([^#]*)")


class Segment(NamedTuple):
    text: str
    variable: str = ""
    """Its name, where it is known to vary. `text` is then an example, or empty."""


@dataclass
class Example:
    method: str
    origin: str
    """Empty where none is written, and `{{name}}` where a variable without a value stands for it."""
    path: list[Segment]
    query: Pairs = field(default_factory=list)
    headers: Pairs = field(default_factory=list)
    media_type: str = ""
    """Empty without a body."""
    body: Any = None
    """As JSON or a form's fields. None where it is neither."""
    base: int = 0
    """How many of the path's segments came with the origin, from one variable."""
    switched_off: Pairs = field(default_factory=list)
    """Query parameters that the operation has, and this request did not send."""
    kind: Literal["call", "page", "file"] = "call"
    failed: bool = False


class Address(NamedTuple):
    origin: str
    password: str
    path: str
    query: str


def split(url: str) -> Address | None:
    """None unless it is HTTP's. As in Postman, the scheme may be left out."""
    match = _URL.match(url.strip())
    assert match
    scheme, authority, path, query = match.groups("")
    user, _, host = authority.rpartition("@")
    password = unquote(user.partition(":")[2] or user)
    if not host or "{{" in host:
        return Address(host, password, path, query)
    try:
        origin = parse_url(f"{scheme or 'http'}://{host}").origin
    except BadUrl:
        return None
    return Address(origin, password, path, query) if scheme.lower() in ("", "http", "https") else None


def segments(path: str) -> list[Segment]:
    # What follows a semicolon is most often a session's id.
    return [Segment(unquote(each.partition(";")[0])) for each in (path or "/").split("/")[1:]]


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[:200])]


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    """Postman keeps a variable's number or boolean as one."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ""
