"""One session's cookies, kept and sent by the rules of RFC 6265. No I/O."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime

from pydantic import BaseModel, ConfigDict, Field

from prelude.egress.http import Headers
from prelude.scope import Url, is_loopback
from prelude.signin.tokens import is_csrf

MAX_COOKIES = 200

_SENDABLE = re.compile(r"[!-:<>-~]{1,256}=[ -:<-~]{0,8192}")
_ORDINARY = re.compile(r"[A-Za-z]{1,15}|\d{1,15}|[\w.+-]+(?:@|%40)[\w.-]+|(?:https?(?::|%3A)|/|%2F).*")
_SESSION_NAME = re.compile(r"sess|sid\b|auth|token|jwt|remember", re.IGNORECASE)


class Cookie(BaseModel):
    """As Playwright and Chromium write one."""

    model_config = ConfigDict(frozen=True, validate_by_name=True)

    name: str = ""
    value: str = Field(repr=False)
    domain: str = ""
    """With a leading dot where it also goes to the names beneath."""
    path: str = "/"
    expires: float = -1
    secure: bool = False
    http_only: bool = Field(False, alias="httpOnly")

    @property
    def secret(self) -> str:
        return self.value.strip('"')

    @property
    def is_secret(self) -> bool:
        """Whether it may be what lets its holder in. Hiding any other would garble the target's pages."""
        least = 8 if _SESSION_NAME.search(self.name) else 16 if self.http_only else None
        is_ordinary = is_csrf(self.name) or _ORDINARY.fullmatch(self.secret)
        is_read = not self.http_only and self.value.startswith(("{", "%7B"))
        return least is not None and len(self.secret) >= least and not (is_ordinary or is_read)

    def is_live(self, now: float) -> bool:
        return bool(self.value) and (self.expires < 0 or self.expires > now)

    def is_for(self, host: str) -> bool:
        domain = self.domain.lower()
        return host == domain.lstrip(".").strip("[]") or (domain.startswith(".") and host.endswith(domain))

    def goes_to(self, url: Url) -> bool:
        under = url.path == self.path or url.path.startswith(self.path.removesuffix("/") + "/")
        is_private = url.scheme == "https" or is_loopback(url.host)
        return self.is_for(url.host) and under and (is_private or not self.secure)


class Jar:
    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self._cookies: dict[tuple[str, str, str], Cookie] = {}
        self.update(cookies)

    def __iter__(self) -> Iterator[Cookie]:
        return iter(self._cookies.values())

    def update(self, cookies: Iterable[Cookie]) -> None:
        for each in cookies:
            key = each.domain, each.path, each.name
            fits = key in self._cookies or len(self._cookies) < MAX_COOKIES
            if fits and _SENDABLE.fullmatch(f"{each.name}={each.value}"):
                self._cookies[key] = each

    def sent_to(self, url: Url, now: float) -> list[Cookie]:
        live = (each for each in self if each.is_live(now) and each.goes_to(url))
        return sorted(live, key=lambda each: -len(each.path))


def set_cookies(url: Url, headers: Headers, now: float) -> list[Cookie]:
    lines = [value.decode("latin-1") for name, value in headers if name.lower() == b"set-cookie"]
    cookies = (_read(line, url, now) for line in lines[:MAX_COOKIES])
    return [each for each in cookies if each.name and each.is_for(url.host)]


def _read(line: str, url: Url, now: float) -> Cookie:
    (name, _, value), *rest = (part.partition("=") for part in line.split(";"))
    attributes = {key.strip().lower(): setting.strip() for key, _, setting in rest}
    domain, path, expires = attributes.get("domain", "").lstrip("."), attributes.get("path", ""), -1.0
    with contextlib.suppress(ValueError, OverflowError):
        expires = max(parsedate_to_datetime(attributes.get("expires", "")).timestamp(), 0)
    with contextlib.suppress(ValueError, OverflowError):
        expires = now + age if (age := int(attributes.get("max-age", ""))) > 0 else 0
    return Cookie(
        name=name.strip(),
        value=value.strip(),
        domain=f".{domain}" if domain else url.host,
        path=path if path.startswith("/") else url.path.rpartition("/")[0] or "/",
        expires=expires,
        secure="secure" in attributes,
        httpOnly="httponly" in attributes,
    )
