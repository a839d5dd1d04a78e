"""A run's folder. Each change is on disk before it is acknowledged, so a crash loses no finding."""

import contextlib
import os
import re
import secrets
import time
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Self

from pydantic import BaseModel

from prelude import locks, storage
from prelude.errors import UsageError
from prelude.project.folder import Project
from prelude.project.records import Finding, RunState
from prelude.text import one_line

MAX_FINDINGS_BYTES = 256 * 1024 * 1024
LOOK_BACK_BYTES = 1024 * 1024


class _Head(BaseModel):
    """What a run's state says of its order and of its findings."""

    status: str = "running"
    created: datetime | None = None
    started: datetime
    findings_bytes: int | None = None


class _Published(BaseModel):
    class _Finding(BaseModel):
        id: str
        verdict: str

    findings: list[_Finding]


def new_run_id() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class RunFolder:
    def __init__(self, project: Project, run: str) -> None:
        self.project, self.id = project, run

    @classmethod
    def all(cls, project: Project) -> list[Self]:
        """Oldest first."""
        runs = (cls(project, folder.name) for folder in project.path("runs").glob("*/"))
        return sorted((run for run in runs if run._exists), key=lambda run: (run._created(), run.id))

    @classmethod
    def find(cls, project: Project, run: str | None) -> Self:
        """The run of that id, or the newest."""
        if run is None:
            if runs := cls.all(project):
                return runs[-1]
            raise UsageError(
                f"There are no runs in {project.root} yet. Start one with `prelude test TARGET`."
            )
        if re.fullmatch(r"[\w-]{1,64}", run) and cls(project, run)._exists:
            return cls(project, run)
        raise UsageError(f"There is no run {one_line(run)} in {project.root}. `prelude runs` lists them.")

    def claim(self) -> BinaryIO:
        """Mark the run as live for as long as the returned file is open, and no longer than this process."""
        path = self.project.path("runs", self.id, "lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = open(path, "ab", opener=storage.for_owner)  # noqa: SIM115
        # `is_live` holds the lock for an instant, so one failure does not mean that the run is live.
        for _ in range(50):
            if locks.take(lock):
                return lock
            time.sleep(0.002)
        lock.close()
        raise UsageError(f"Run {self.id} is still running. `prelude watch {self.id}` follows it.")

    def drop_torn_lines(self) -> None:
        """Before a crashed run's logs are added to. What was torn was never acknowledged."""
        for name in ("findings.jsonl", "transcript.jsonl", "traffic.jsonl"):
            if (path := self.project.path("runs", self.id, name)).exists():
                os.truncate(path, _whole_lines_length(path))

    @property
    def is_live(self) -> bool:
        try:
            with self.project.path("runs", self.id, "lock").open("rb") as lock:
                return not locks.take(lock, shared=True)
        except OSError:
            return False

    def save_state(self, state: RunState) -> None:
        log = self._path("findings.jsonl")
        # Never less than before, or saving would hide a cut.
        state.findings_bytes = max(log.stat().st_size if log.exists() else 0, state.findings_bytes or 0)
        storage.save(self._path("state.json"), state, storage.OWNER_ONLY)

    def load_state(self) -> RunState:
        return storage.load(self._path("state.json"), RunState)

    def save_finding(self, *findings: Finding) -> None:
        """A later line for the same id replaces an earlier one."""
        if findings:
            with open(self._path("findings.jsonl"), "ab", opener=storage.for_owner) as file:
                file.writelines(finding.model_dump_json().encode() + b"\n" for finding in findings)
                file.flush()
                os.fsync(file.fileno())

    def load_findings(self) -> list[Finding]:
        """Raises if any that was acknowledged is gone."""
        path, state = self._path("findings.jsonl"), self._path("state.json")
        # The state first: a live run adds to its findings, and then says so there.
        head = storage.load(state, _Head) if state.exists() else None
        content = storage.read(path, MAX_FINDINGS_BYTES) if path.exists() else b""
        # What follows the last newline was torn by a crash, and was never acknowledged.
        *lines, torn = content.split(b"\n")
        parsed = (
            storage.parse(line, Finding, f"{path}, line {number}") for number, line in enumerate(lines, 1)
        )
        findings = {finding.id: finding for finding in parsed}
        if head and (
            len(content) - len(torn) < head.findings_bytes
            if head.findings_bytes is not None
            else (torn and head.status != "running") or self._lacks_published(findings, head)
        ):
            raise UsageError(
                f"{path} is damaged: it {'was cut short' if path.exists() else 'is missing'}, so findings "
                f"of run {self.id} are lost from it. Its reports were left as they are. Restore the file, "
                "or start a new run."
            )
        return list(findings.values())

    def load_finding(self, name: str) -> Finding:
        findings = {finding.id: finding for finding in self.load_findings()}
        if name.lower() not in findings:
            has = f"It has {', '.join(findings)}." if findings else "It has none."
            raise UsageError(f"Run {self.id} has no finding {one_line(name)}. {one_line(has)}")
        return findings[name.lower()]

    @property
    def _exists(self) -> bool:
        """A single command's folder has neither. With findings alone it is damaged, which reading names."""
        folder = self.project.path("runs") / self.id
        return (folder / "state.json").exists() or ((folder / "findings.jsonl").exists() and not self.is_live)

    def _path(self, name: str) -> Path:
        return self.project.path("runs", self.id, name)

    def _lacks_published(self, findings: dict[str, Finding], head: _Head) -> bool:
        """A state of Prelude 0.1.0 gives no length, so the run's report is the witness."""
        try:
            published = storage.load(self.project.path("reports", f"{self.id}.json"), _Published).findings
        except UsageError:
            return False
        return any(
            each.id not in findings
            or (head.status != "running" and each.verdict != (findings[each.id].verdict or "error"))
            for each in published
        )

    def _created(self) -> float:
        """Not from a file's time, which a copy changes. An id tells only the second, in local time."""
        with contextlib.suppress(UsageError, OverflowError, ValueError):
            head = storage.load(self._path("state.json"), _Head)
            return (head.created or head.started).timestamp()
        with contextlib.suppress(OverflowError, ValueError):
            return datetime.strptime(self.id[:15], "%Y%m%d-%H%M%S").timestamp() + 1
        return 0


def _whole_lines_length(path: Path) -> int:
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(end - LOOK_BACK_BYTES, 0))
            if (last := file.read(end - start).rfind(b"\n")) >= 0:
                return start + last + 1
            end = start
    return 0
