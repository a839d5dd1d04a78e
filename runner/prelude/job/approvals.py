"""Questions that only a person may answer. Silence, an error and anything but a plain yes are a no."""

import asyncio
from collections.abc import Callable, Iterable

from prelude.errors import UsageError
from prelude.job.events import Events
from prelude.text import one_line

PRODUCTION, DEVICE = "production", "device"


class Approvals:
    def __init__(
        self, granted: Iterable[str], timeout: float, events: Events, audit: Callable[..., object]
    ) -> None:
        self.denied: dict[str, str] = {}
        """The question, for each subject that was refused."""
        self._granted, self._timeout, self._events, self._audit = set(granted), timeout, events, audit
        self._decisions: dict[str, asyncio.Task[bool]] = {}
        self._open: dict[str, tuple[str, asyncio.Future[bool]]] = {}

    @property
    def pending(self) -> dict[str, str]:
        return {subject: question for subject, (question, answer) in self._open.items() if not answer.done()}

    async def ask(self, subject: str, question: str) -> bool:
        """A subject is decided once in a job, however many wait on it."""
        if subject not in self._decisions:
            self._decisions[subject] = asyncio.create_task(self._decide(subject, question))
        return await asyncio.shield(self._decisions[subject])

    def answer(self, subject: str, yes: object) -> None:
        if subject not in self.pending:
            raise UsageError(f"Nothing waits for approval as {one_line(subject)}. It may have timed out.")
        self._open[subject][1].set_result(yes is True)

    def close(self) -> None:
        for decision in self._decisions.values():
            decision.cancel()

    async def _decide(self, subject: str, question: str) -> bool:
        approved, by = False, "no one"
        if subject in self._granted:
            approved, by = True, "--approve"
        elif self._timeout:
            answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
            self._open[subject] = question, answer
            self._events.emit(
                {"event": "approval", "subject": subject, "question": question, "timeout": self._timeout}
            )
            try:
                approved, by = await asyncio.wait_for(answer, self._timeout), "a person"
            except TimeoutError:
                by = "the time-out"
        # Recorded first: if the log cannot be written, nothing was approved.
        self._audit("approval", subject=subject, question=question, approved=approved, by=by)
        if not approved:
            self.denied[subject] = question
        self._events.note(f"{'Approved' if approved else 'Not approved'}: {question}")
        return approved
