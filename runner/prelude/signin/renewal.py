"""Tells an answer that may mean a dead session from one that the user would get anyway. No I/O."""

import re

from prelude.egress.http import Headers
from prelude.scope import Url

# After so many sign-ins that changed no answer, there is at most one in each pause.
MAX_IN_VAIN, PAUSE_SECONDS = 3, 30
MAX_REMEMBERED = 5000

_ID = re.compile(r"[^/]*\d[^/]*")


def turns_away(status: int, headers: Headers, login: Url | None) -> bool:
    if 300 <= status < 400 and login and login.path.strip("/"):
        location = b"".join(value for name, value in headers if name.lower() == b"location").decode("latin-1")
        return location.partition("?")[0].rstrip("/").endswith(login.path.rstrip("/"))
    return status in (401, 403, 419, 440)


class Renewal:
    def __init__(self) -> None:
        self._accepted: set[Url] = set()
        self._in_vain: set[tuple[str, str]] = set()
        self._not_before = 0.0

    def is_worth_it(self, method: str, url: Url, status: int, now: float) -> bool:
        """For a request that was turned away. Most often a 403 is the user's due."""
        was_accepted = method == "GET" and url in self._accepted
        if status == 403 and not was_accepted:
            return False
        return was_accepted or (_route(method, url) not in self._in_vain and now >= self._not_before)

    def accepted(self, url: Url) -> None:
        """A read. A write to one URL may be allowed with one body and not with another."""
        if len(self._accepted) < MAX_REMEMBERED and len(url.target) < 500:
            self._accepted.add(url)

    def was_in_vain(self, method: str, url: Url, now: float) -> None:
        """A fresh session was turned away too."""
        self._accepted.discard(url)
        self._in_vain.add(_route(method, url))
        if len(self._in_vain) >= MAX_IN_VAIN:
            self._not_before = now + PAUSE_SECONDS


def _route(method: str, url: Url) -> tuple[str, str]:
    return method, url.origin + _ID.sub("*", url.path[:500])
