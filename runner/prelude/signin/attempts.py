"""Keeps one credential's failed sign-ins few, so that its account is not locked. No I/O."""

from typing import Literal

from prelude.text import one_line

MAX_FAILURES = 3
# Once the password is known to be right, a sandbox's failure is a test of the login, and no guess.
MAX_TESTS = 20
MAX_PAUSE_SECONDS = 30
ANSWER_SECONDS = 20


class SignInFailed(Exception):
    """`refused` is the target's no. `outage` is no answer to speak of, which costs the account nothing."""

    def __init__(self, cause: str, kind: Literal["refused", "outage"] = "refused") -> None:
        super().__init__(one_line(cause, 400).removesuffix("."))
        self.kind = kind


class Attempts:
    """Those of the host and of the sandboxes together, since the last one that worked."""

    def __init__(self) -> None:
        self._is_known_good = self.was_refused = False
        self._failures = self._tests = self._pauses = 0
        self._not_before = 0.0
        self._under_way: list[float] = []
        """When each of the sandboxes' began."""

    @property
    def are_spent(self) -> bool:
        return self._failures >= MAX_FAILURES

    def allow_host(self, now: float) -> bool:
        return not self.are_spent and now >= self._not_before

    def may_be_cleared(self, now: float) -> bool:
        """Whether it is spent only until an answer comes, as when several reruns sign in at once."""
        return self.are_spent and any(now - each < ANSWER_SECONDS for each in self._under_way)

    def begin_in_sandbox(self, now: float) -> bool:
        """Counts it as failed until it is seen to work, so that a burst cannot outrun the count."""
        if self.are_spent or self._tests >= MAX_TESTS:
            return False
        if self._is_known_good:
            self._tests += 1
        else:
            self._failures += 1
        self._under_way = [*self._under_way[-MAX_TESTS:], now]
        return True

    def failed_in_sandbox(self, *, counts: bool) -> None:
        del self._under_way[:1]
        if not counts:
            self._failures, self._tests = max(self._failures - 1, 0), max(self._tests - 1, 0)

    def refused(self) -> None:
        self._is_known_good, self.was_refused = False, True
        self._failures += 1

    def may_have_failed(self) -> None:
        """A sign-in gave only a cookie, which opened nothing. Nor did the one before it."""
        if not self._is_known_good:
            self._failures = max(self._failures, 1)
            self.refused()

    def pause(self, now: float) -> None:
        self._not_before = now + min(2 ** min(self._pauses, 5) / 2, MAX_PAUSE_SECONDS)
        self._pauses += 1

    def succeeded(self) -> None:
        self._is_known_good, self._not_before, self._under_way = True, 0, []
        self.was_refused = False
        self._failures = self._tests = self._pauses = 0
