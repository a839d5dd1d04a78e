"""The audit log: JSON lines, each holding the hash of the one before.

An edit breaks the chain. A cut tail does not, so every report carries the hash of a line, which
must still be there.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel

from prelude import locks, storage
from prelude.errors import InfrastructureError, UsageError
from prelude.project.folder import Project

START = "0" * 64
TORN = "torn-line"
# A clone can bring a log too. The longest true entry holds a command's arguments.
MAX_LINE_BYTES = 32 * 1024 * 1024


class Anchor(BaseModel):
    chain: str
    """The hash of the log's first line, which tells this machine's log from a colleague's."""
    head: str


class _Anchored(BaseModel):
    run: str
    audit: Anchor | None = None


@dataclass
class Inspection:
    entries: int = 0
    reports: int = 0
    head: str = START
    problems: list[str] = field(default_factory=list)


def append(project: Project, run: str, event: str, **details: object) -> str:
    """Add one entry, and return its hash. Safe across processes."""
    path = project.path("audit.jsonl")
    try:
        with open(path, "a+b", opener=storage.for_owner) as log:
            locks.wait_for(log)
            end = log.seek(0, os.SEEK_END)
            last = _line_before(log, end)
            if last and not last.endswith(b"\n"):
                # A crash tore this line. It stays, and an entry says so and carries the chain across it.
                before = _line_before(log, end - len(last))
                mend = _entry(run, TORN, {"torn": _hash(last)}, before)
                log.write(b"\n" + mend)
                last = mend
            line = _entry(run, event, details, last)
            log.write(line)
    except OSError as error:
        raise InfrastructureError(f"Cannot write the audit log {path}: {error.strerror}.") from error
    return _hash(line)


def anchor(project: Project, head: str) -> Anchor:
    with project.path("audit.jsonl").open("rb") as log:
        return Anchor(chain=_hash(_next_line(log)), head=head)


def inspect(project: Project) -> Inspection:
    """Check the chain, the traffic logs that it names, and the heads that reports carry."""
    found, path = Inspection(), project.path("audit.jsonl")
    hashes: dict[str, None] = {}
    for number, line, entry, torn in _read(path):
        hashes[_hash(line)] = None
        if torn:
            continue
        if entry.get("prev") != found.head:
            found.problems.append(f"line {number} does not follow from the line before: the log was edited")
        elif entry.get("event") == "traffic":
            found.problems += _check_traffic(project, entry)
        found.entries, found.head = found.entries + 1, _hash(line)
    for report_path in sorted(project.path("reports").glob("*.json")):
        try:
            report = storage.load(report_path, _Anchored)
        except UsageError as error:
            found.problems.append(str(error))
            continue
        # A colleague's report arrives through git, without its run or its log.
        if report.audit and (report.audit.chain in hashes or project.path("runs", report_path.stem).is_dir()):
            found.reports += 1
            if report.audit.head not in hashes:
                found.problems.append(
                    f"{project.relative(report_path)} ends at an entry that is gone: the log was cut"
                )
    return found


def _hash(line: bytes) -> str:
    return hashlib.sha256(line.removesuffix(b"\n")).hexdigest()


def _entry(run: str, event: str, details: dict[str, object], before: bytes) -> bytes:
    at = datetime.now(UTC).isoformat(timespec="milliseconds")
    entry = {"at": at, "run": run, "event": event, **details, "prev": _hash(before) if before else START}
    return json.dumps(entry).encode() + b"\n"


def _line_before(log: BinaryIO, end: int) -> bytes:
    span = 4096
    while True:
        start = log.seek(max(end - span, 0))
        tail = log.read(end - start)
        if (cut := tail.rfind(b"\n", 0, len(tail) - 1)) >= 0 or start == 0:
            return tail[cut + 1 :]
        if span >= MAX_LINE_BYTES:
            raise _overlong(log)
        span *= 2


def _next_line(log: BinaryIO) -> bytes:
    if len(line := log.readline(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
        raise _overlong(log)
    return line


def _overlong(log: BinaryIO) -> UsageError:
    return UsageError(
        f"{log.name} has a line of over {MAX_LINE_BYTES >> 20} MB, so it is no audit log. Move it away."
    )


def _parse(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) else {}


def _read(path: Path) -> Iterator[tuple[int, bytes, dict[str, Any], bool]]:
    """Each line with its number, its entry, and whether a crash tore it."""
    if not path.exists():
        return
    with path.open("rb") as log:
        number, line = 1, _next_line(log)
        entry = _parse(line)
        while line:
            following = _next_line(log)
            next_entry = _parse(following)
            mended = next_entry.get("event") == TORN and next_entry.get("torn") == _hash(line)
            yield number, line, entry, mended or not line.endswith(b"\n")
            number, line, entry = number + 1, following, next_entry


def _check_traffic(project: Project, entry: dict[str, Any]) -> list[str]:
    path = project.path("runs", str(entry.get("run")), "traffic.jsonl")
    # Old runs may be cleared whole.
    if not path.parent.is_dir():
        return []
    if path.is_file():
        with path.open("rb") as traffic:
            # A resumed run adds to its log, and each entry covers what there was by then.
            digest, left = hashlib.sha256(), entry.get("bytes")
            while isinstance(left, int) and left > 0 and (piece := traffic.read(min(left, 1 << 20))):
                digest.update(piece)
                left -= len(piece)
            if digest.hexdigest() == entry.get("sha256"):
                return []
    return [f"{project.relative(path)} is not the traffic log that was recorded"]
