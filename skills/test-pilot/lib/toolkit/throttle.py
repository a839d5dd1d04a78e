"""Honours a target's 429 and Retry-After, as far as the tool's time allows. No I/O."""

import threading
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from toolkit.exchange import Response

_UNSTATED = 0.2  # seconds after a 429 that names no time
_PATHS_BEFORE_ALL = 3  # so many, closed with nothing served between, show that the wait is for every path


def asked_wait(status: int, headers: Mapping[str, str]) -> float | None:
    """The seconds for which an answer asks us to stay away."""
    text = headers.get("retry-after", "").strip()
    if status != 429 and not (status == 503 and text):
        return None
    try:
        seconds = int(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        seconds = 0
    return max(float(min(seconds, 86_400)), _UNSTATED)


class Throttle:
    """A wait that fits holds back every request. A longer one, or a second, closes only its path."""

    def __init__(self) -> None:
        self.not_before = 0.0  # by time.monotonic()
        self.waited = 0.0
        self.unmet: float | None = None  # a wait for the whole target that outlasts the tool
        self._closed: dict[str, tuple[float, Response]] = {}
        self._closed_in_a_row = 0
        self._lock = threading.Lock()

    @property
    def account(self) -> str | None:
        """Why less was done than the time allowed, if the target is the cause."""
        if self.unmet:
            return f"the target asked for a pause of {self.unmet:.0f} s, which is more than the time left"
        return f"the target asked for pauses of {self.waited:.0f} s in all" if self.waited >= 1 else None

    def standing_answer(self, path: str) -> Response | None:
        """What a path last said, while it is closed."""
        until, answer = self._closed.get(path.partition("?")[0], (0.0, None))
        return answer if time.monotonic() < until else None

    def heed(self, response: Response, deadline: float, is_retry: bool) -> bool:
        """True when the request should be sent again, after the pause."""
        seconds, now = asked_wait(response.status, response.headers), time.monotonic()
        with self._lock:
            if seconds is None:
                self._closed_in_a_row *= not response.accepted
                return False
            until = now + seconds
            retries = until < deadline and not is_retry
            if not retries and "retry-after" in response.headers:
                self._closed[response.request.path.partition("?")[0]] = until, response
                self._closed_in_a_row += 1
        if retries or seconds <= _UNSTATED or self._closed_in_a_row >= _PATHS_BEFORE_ALL:
            self.pause(seconds, deadline, is_for_all=True)
        return retries

    def pause(self, seconds: float, deadline: float, is_for_all: bool) -> bool:
        """True if the pause fits the time. One that does not ends the tool, if it is for the whole target."""
        now = time.monotonic()
        fits = now + seconds < deadline
        with self._lock:
            if fits or is_for_all:
                self.waited += max(0.0, min(now + seconds, deadline) - max(self.not_before, now))
                self.not_before = max(self.not_before, now + seconds)
                self.unmet = seconds if not fits and seconds >= 1 else self.unmet
        return fits
