"""Jobs that are not runs: one command in a fresh sandbox, and one finding replayed."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from prelude.channel import Kind
from prelude.egress import RateLimiter
from prelude.errors import UsageError
from prelude.project import scopes
from prelude.project.memory import Remembered
from prelude.project.records import Finding, RunState
from prelude.project.runs import RunFolder
from prelude.project.scopes import ScopeFile
from prelude.run import imports, targets
from prelude.run.boundary import Boundary
from prelude.run.orders import ExecOrder, ReplayOrder
from prelude.run.outfit import Outfit
from prelude.sandbox import Exit
from prelude.verify import Verifier


async def execute(
    order: ExecOrder,
    boundary: Boundary,
    stdin: AsyncIterator[bytes],
    on_output: Callable[[Kind, bytes], Awaitable[None]],
) -> Exit:
    boundary.tools_image = order.image
    async with boundary, contextlib.AsyncExitStack() as stack:
        await boundary.queue("commands")
        sandbox, gate = await stack.enter_async_context(boundary.sandbox("exec", "scope"))
        await sandbox.put(imports.skills(), seal="/skills")
        boundary.journal.audit(
            "command",
            sandbox="exec",
            argv=order.argv,
            load=order.load,
            scope=boundary.scope.digest,
            images=boundary.images,
        )
        with gate.load() if order.load else contextlib.nullcontext():
            return await sandbox.run(order.argv, on_output, timeout=None, stdin=stdin, max_output=None)


class Replay:
    def __init__(self, order: ReplayOrder, limiter: RateLimiter) -> None:
        self._order, self._name = order, order.finding
        options, own = order.options, None
        if Path(order.finding).is_absolute():
            remembered = Remembered.read(Path(order.finding))
            order.project.create()
            self.finding = remembered.as_finding(order.project, "f-001")
            if not order.target:
                raise UsageError("A stored defect cannot choose its own target. Name one with --target.")
            name = order.target
        else:
            state = self._load(RunFolder.find(order.project, order.run))
            # The run's folder may have come with a cloned repository, which must not authorise itself.
            if scopes.is_vouched(order.settings.home, order.project, state.id, state.terms):
                own = state
                given = options.model_dump(
                    include={"include", "packages", "port", "storage_state", "install_args", "launch"}
                )
                options = state.options.model_copy(update={key: each for key, each in given.items() if each})
            elif not (order.target or order.scope):
                raise UsageError(
                    f"You did not start run {state.id} from here. Name its target with --target."
                )
            name = order.target or state.target
        self._target = target = targets.choose(name, options)
        self.boundary = Boundary(order, self._scope(own), limiter, secrets=target.secrets)
        installed = own.packages if own and not order.options.packages else ()
        self._outfit = Outfit(self.boundary, options, installed)

    def _load(self, folder: RunFolder) -> RunState:
        self.finding = folder.load_finding(self._order.finding)
        self._name = f"{folder.id}/{self.finding.id}"
        if not (self.finding.repro and self.finding.signature):
            raise UsageError(f"{self.finding.id} is a suggestion, which has no script to replay.")
        return folder.load_state()

    def _scope(self, own: RunState | None) -> ScopeFile | None:
        """The one that the user named, else the run's if it holds the target, else the project's."""
        order, target = self._order, self._target
        if order.scope and order.scope.path != order.project.scope_path:
            return target.scope_for(order.scope)
        if own and own.scope.path:
            with contextlib.suppress(UsageError):
                return target.scope_for(own.scope)
        return target.scope_for(None if target.is_demo else order.scope)

    async def execute(self) -> Finding:
        target, journal = self._target, self.boundary.journal
        async with self.boundary as boundary:
            await boundary.queue("commands")
            try:
                await target.start(boundary)
                await boundary.image("tools")
                await self._outfit.install_named()
                await target.check()
                target.aim()
                what = {"finding": self._name, "target": target.address}
                journal.audit("replay", **what, files=self.finding.files, scope=boundary.scope.digest)
                verifier = Verifier(boundary.project, boundary, target, self._order.options.reruns)
                judged = await verifier.replay(self.finding)
            finally:
                await target.stop()
            journal.audit("verdict", **what, verdict=judged.verdict, reason=judged.reason)
        return judged
