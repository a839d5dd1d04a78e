"""The pilot's one round of questions, and the person's last chance to change the scope."""

import asyncio
import contextlib

from pydantic import BaseModel, Field

from prelude.errors import UsageError
from prelude.job.events import Events
from prelude.project.scopes import ScopeFile

WAIT_SECONDS = 900


class Reply(BaseModel):
    """It comes from the terminal, over the daemon's socket. No tool can make one."""

    answers: list[str]
    scope: ScopeFile | None = None
    secrets: dict[str, str] = Field({}, repr=False)


class Intake:
    def __init__(self, events: Events, *, attended: bool) -> None:
        self._events, self._attended = events, attended
        self._reply: asyncio.Future[Reply] | None = None

    @property
    def is_waiting(self) -> bool:
        return self._reply is not None and not self._reply.done()

    async def ask(self, questions: list[str], scope: ScopeFile, seconds: float) -> Reply | None:
        """None when nobody is there to answer."""
        if self._attended:
            self._reply = asyncio.get_running_loop().create_future()
            content = scope.scope.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            path = str(scope.path) if scope.path else None
            self._events.emit({"event": "questions", "questions": questions, "scope": content, "path": path})
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(self._reply, min(seconds, WAIT_SECONDS))
        return None

    def answer(self, reply: Reply) -> None:
        if self._reply is None or self._reply.done():
            raise UsageError("The run waited as long as it could, and has gone on without your answers.")
        self._reply.set_result(reply)
