"""Keeps a blank sandbox ready while `prelude exec` is used again and again, as in a script."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Hashable
from dataclasses import dataclass

from prelude import engine
from prelude.job.job import Job
from prelude.sandbox import DockerRuntime

IDLE_SECONDS = 30
SPARES = 2


@dataclass
class _Entry:
    runtime: DockerRuntime | None = None
    users: int = 0
    used: float = 0


class WarmRuntimes:
    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._connecting = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def acquire(self, job: Job) -> AsyncIterator[None]:
        """Gives it a runtime that outlives the command. The first goes without, so it leaves nothing."""
        settings = job.settings
        key = (engine.locate(settings.environ), settings.config.sandbox, settings.config.capacity)
        repeated, entry = key in self._entries, self._entries.setdefault(key, _Entry())
        entry.users += 1
        try:
            if repeated:
                async with self._connecting:
                    # It outlives the command, so it is given none of the command's variables.
                    blank = settings.model_copy(update={"environ": {}})
                    entry.runtime = entry.runtime or await DockerRuntime.connect(blank, key[0], "standby")
                job.borrowed = entry.runtime
            yield
        finally:
            entry.users, entry.used = entry.users - 1, time.monotonic()
            if entry.runtime and "tools" in job.images:
                entry.runtime.expect(job.images["tools"], SPARES)

    async def drain(self, idle_seconds: float = IDLE_SECONDS) -> None:
        for key, entry in list(self._entries.items()):
            if not entry.users and time.monotonic() - entry.used >= idle_seconds:
                del self._entries[key]
                if entry.runtime:
                    await entry.runtime.aclose()
