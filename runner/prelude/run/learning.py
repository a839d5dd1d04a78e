"""A run's use of the knowledge base. Whatever is wrong with that, the run goes on with what ships."""

import asyncio
import hashlib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from prelude.errors import InfrastructureError, UsageError, as_failure
from prelude.job.job import Job
from prelude.knowledge import identity
from prelude.knowledge.base import KnowledgeBase, SetAside
from prelude.knowledge.edits import Edit
from prelude.knowledge.lessons import DEMO, Evidence
from prelude.knowledge.library import Library
from prelude.knowledge.sharing import Sharing, State
from prelude.knowledge.skills import Skills, load, only_shipped
from prelude.project.records import Finding, Knowledge
from prelude.text import one_line

FETCH_SECONDS, PUSH_SECONDS = 15, 30
# What a busy lock and the local work may add before the run stops waiting.
LOCAL_SECONDS = 30
MAX_WARNINGS = 50
MAX_WRITES = 500

_UNSHARED = "Not in step with the remote:"
_Result = TypeVar("_Result")


class Learning:
    def __init__(self, job: Job, before: Knowledge | None = None) -> None:
        self.record = before or Knowledge()
        self._job = job
        self._set_aside: list[SetAside] = []
        self._base = KnowledgeBase(job.settings, self._set_aside.append)
        self._sharing = Sharing(self._base)
        self._skills: Skills | None = None
        self._marks: tuple[str, ...] | None = None
        self._turn = asyncio.Lock()
        self._working: set[asyncio.Task[object]] = set()
        self._opened = False

    @property
    def skills(self) -> Skills:
        """As they were when the run began."""
        if self._skills is None:
            self._skills = only_shipped("It had not been opened.")
        return self._skills

    def catalog(self) -> str:
        return self.skills.catalog

    def method(self) -> str:
        return self.skills.method

    async def open(self) -> None:
        self._opened = True
        await self._exchange(self._sharing.pull, FETCH_SECONDS)
        try:
            async with asyncio.timeout(LOCAL_SECONDS):
                self._skills = await self._in_turn(lambda: load(self._base))
        except Exception as error:
            self._skills = only_shipped(_explain(error))
        self._warn(*self._skills.warnings)
        self._announce()

    async def close(self) -> None:
        if self._opened:
            self._opened = False
            await self._exchange(self._sharing.sync, PUSH_SECONDS)
            self._announce()

    async def library(self) -> Library:
        """As it is now, with this run's own changes."""
        return (await self._in_turn(self._base.read))[0]

    async def evidence(self, finding: Finding, *, demo: bool) -> Evidence:
        job = self._job
        if self._marks is None:
            self._marks = await asyncio.to_thread(identity.marks, job.project.root, job.settings.environ)
        return Evidence(
            project=self._project(demo),
            report=self._report,
            finding=finding.id,
            at=f"{datetime.now(UTC):%Y-%m-%d}",
            run=job.id,
            verdict=finding.verdict,
            marks=() if demo else self._marks,
        )

    async def write(self, make: Callable[[Library], Edit], *, demo: bool) -> Edit:
        if len(self.record.changes) >= MAX_WRITES:
            raise UsageError(f"A run makes at most {MAX_WRITES} changes to the knowledge base.")
        origin = f"Project: {self._project(demo)}\nReport: {self._report}"

        def note(edit: Edit) -> None:
            self.record.commit = self._base.tip
            self.record.changes = list(dict.fromkeys([*self.record.changes, edit.summary]))
            if self.record.state == "synced":
                self.record.state = "pending"
            self._job.journal.audit("kb-write", change=edit.summary, commit=self._base.tip)

        try:
            return await self._in_turn(lambda: self._base.write(make, origin), note)
        except InfrastructureError as error:
            # To the pilot this is one failed call, and not the end of the run.
            self._warn(str(error))
            raise UsageError(f"The knowledge base could not take this. {error}") from error

    @property
    def _report(self) -> str:
        return f"reports/{self._job.id}.md"

    def _project(self, demo: bool) -> str:
        if demo:
            return DEMO
        # The id may have come with a cloned repository, and could be any text.
        name = self._job.project.create().id
        if re.fullmatch(r"p-[0-9a-f]{1,32}", name):
            return name
        return f"p-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}"

    async def _exchange(self, exchange: Callable[[float], None], seconds: float) -> None:
        def work() -> State:
            exchange(seconds)
            return self._sharing.state()

        record = self.record
        record.warnings = [each for each in record.warnings if not each.startswith(_UNSHARED)]
        try:
            async with asyncio.timeout(seconds + LOCAL_SECONDS):
                record.state = await self._in_turn(work)
        except Exception as error:
            record.state = "pending" if self._base.config.remote else "local"
            self._warn(_explain(error))
        record.commit = self._base.tip
        if record.state == "conflict":
            paths = one_line(", ".join(self._base.memo.conflicts), 400)
            self._warn(f"{_UNSHARED} both sides changed {paths}. Choose with `prelude kb sync`.")
        elif self._sharing.problem:
            self._warn(f"{_UNSHARED} {self._sharing.problem}")

    async def _in_turn(
        self, work: Callable[[], _Result], then: Callable[[_Result], None] = lambda _: None
    ) -> _Result:
        """A thread cannot be cancelled, so what it does is recorded even if the caller has gone."""

        async def run() -> _Result:
            async with self._turn:
                try:
                    result = await asyncio.to_thread(work)
                finally:
                    self._audit_tampering()
                then(result)
                return result

        task = asyncio.create_task(run())
        self._working.add(task)
        task.add_done_callback(self._working.discard)
        return await asyncio.shield(task)

    def _audit_tampering(self) -> None:
        while self._set_aside:
            undone = self._set_aside.pop(0)
            self._warn(str(undone))
            self._job.journal.audit("kb-tampering", **undone.details)

    def _warn(self, *warnings: str) -> None:
        redact = self._job.redactor.text
        known = self.record.warnings
        known += [each for each in map(redact, warnings[:MAX_WARNINGS]) if each not in known]
        if len(warnings) > MAX_WARNINGS:
            known.append(f"{len(warnings) - MAX_WARNINGS:,} more were skipped. See `prelude kb status`.")

    def _announce(self) -> None:
        self._job.events.emit({"event": "knowledge", "state": self.record.state})


def _explain(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "The knowledge base took too long, and the run went on without waiting."
    return str(as_failure(error))
