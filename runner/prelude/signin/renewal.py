"""Tells an answer that may mean a dead session from one that the user would get anyway. No I/O."""

import re
from collections.abc import Iterable

from prelude.egress.http import Headers
from prelude.scope import Url
from prelude.scope.actions import looks_like_an_action

# After so many sign-ins that changed no answer, there is at most one in each pause.
MAX_IN_VAIN, PAUSE_SECONDS = 3, 30
MAX_READS, MAX_ROUTES = 200, 5000

_ID = re.compile(r"[^/]*\d[^/]*")
_JUDGES_A_PASSWORD = re.compile(
    r"\b(?:log-?in|sign-?in|token|password|otp|2fa|mfa|auth|authenticate)\b", re.I
)
_CHANGES_THE_USER = re.compile(r"\b(?:regist\w+|sign-?(?:up|in)|log-?in|impersonate|switch-?user)\b", re.I)
_MAY_CHANGE_THE_USER = re.compile(r"/(?:users?|accounts?|sessions?)/?$", re.I)


def turns_away(status: int, headers: Headers, login_pages: Iterable[Url]) -> bool:
    if 300 <= status < 400:
        location = b"".join(value for name, value in headers if name.lower() == b"location").decode("latin-1")
        paths = tuple(filter(None, (each.path.rstrip("/") for each in login_pages)))
        return location.partition("?")[0].rstrip("/").endswith(paths)
    return status in (401, 403, 419, 440)


def may_judge_a_password(method: str, url: Url) -> bool:
    """Its refusal may be of its body, and sending that again could lock an account."""
    return method != "GET" and bool(_JUDGES_A_PASSWORD.search(url.path.replace("_", "-")))


def may_change_the_user(url: Url, *, has_new_cookie: bool) -> bool:
    """For a write that was accepted. A site often signs in the account that it has just made."""
    path = url.path.replace("_", "-")
    return bool(_CHANGES_THE_USER.search(path) or (has_new_cookie and _MAY_CHANGE_THE_USER.search(path)))


class Renewal:
    def __init__(self) -> None:
        self.guarded: Url | None = None
        """A read that the user gets and a stranger does not. It tells whether the session lives."""
        self._reads: dict[tuple[str, str], Url | None] = {}
        """By route, one that was accepted. None once it has been asked for as a stranger."""
        self._in_vain: set[tuple[str, str]] = set()
        self._not_before = 0.0

    @property
    def can_tell(self) -> bool:
        return self.guarded is not None or any(self._reads.values())

    def accepted(self, url: Url) -> None:
        if len(self._reads) < MAX_READS and len(url.target) < 500 and not looks_like_an_action(url):
            self._reads.setdefault(_route("GET", url), url)

    def take_read(self) -> Url | None:
        """One that may be guarded. One that names no object lasts longest."""
        untried = [url for url in self._reads.values() if url]
        if url := min(untried, key=lambda each: bool(_ID.search(each.path) or each.query), default=None):
            self._reads[_route("GET", url)] = None
        return url

    def is_worth_it(self, method: str, url: Url, status: int, now: float) -> bool:
        """Whether to sign in where no read can tell. Most often a 403 is the user's due."""
        return status != 403 and _route(method, url) not in self._in_vain and now >= self._not_before

    def was_in_vain(self, method: str, url: Url, now: float) -> None:
        """A fresh session was turned away too."""
        if len(self._in_vain) < MAX_ROUTES:
            self._in_vain.add(_route(method, url))
        if len(self._in_vain) >= MAX_IN_VAIN:
            self._not_before = now + PAUSE_SECONDS


def _route(method: str, url: Url) -> tuple[str, str]:
    return method, url.origin + _ID.sub("*", url.path[:500])
