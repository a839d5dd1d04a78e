"""What signing in gave, and how that goes on a request. No I/O."""

import base64
import binascii
import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from prelude.egress.http import RequestHead
from prelude.scope import Send, Url
from prelude.signin.cookies import Jar
from prelude.signin.tokens import is_csrf

# A token is renewed when this share of its life is left, and at most this early.
SHARE_LEFT, MAX_EARLY_SECONDS = 0.25, 60

_CSRF_HEADERS = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN", "_xsrf": "X-XSRFToken"}


@dataclass(frozen=True)
class Way:
    """How a token is sent."""

    header: str = "Authorization"
    prefix: str = "Bearer"


NO_TOKEN = Way("", "")
USUAL_WAYS = (
    Way(),
    Way(prefix="Token"),
    Way(prefix="JWT"),
    Way(prefix=""),
    Way("X-Auth-Token", ""),
    Way("X-API-Key", ""),
)


@dataclass(frozen=True, eq=False, repr=False)
class Grant:
    token: str | None = None
    ways: Sequence[Way] = (NO_TOKEN,)
    """The likeliest first."""
    jar: Jar = field(default_factory=Jar)
    csrf: str | None = None
    """A CSRF token that is in no cookie."""
    lifetime: float | None = None
    token_origin: str | None = None
    """The only origin that gets the token, where a browser kept it for one."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """What a gate in front of the site wants."""
    is_sure: bool = True
    """False where a refusal could have looked the same, as with a redirect that sets a cookie."""
    login_pages: Sequence[Url] = ()
    """To which the target sends a stranger."""

    def secrets(self) -> list[str]:
        return [*filter(None, [self.token]), *(each.secret for each in self.jar if each.is_secret)]

    def lasts(self, age: float, now: float) -> bool:
        if self.token:
            return self.lifetime is None or self.lifetime - age > min(self.lifetime * SHARE_LEFT / 2, 2)
        return any(each.is_live(now) for each in self.jar)

    def is_due(self, age: float) -> bool:
        return self.lifetime is not None and self.lifetime - age < min(
            self.lifetime * SHARE_LEFT, MAX_EARLY_SECONDS
        )

    def sign(self, head: RequestHead, url: Url, way: Way, send: Send, now: float) -> None:
        cookies = [(each.name, each.value) for each in self.jar.sent_to(url, now)]
        for name, value in self.headers.items():
            head.set(name.encode(), value.encode())
        if self.token and way != NO_TOKEN and self.token_origin in (None, url.origin):
            if way.header.lower() != "cookie":
                head.set(way.header.encode(), f"{way.prefix} {self.token}".strip().encode())
            elif (name := way.prefix.removesuffix("=")) not in dict(cookies):
                cookies.append((name, self.token))
        if not cookies:
            return
        names = {name.encode() for name, _ in cookies}
        others = [each for each in sent_cookies(head) if each.partition(b"=")[0] not in names]
        head.set(b"Cookie", b"; ".join([*(f"{name}={value}".encode() for name, value in cookies), *others]))
        # A request from another origin is a test of the CSRF check, which must see it as it is.
        if head.values(b"origin") in ([], [url.origin.encode()]) and (csrf := self._csrf(cookies, send)):
            # Django over HTTPS, and Laravel Sanctum, also ask where a request comes from.
            for header, value in (csrf, ("Referer", f"{url.origin}/")):
                if not head.values(header.lower().encode()):
                    head.add(header.encode(), value.encode())

    def _csrf(self, cookies: list[tuple[str, str]], send: Send) -> tuple[str, str] | None:
        named = (
            (name, unquote(value).strip('"'))
            for name, value in cookies
            if name == send.csrf_cookie or (not send.csrf_cookie and is_csrf(name) and "refresh" not in name)
        )
        # Where a page also gives one, the cookie holds only what that is checked against.
        name, value = next(named, ("", ""))
        if self.csrf and not send.csrf_cookie and name.lower() != "xsrf-token":
            name, value = "", self.csrf
        usual = _CSRF_HEADERS.get(re.sub(r"^__(?:host|secure)-", "", name.lower()), "X-CSRF-Token")
        return (send.csrf_header or usual, value) if re.fullmatch(r"[ -~]{1,4096}", value) else None


def ways_to_send(send: Send, told: Sequence[Way], *, or_none: bool = False) -> Sequence[Way]:
    """`told` is what the spec and the answer say. The scope's word stands alone.

    `or_none` is for a session whose cookies may be all that it needs.
    """
    if send.header is None and send.prefix is None:
        # A spec lists a cookie for the sessions of a browser, beside its tokens.
        ways = sorted([*told, *USUAL_WAYS], key=lambda each: each.header == "Cookie")
        return list(dict.fromkeys([*ways, *[NO_TOKEN] * or_none]))
    header = send.header or "Authorization"
    if send.prefix is not None or header.lower() != "authorization":
        return [Way(header, send.prefix or "")]
    return [each for each in dict.fromkeys([*told, *USUAL_WAYS]) if each.header.lower() == "authorization"]


def sent_cookies(head: RequestHead) -> list[bytes]:
    return [pair for value in head.values(b"cookie") for each in value.split(b";") if (pair := each.strip())]


def carries(head: RequestHead, placeholder: bytes) -> bool:
    """As a header's last word, as a cookie or its value, or as Basic's password."""
    return any(_is_only(value, placeholder) for value in (*(v for _, v in head.headers), *sent_cookies(head)))


def ways_of(head: RequestHead, placeholder: bytes) -> list[Way]:
    """How the request itself carries the placeholder."""
    return [
        Way(name.decode(), value.removesuffix(placeholder).decode().strip())
        for name, value in head.headers
        if re.fullmatch(rb"(?:[A-Za-z]{1,20} )?" + re.escape(placeholder), value)
    ]


def remove(head: RequestHead, placeholder: bytes) -> None:
    cookies = [each for each in sent_cookies(head) if not _is_only(each, placeholder)]
    head.drop(b"cookie", *(name.lower() for name, value in head.headers if _is_only(value, placeholder)))
    if cookies:
        head.add(b"Cookie", b"; ".join(cookies))


def _is_only(value: bytes, placeholder: bytes) -> bool:
    with contextlib.suppress(binascii.Error):
        if value[:6].lower() == b"basic " and base64.b64decode(value[6:]).endswith(b":" + placeholder):
            return True
    start = value.removesuffix(placeholder)
    return start != value and bool(re.fullmatch(rb"|[\w.-]+[ =]", start))
