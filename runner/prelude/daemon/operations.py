"""What the daemon does for commands, and the jobs that it has under way."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from prelude.channel import Kind, Message
from prelude.daemon.peer import Peer
from prelude.daemon.standby import Standby
from prelude.egress import RateLimiter
from prelude.errors import PreludeError, UsageError
from prelude.run import one_off
from prelude.run.boundary import Boundary
from prelude.run.intake import Reply
from prelude.run.orders import ExecOrder, Order, ReplayOrder, ResumeOrder, TestOrder
from prelude.run.pilots import fly
from prelude.run.resuming import resume
from prelude.run.run import Run
from prelude.run.status import status
from prelude.run.tools import PILOT_TOOLS
from prelude.sandbox import Capacity
from prelude.settings import Config, Settings
from prelude.text import one_line

STATUS_SECONDS = 1

AnyOrder = TypeVar("AnyOrder", bound=Order)


@dataclass(frozen=True)
class Job:
    boundary: Boundary
    task: asyncio.Task[Any]
    run: Run | None = None


class Operations:
    def __init__(self) -> None:
        self.idle_seconds = Config().idle_seconds
        self.standby = Standby()
        self._limiter, self._capacity = RateLimiter(), Capacity()
        self._jobs: dict[str, Job] = {}

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    async def perform(self, peer: Peer, request: Message) -> object:
        operations: dict[str, Callable[[Peer, Message], Awaitable[object]]] = {
            "test": self._test,
            "resume": self._resume,
            "watch": self._watch,
            "answer": self._answer,
            "call": self._call,
            "stop": self._stop,
            "exec": self._exec,
            "replay": self._replay,
            "jobs": self._list,
            "approve": self._approve,
        }
        if request["op"] not in operations:
            raise UsageError(
                "The running daemon is of another version. Run `prelude daemon stop`, and try again."
            )
        return await operations[request["op"]](peer, request)

    async def stop_all(self) -> None:
        await asyncio.gather(*(self._end(job) for job in list(self._jobs.values())))
        await self.standby.drain(0)

    async def _test(self, peer: Peer, request: Message) -> None:
        run = Run(self._order(TestOrder, request), self._limiter)
        try:
            await self._start(run, peer)
        finally:
            # The kernel closes the connection however its process ends.
            if request.get("ends_with_connection"):
                run.stop()

    async def _resume(self, peer: Peer, request: Message) -> None:
        run = resume(self._order(ResumeOrder, request), self._limiter)
        if run.id in self._jobs:
            raise UsageError(f"Run {run.id} is already being resumed.")
        await self._start(run, peer)

    async def _start(self, run: Run, peer: Peer) -> None:
        # A task of its own: the run outlives the command that started it.
        self._register(Job(run.boundary, asyncio.create_task(fly(run)), run))
        await _follow(run, peer)

    async def _watch(self, peer: Peer, request: Message) -> None:
        await _follow(self._run(request), peer)

    async def _answer(self, peer: Peer, request: Message) -> None:
        run, reply = self._run(request), Reply.model_validate(request["reply"])
        if reply.scope:
            # Told to the person now, who can still mend it.
            run.target.scope_for(reply.scope)
        run.intake.answer(reply)

    async def _call(self, peer: Peer, request: Message) -> Message:
        run = self._run(request)
        try:
            result = await PILOT_TOOLS.call(run, request["tool"], request["arguments"])
            await run.checkpoint()
            return {"result": result}
        except PreludeError as error:
            return {"error": str(error)}

    async def _stop(self, peer: Peer, request: Message) -> None:
        await self._end(self._job(request))

    async def _exec(self, peer: Peer, request: Message) -> Message:
        order = self._order(ExecOrder, request)
        boundary = Boundary(order, order.scope, self._limiter)

        async def pass_on(kind: Kind, data: bytes) -> None:
            await peer.send(
                event="stderr" if kind is Kind.STDERR else "stdout", data=base64.b64encode(data).decode()
            )

        async with self._attached(boundary, peer), self.standby.lend(boundary):
            ended = await one_off.execute(order, boundary, peer.stdin(), pass_on)
        return {"exit_code": ended.exit_code, "explanation": ended.explanation}

    async def _replay(self, peer: Peer, request: Message) -> Message:
        replay = one_off.Replay(self._order(ReplayOrder, request), self._limiter)
        async with self._attached(replay.boundary, peer):
            finding = await replay.execute()
        judged = finding.model_dump(mode="json", include={"id", "title", "verdict", "reason", "attempts"})
        redacted: Message = replay.boundary.journal.redactor.data(judged)
        return redacted

    async def _list(self, peer: Peer, request: Message) -> list[Message]:
        return [
            {
                "id": name,
                "run": job.run is not None,
                "pending": job.boundary.approvals.pending,
                "asking": bool(job.run and job.run.intake.is_waiting),
            }
            for name, job in self._jobs.items()
        ]

    async def _approve(self, peer: Peer, request: Message) -> None:
        self._job(request).boundary.approvals.answer(request["subject"], request["yes"])

    def _order(self, kind: type[AnyOrder], request: Message) -> AnyOrder:
        given = request["order"]
        order = kind.model_validate(
            given | {"settings": Settings.load(Path(given["home"]), given["environ"])}
        )
        self.idle_seconds = order.settings.config.idle_seconds
        return order

    def _register(self, job: Job) -> None:
        job.boundary.capacity = self._capacity
        self._jobs[job.boundary.id] = job
        job.task.add_done_callback(lambda _: self._jobs.pop(job.boundary.id))

    @contextlib.asynccontextmanager
    async def _attached(self, boundary: Boundary, peer: Peer) -> AsyncIterator[None]:
        """For a job that lives and dies with its command."""
        task = asyncio.current_task()
        assert task
        self._register(Job(boundary, task))
        forwarding = asyncio.create_task(_forward(boundary, peer))
        try:
            yield
        finally:
            boundary.feed.close()
            await forwarding

    def _job(self, request: Message) -> Job:
        if job := self._jobs.get(request["run"]):
            return job
        raise UsageError(f"Run {one_line(request['run'])} is not running. `prelude runs` lists runs.")

    def _run(self, request: Message) -> Run:
        if run := self._job(request).run:
            return run
        raise UsageError(f"{one_line(request['run'])} is a single command, not a run.")

    @staticmethod
    async def _end(job: Job) -> None:
        if job.run:
            job.run.stop()
        else:
            job.task.cancel()
        await asyncio.wait([job.task])


async def _follow(run: Run, peer: Peer) -> None:
    """The run's events, and between them where it stands."""

    async def tick() -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                await asyncio.sleep(STATUS_SECONDS)
                await peer.send(run=run.id, event="status", **status(run))

    ticking = asyncio.create_task(tick())
    try:
        await _forward(run.boundary, peer)
    finally:
        ticking.cancel()


async def _forward(boundary: Boundary, peer: Peer) -> None:
    with contextlib.suppress(ConnectionError):
        async for event in boundary.feed.follow():
            await peer.send(**{"run": boundary.id} | event)
