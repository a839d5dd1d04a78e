"""Starts one copy of a Compose file's services, each when what it depends on is ready.

Every copy has new volumes, so a database takes longer to start than it does on its user's machine. A
service therefore gets time to listen, or to finish, even where the file only asks that it has started.
"""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from prelude.sandbox import HealthCheck, Sandbox, ServiceContainer
from prelude.targets.compose.plan import Member, Plan
from prelude.targets.service import START_SECONDS, Log

LISTEN_SECONDS, FINISH_SECONDS, FIRST_CHECK_SECONDS = 30, 10, 5
MIN_HEALTH_SECONDS, MAX_WAIT_SECONDS = 30, 600

_PORT_TAKEN = re.compile(rb"address (already )?in use|EADDRINUSE|port \d+ (is|was) (already )?in use", re.I)
SHARED = "The services share one network, so two cannot listen on the same port"


class Failed(Exception):
    def __init__(self, service: str, fault: str) -> None:
        """`fault` is a clause."""
        self.service, self.fault = service, fault


@dataclass
class Habits:
    """What one copy has shown, which saves the next from waiting in vain."""

    quiet: set[str] = field(default_factory=set)
    """Services that run on without listening, as a worker does."""
    never_healthy: bool = False
    """Whether the tested service's own check fails, although it serves."""


@dataclass(frozen=True)
class Part:
    member: Member
    container: ServiceContainer
    log: Log
    ports: list[int]
    health: HealthCheck | None


class Stack:
    def __init__(self, plan: Plan, guest: Sandbox, parts: Mapping[str, Part], habits: Habits) -> None:
        self._plan, self._guest, self._parts, self._habits = plan, guest, parts, habits
        loop = asyncio.get_running_loop()
        self.ended: dict[str, asyncio.Future[int]] = {name: loop.create_future() for name in parts}
        """Each service's exit code, once it will not be restarted."""
        self.failures: list[Failed] = []
        self._failed = asyncio.Event()
        self._settled = {name: asyncio.Event() for name in parts}
        self._tasks: list[asyncio.Task[None]] = []
        self._error: Exception | None = None

    async def start(self) -> None:
        """Raises `Failed`."""
        self._tasks = [asyncio.create_task(self._guarded(part)) for part in self._parts.values()]
        waits = [asyncio.ensure_future(each) for each in (self._all_settled(), self._failed.wait())]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in waits:
                each.cancel()
        if self._failed.is_set():
            raise self._error or self.failures[0]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _all_settled(self) -> None:
        for each in self._settled.values():
            await each.wait()
        for name in list(self._habits.quiet):
            if await self._listens(self._parts[name].ports):
                self._habits.quiet.discard(name)

    async def _guarded(self, part: Part) -> None:
        try:
            await self._wait_for_turn(part.member)
            await part.container.start(part.log.keep)
            async with asyncio.TaskGroup() as group:
                group.create_task(self._supervise(part))
                await self._settle(part)
                self._settled[part.member.name].set()
        except* Failed as failed:
            self.failures += [each for each in failed.exceptions if isinstance(each, Failed)]
            self._failed.set()
        except* Exception as errors:
            self._error = self._error or errors.exceptions[0]
            self.failures.append(Failed(part.member.name, f"was lost: {errors.exceptions[0]}".rstrip(".")))
            self._failed.set()

    async def _wait_for_turn(self, member: Member) -> None:
        for name, condition in member.after.items():
            await self._settled[name].wait()
            part, ended = self._parts[name], self.ended[name]
            if condition == "service_healthy":
                if not await self._gets_healthy(part):
                    raise Failed(name, f"did not pass its health check, which {member.name} waits for")
            elif condition == "service_completed_successfully":
                await asyncio.wait([ended], timeout=MAX_WAIT_SECONDS)
                if not ended.done() or ended.result():
                    raise Failed(
                        name, f"did not finish in {MAX_WAIT_SECONDS} s, which {member.name} waits for"
                    )
        if member.name == self._plan.tested:
            # Many files leave out `depends_on`, so it goes last.
            later = {member.name}
            for name, part in self._parts.items():
                if later & {name, *part.member.after}:
                    later.add(name)
                else:
                    await self._settled[name].wait()
            if await self._listens([self._plan.port]):
                raise Failed(member.name, f"cannot have port {self._plan.port}, which another has. {SHARED}")

    async def _supervise(self, part: Part) -> None:
        name, container, restarts = part.member.name, part.container, 0
        while code := await asyncio.shield(container.ended):
            is_taken = _PORT_TAKEN.search(part.log.printed)
            if is_taken or container.fault or restarts == part.member.restarts or self._guest.is_lost:
                self.ended[name].set_result(code)
                raise Failed(
                    name, container.fault or f"exited with code {code}" + f". {SHARED}" * bool(is_taken)
                )
            await asyncio.sleep(restarts := restarts + 1)
            await container.start(part.log.keep)
        self._habits.quiet.discard(name)
        self.ended[name].set_result(0)

    async def _settle(self, part: Part) -> None:
        name, habits = part.member.name, self._habits
        if name == self._plan.tested:
            if not await self._until(name, lambda: self._listens([self._plan.port]), START_SECONDS):
                deaf = f"did not listen on port {self._plan.port} in {START_SECONDS} s"
                raise Failed(name, "exited before it took a connection" if self.ended[name].done() else deaf)
            if part.health and not habits.never_healthy:
                habits.never_healthy = not await self._gets_healthy(part)
            return
        if name in habits.quiet:
            return
        if part.ports:
            # A database's health check often passes while it is still being set up, on a unix socket alone.
            is_ready = await self._until(name, lambda: self._listens(part.ports), LISTEN_SECONDS)
        elif health := part.health:
            await asyncio.wait([self.ended[name]], timeout=min(health.interval, FIRST_CHECK_SECONDS))
            is_ready = await self._until(name, lambda: part.container.passes(health), LISTEN_SECONDS, 0.5)
        else:
            await asyncio.wait([self.ended[name]], timeout=FINISH_SECONDS)
            is_ready = False
        if not (is_ready or self.ended[name].done()):
            habits.quiet.add(name)

    async def _gets_healthy(self, part: Part) -> bool:
        health = part.health
        assert health
        seconds = min(
            max(health.start_period + health.retries * health.interval, MIN_HEALTH_SECONDS), MAX_WAIT_SECONDS
        )
        return await self._until(part.member.name, lambda: part.container.passes(health), seconds, 0.5)

    async def _listens(self, ports: list[int]) -> bool:
        for port in ports:
            with contextlib.suppress(ConnectionError):
                (await self._guest.dial(port)).close()
                return True
        return False

    async def _until(
        self, name: str, holds: Callable[[], Awaitable[bool]], seconds: float, pause: float = 0.1
    ) -> bool:
        """Whether it came to hold in time, while that service ran."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.ended[name].done():
                    if await holds():
                        return True
                    await asyncio.sleep(pause)
        return False
