"""One test run: prepares the target and the workbench, lets a pilot work, verifies, and reports."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from prelude import __version__, report, targets
from prelude.egress import RateLimiter
from prelude.errors import InfrastructureError, PreludeError, UsageError, as_failure
from prelude.gateway import Budget, check_model
from prelude.job import files
from prelude.job.inputs import Inputs
from prelude.job.job import PILOT, Job
from prelude.job.orders import TestOrder
from prelude.project import audit, scopes, versioning
from prelude.project.conclusion import shortfalls
from prelude.project.coverage import Unit, merge
from prelude.project.records import NotTested, Phase, RunState, Spending
from prelude.project.runs import RunFolder
from prelude.run.caller import Caller
from prelude.run.clock import Clock
from prelude.run.findings import Findings
from prelude.run.intake import Intake
from prelude.run.learning import Learning
from prelude.run.notes import Notes
from prelude.run.regressions import Regressions
from prelude.run.snapshots import Snapshots
from prelude.run.workbench import Workbench
from prelude.sandbox import File
from prelude.verify import Verifier

# The parts of `--max-time` that are kept back from a pilot for reruns and reviews, and that the
# replay of earlier defects may take.
RESERVE_SHARE, MAX_RESERVE_SECONDS, EARLIER_SHARE = 0.2, 600, 0.3
# Reruns that are under way when time is up may still finish: evidence is worth a short wait.
GRACE_SECONDS = 15
COVERAGE_SECONDS = 10
MAX_LISTED = 10_000

Pilot = Callable[["Run"], Awaitable[None]]


class Run(Caller):
    def __init__(self, order: TestOrder, limiter: RateLimiter, resumed: RunState | None = None) -> None:
        """Raises `UsageError` on anything that can be seen to be wrong before a sandbox starts."""
        self.order, self.options, self.resumed = order, order.options, resumed is not None
        options, project, loop = order.options, order.project, asyncio.get_running_loop()
        if options.model:
            check_model(order.settings, options.model, options.max_tokens)
        self.target = target = targets.choose(order.target, options)
        known = resumed.id if resumed else None
        job = Job(order, target.scope_for(order.scope), limiter, id=known, secrets=target.secrets)
        super().__init__(job, "pilot")
        self.folder = RunFolder(project, self.id)
        self.state = resumed or RunState(
            id=self.id,
            target=order.target,
            kind=target.kind,
            goal=self.journal.redactor.data(order.goal),
            pilot=order.pilot,
            created=datetime.now(UTC),
            started=datetime.now(UTC),
            options=options,
            scope=job.scope_file,
        )
        self._units_before, self._coverage_due = self.state.units, time.monotonic() + COVERAGE_SECONDS
        self.clock = Clock(options.max_time, min(options.max_time * RESERVE_SHARE, MAX_RESERVE_SECONDS))
        self.inputs = Inputs(job, options, self.state.packages)
        self.notes = Notes(project, self.journal.redactor)
        self.intake = Intake(self.events, attended=order.attended)
        self.learning = Learning(job)
        self.learning.record = self.state.knowledge or self.learning.record
        self.spec, self._files = options.spec, dict[str, File]()
        if options.spec and Path(options.spec).is_absolute():
            self.spec, self._files = files.spec(Path(options.spec), project.root)
        self._verifier = Verifier(project, job, target, options.reruns)
        self._snapshots = Snapshots(self.folder, self.journal.redactor)
        self.findings = Findings(self.folder, job, target, self._verifier)
        self._regressions = Regressions(project, target, self.state, self.findings, self._verifier)
        self._reached_end = False
        ledger = project.path("runs", self.id, "spending.jsonl") if options.model else None
        self.budget = Budget(max_cost=options.max_cost, max_tokens=options.max_tokens, ledger=ledger)
        self.finished = asyncio.Event()
        """Set when the pilot has called `test_finish`."""
        self.result: asyncio.Future[report.Report | PreludeError] = loop.create_future()
        self._interrupted: asyncio.Future[str] = loop.create_future()

    def stop(self, reason: str = "The run was stopped.") -> None:
        if not self._interrupted.done():
            self._interrupted.set_result(reason)

    def progress(
        self,
        phase: Phase | None = None,
        note: str | None = None,
        tested: Iterable[str] = (),
        not_tested: Iterable[NotTested] = (),
    ) -> None:
        """Add to the state, and put it on disk."""
        state, redact = self.state, self.journal.redactor.text
        if phase and phase != state.phase:
            state.phase = phase
            self.events.emit("phase", phase=phase)
        if note:
            self.events.emit("note", text=redact(note))
        state.tested = list(dict.fromkeys([*state.tested, *map(redact, tested)]))[:MAX_LISTED]
        gaps = [
            *state.not_tested,
            *(NotTested(what=redact(gap.what), why=redact(gap.why)) for gap in not_tested),
        ]
        state.not_tested = list({(gap.what, gap.why): gap for gap in gaps}.values())[:MAX_LISTED]
        state.assumptions = list(dict.fromkeys(state.assumptions))[:MAX_LISTED]
        state.traffic, state.images = self.journal.traffic, self.job.images
        state.knowledge, state.spending = self.learning.record, self.spending
        if state.summary is not None or time.monotonic() > self._coverage_due:
            self._count_coverage()
        self.folder.save_state(state)

    def _count_coverage(self) -> None:
        """It is kept on disk as the run goes, since a resumed run has not seen the traffic before it."""
        units = merge(self._units_before, self.target.units(self.state.declared))
        self.state.units = [Unit(**self.journal.redactor.data(each.model_dump())) for each in units]
        self._coverage_due = time.monotonic() + COVERAGE_SECONDS

    @property
    def spending(self) -> Spending | None:
        if not self.options.model:
            return None
        return Spending(
            tokens=self.budget.tokens, cost_usd=self.budget.cost, max_cost_usd=self.options.max_cost
        )

    def record_consent(self) -> None:
        """Store the scope and the packages now in force, as the user's own for a resume or a replay."""
        self.state.scope, self.state.policy = self.job.scope_file, self.order.settings.policy_in_force
        self.state.packages = self.inputs.installs.installed or self.state.packages
        scopes.record_consent(self.order.settings.home, self.order.project, self.id, self.state.terms)
        self.progress()

    async def checkpoint(self) -> None:
        """Put what the pilot's last calls changed on disk."""
        if self.open_to_tools:
            await self._snapshots.take(self.workbench.sandbox)
            self._count_coverage()
            self.progress()

    async def execute(self, pilot: Pilot) -> None:
        """Take the run to its end. The feed's last event, and `result`, say how it went."""
        try:
            with contextlib.ExitStack() as claim:
                async with self.job:
                    claim.enter_context(self.folder.claim())
                    self._begin()
                    fault = await self._work_until_interrupted(pilot)
                    await self.learning.close()
                finished = self._conclude()
            if fault:
                raise fault
            self.events.emit(
                "finished",
                root=str(self.order.project.root),
                report=finished.model_dump(mode="json"),
                exit_code=finished.exit_code(self.options.fail_on),
            )
            self.result.set_result(finished)
        except Exception as error:
            failure = as_failure(error)
            self.events.emit("failed", message=str(failure), exit_code=failure.exit_code)
            self.result.set_result(failure)
        finally:
            self.events.close()

    def _begin(self) -> None:
        if self.resumed:
            self.folder.drop_torn_lines()
            self.journal.carry_on(self.state.traffic)
        self.journal.audit(
            "run-resumed" if self.resumed else "run-started",
            prelude=__version__,
            target=self.order.target,
            pilot=self.order.pilot,
            model=self.options.model,
            scope=self.job.scope.digest,
        )
        if self.target.kind in ("http", "cli"):
            # An app is known only once it has been inspected.
            self._regressions.carry()
        self.record_consent()
        self.events.emit(
            "started",
            run=self.id,
            target=self.target.name,
            read_only=self.target.kind == "http" and not any(each.allowed for each in self.job.scope.targets),
        )
        if policy := self.state.policy:
            self.events.emit(
                "note", text=" ".join([f"The policy {policy.title} caps this run.", *policy.caps])
            )

    async def _work_until_interrupted(self, pilot: Pilot) -> UsageError | None:
        """Whatever goes wrong becomes a reason in the report. The user's own mistake is also returned."""
        work = asyncio.create_task(self._work(pilot))
        await asyncio.wait((work, self._interrupted), return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            self.state.reasons.append(self._interrupted.result())
            work.cancel()
            await asyncio.wait([work])
        await self.target.stop()
        if work.cancelled() or not (error := work.exception()):
            return None
        failure = as_failure(error)
        self.state.reasons.append(self.journal.redactor.text(str(failure)))
        return failure if isinstance(failure, UsageError) else None

    async def _work(self, pilot: Pilot) -> None:
        await self.job.queue("runs")
        async with asyncio.TaskGroup() as group:
            group.create_task(self.learning.open())
            group.create_task(self._prepare())
        self.journal.audit("knowledge", commit=self.learning.record.commit)
        # The clock starts once the images are built.
        if not self.resumed:
            self.state.started = datetime.now(UTC)
        overdue = asyncio.get_running_loop().call_at(
            self.clock.start() + GRACE_SECONDS, self.stop, "The run reached --max-time. Allow it more."
        )
        try:
            seconds = self.clock.seconds * EARLIER_SHARE
            await self._regressions.replay(seconds, overtime=min(seconds / 2, 60))
            if self.state.summary is None:
                await self._drive(pilot)
            await self.target.check()
            self.progress("verify")
            await self.findings.verify(errors_too=self.resumed)
            await self._replay_the_rest()
            await self.target.conclude()
            self.progress(not_tested=self.target.gaps())
            self.state.reasons[:0] = self.journal.redactor.data(self.target.shortfalls())
            self._reached_end = True
        finally:
            overdue.cancel()

    async def _replay_the_rest(self) -> None:
        """The time that the pilot has left goes to the stored defects."""
        unreviewed = sum(each.awaits_review for each in self.findings.all)
        await self._regressions.replay(self.clock.left, overtime=GRACE_SECONDS / 3)
        await self._regressions.replay_fixed(self.clock.left, overtime=GRACE_SECONDS / 3)
        if sum(each.awaits_review for each in self.findings.all) > unreviewed:
            await self.findings.verify()

    async def _prepare(self) -> None:
        await self.target.start(self.job)
        self._regressions.carry()
        self.state.device = self.target.device
        if self.target.kind == "http":
            # A wrong address is told before minutes of building.
            await self.target.check()
        await self.job.image("tools")
        if self.options.model:
            await self.job.image("agent")
        await self.inputs.install_named()
        self.record_consent()
        self.target.aim()
        await self.target.check()

    async def _drive(self, pilot: Pilot) -> None:
        """The pilot's turn. Its workbench ends with it, so nothing left running there disturbs a rerun."""
        skills = self.learning.skills.for_sandbox(sweep=self.order.pilot == "sweep")
        async with Workbench(self.job, PILOT, "scope", skills) as self.workbench:
            bench = self.workbench
            await bench.sandbox.put(self._files | self.job.included | self.notes.files)
            await self._snapshots.restore(bench.sandbox)
            self.state.isolation = bench.sandbox.isolation
            self.progress()
            try:
                async with self.taking_calls():
                    self.track(driving := asyncio.ensure_future(pilot(self)))
                    self.track(failed := asyncio.ensure_future(self.target.monitor()))
                    await asyncio.wait((driving, failed, bench.lost), return_when=asyncio.FIRST_COMPLETED)
                    if bench.lost.done():
                        raise bench.sandbox.abandon("")
                    if not driving.done():
                        raise targets.TargetLost(failed.result())
                    driving.result()
            except InfrastructureError as error:
                # What was recorded can still be verified.
                self.state.reasons.append(self.journal.redactor.text(str(error)))
            finally:
                with contextlib.suppress(PreludeError, TimeoutError):
                    async with asyncio.timeout(GRACE_SECONDS):
                        self.state.assumptions += await self.notes.bring_back(bench.sandbox)

    def _conclude(self) -> report.Report:
        state, denied = self.state, self.job.approvals.denied
        self.progress(
            not_tested=[
                NotTested(
                    what=question, why=f"No person approved it. To allow it, add `--approve {subject}`."
                )
                for subject, question in denied.items()
            ]
        )
        self._count_coverage()
        # An app's shortfalls are the device's, and a static defect can be mended without one.
        faults = self.journal.redactor.data(self.target.shortfalls()) if state.kind == "http" else []
        stopped = self._interrupted.done() and not faults
        faults += [] if self._reached_end else state.reasons[-1:]
        self.progress(not_tested=self._regressions.settle(next(iter(faults), None), stopped=stopped))
        state.assumptions += versioning.screen(self.order.project, self.journal.redactor)
        state.reasons = list(dict.fromkeys(state.reasons + shortfalls(state, self.findings.all)))
        state.left_behind = self.journal.redactor.data(self.target.left_behind()) if state.reasons else []
        state.status, state.ended = "incomplete" if state.reasons else "complete", datetime.now(UTC)
        head = self.journal.audit("run-ended", status=state.status, reasons=state.reasons)
        assert head
        state.audit = audit.anchor(self.order.project, head)
        self.progress("report")
        return report.publish(self.folder, self.journal.redactor)
