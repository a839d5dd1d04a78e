"""What the daemon does for commands, and the jobs that it has under way."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from prelude.calls import PILOT_CALLS
from prelude.channel import Kind, Message
from prelude.daemon.peer import Peer
from prelude.daemon.warm_runtimes import WarmRuntimes
from prelude.egress import RateLimiter
from prelude.errors import PreludeError, UsageError
from prelude.job.job import Job
from prelude.job.orders import ExecOrder, Order, ReplayOrder, ResumeOrder, TestOrder
from prelude.pilots import drive
from prelude.run import one_off
from prelude.run.intake import Reply
from prelude.run.resuming import resume
from prelude.run.run import Run
from prelude.run.status import status
from prelude.sandbox import Capacity
from prelude.settings import Config, Settings
from prelude.text import one_line

STATUS_SECONDS = 1

AnyOrder = TypeVar("AnyOrder", bound=Order)


@dataclass(frozen=True)
class Held:
    job: Job
    task: asyncio.Task[Any]
    run: Run | None = None


class Operations:
    def __init__(self) -> None:
        self.idle_seconds = Config().idle_seconds
        self.warm_runtimes = WarmRuntimes()
        self._limiter, self._capacity = RateLimiter(), Capacity()
        self._jobs: dict[str, Held] = {}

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
        await asyncio.gather(*(self._end(held) for held in list(self._jobs.values())))
        await self.warm_runtimes.drain(0)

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
        self._register(Held(run.job, asyncio.create_task(drive(run)), run))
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
            result = await PILOT_CALLS.call(run, request["tool"], request["arguments"])
            await run.checkpoint()
            return {"result": result}
        except PreludeError as error:
            return {"error": str(error)}

    async def _stop(self, peer: Peer, request: Message) -> None:
        await self._end(self._job(request))

    async def _exec(self, peer: Peer, request: Message) -> Message:
        order = self._order(ExecOrder, request)
        job = Job(order, order.scope, self._limiter)

        async def pass_on(kind: Kind, data: bytes) -> None:
            await peer.send(
                event="stderr" if kind is Kind.STDERR else "stdout", data=base64.b64encode(data).decode()
            )

        async with self._attached(job, peer), self.warm_runtimes.acquire(job):
            ended = await one_off.execute(order, job, peer.stdin(), pass_on)
        return {"exit_code": ended.exit_code, "explanation": ended.explanation}

    async def _replay(self, peer: Peer, request: Message) -> Message:
        replay = one_off.Replay(self._order(ReplayOrder, request), self._limiter)
        async with self._attached(replay.job, peer):
            finding = await replay.execute()
        judged = finding.model_dump(mode="json", include={"id", "title", "verdict", "reason", "attempts"})
        redacted: Message = replay.job.journal.redactor.data(judged)
        return redacted

    async def _list(self, peer: Peer, request: Message) -> list[Message]:
        return [
            {
                "id": name,
                "run": held.run is not None,
                "pending": held.job.approvals.pending,
                "asking": bool(held.run and held.run.intake.is_waiting),
            }
            for name, held in self._jobs.items()
        ]

    async def _approve(self, peer: Peer, request: Message) -> None:
        self._job(request).job.approvals.answer(request["subject"], request["yes"])

    def _order(self, kind: type[AnyOrder], request: Message) -> AnyOrder:
        given = request["order"]
        order = kind.model_validate(
            given | {"settings": Settings.load(Path(given["home"]), given["environ"])}
        )
        self.idle_seconds = order.settings.config.idle_seconds
        return order

    def _register(self, held: Held) -> None:
        held.job.capacity = self._capacity
        self._jobs[held.job.id] = held
        held.task.add_done_callback(lambda _: self._jobs.pop(held.job.id))

    @contextlib.asynccontextmanager
    async def _attached(self, job: Job, peer: Peer) -> AsyncIterator[None]:
        """For a job that lives and dies with its command."""
        task = asyncio.current_task()
        assert task
        self._register(Held(job, task))
        forwarding = asyncio.create_task(_forward(job, peer))
        try:
            yield
        finally:
            job.events.close()
            await forwarding

    def _job(self, request: Message) -> Held:
        if held := self._jobs.get(request["run"]):
            return held
        raise UsageError(f"Run {one_line(request['run'])} is not running. `prelude runs` lists runs.")

    def _run(self, request: Message) -> Run:
        if run := self._job(request).run:
            return run
        raise UsageError(f"{one_line(request['run'])} is a single command, not a run.")

    @staticmethod
    async def _end(held: Held) -> None:
        if held.run:
            held.run.stop()
        else:
            held.task.cancel()
        await asyncio.wait([held.task])


async def _follow(run: Run, peer: Peer) -> None:
    """The run's events, and between them where it stands."""

    async def tick() -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                await asyncio.sleep(STATUS_SECONDS)
                await peer.send(run=run.id, event="status", **status(run))

    ticking = asyncio.create_task(tick())
    try:
        await _forward(run.job, peer)
    finally:
        ticking.cancel()


async def _forward(job: Job, peer: Peer) -> None:
    with contextlib.suppress(ConnectionError):
        async for event in job.events.follow():
            await peer.send(**{"run": job.id} | event)
