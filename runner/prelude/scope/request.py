"""What a verdict needs to know of a request, and which test types its methods call for."""

import re
from dataclasses import dataclass
from urllib.parse import unquote_plus

from prelude.scope.overrides import find_overrides
from prelude.scope.url import Url

OVERRIDE_HEADERS = frozenset(
    # Gateways in the CGI tradition read an underscore as a hyphen.
    name.replace(b"-", separator)
    for name in (b"x-http-method-override", b"x-http-method", b"x-method-override")
    for separator in (b"-", b"_")
)
READING = frozenset({"GET", "HEAD", "OPTIONS"})
FUNCTIONAL = frozenset({"POST", "PUT", "PATCH"})

# PHP reads `.method` as `_method`, and Express takes the first of `_method[]`.
_OVERRIDE_PARAMETER = re.compile(r" *[_.]method(?:\[.*)?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: Url
    overrides: tuple[str, ...] = ()
    """The values of its `OVERRIDE_HEADERS`, and of the `_method` fields of a `body` that is None."""
    websocket: bool = False
    load_for: float | None = None
    """For a command marked `load`, the seconds of load that the run has used so far."""
    content_type: str = ""
    body: bytes | None = b""
    """None when it has one that is not at hand: too large, too slow or compressed."""

    def methods(self) -> set[str]:
        """Every method that a server might take it for."""
        named = list(self.overrides)
        if query := self.url.query:
            for parameter in query.replace(";", "&").split("&"):
                name, _, value = parameter.partition("=")
                if _OVERRIDE_PARAMETER.fullmatch(unquote_plus(name)):
                    named.append(unquote_plus(value))
        if self.body and self.method == "POST":
            named += find_overrides(self.body)
        if not named:
            return {self.method}
        return {self.method, *filter(None, (word.strip().upper() for word in ",".join(named).split(",")))}
