"""Finds the finding that a person names: `f-003`, `RUN/f-003`, or a fingerprint."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prelude.errors import UsageError
from prelude.project.aliases import TargetName
from prelude.project.defects import Remembered
from prelude.project.memory import NAME, Memory
from prelude.project.records import Finding, RunState
from prelude.project.runs import RunFolder
from prelude.text import one_line


@dataclass(frozen=True)
class InRun:
    state: RunState
    finding: Finding


@dataclass(frozen=True)
class Found:
    """At least one is set. A clone has no runs, and only a proved defect is stored."""

    stored: Remembered | None
    in_run: InRun | None


def target_of(state: RunState) -> TargetName:
    name = os.path.basename(state.target) if os.path.isabs(state.target) else state.target.strip()
    return TargetName(name, state.target_identity)


def find(
    memory: Memory,
    name: str,
    target: str | None = None,
    wanted: Callable[[InRun], bool] = lambda _: True,
) -> Found:
    """A fingerprint comes with the newest `wanted` run that holds it. `target` chooses among several."""
    name = name.strip()
    if not (match := NAME.fullmatch(name.lower())):
        run, _, finding = name.rpartition("/")
        if not run and not finding.lower().startswith("f-"):
            raise UsageError(
                f"'{one_line(name, 80)}' names no finding. Write f-003, RUN/f-003, or a whole fingerprint."
            )
        folder = RunFolder.find(memory.project, run or None)
        in_run = InRun(folder.load_state(), folder.load_finding(finding))
        return Found(memory.get(in_run.finding.fingerprint, target_of(in_run.state)), in_run)
    given = TargetName(os.path.basename(target) if os.path.isabs(target) else target) if target else None
    fitting = [
        each for each in memory.named(name) if given and memory.aliases.same(each.defect.target_name, given)
    ]
    stored = fitting[0] if len(fitting) == 1 else memory.choose(name)
    holding = _holding(memory, match[1], stored) if stored or not match[2] else ()
    newest = next(filter(wanted, holding), None)
    if not (stored or newest):
        raise UsageError(
            f"There is no defect {match[0]} in {memory.project.path('findings')}. Git takes that folder "
            "only after `prelude init --versioned`, and never a defect whose script holds a secret."
        )
    return Found(stored, newest)


def _holding(memory: Memory, fingerprint: str, stored: Remembered | None) -> Iterator[InRun]:
    """Newest first."""
    for folder in reversed(RunFolder.all(memory.project)):
        try:
            state = folder.load_state()
            if stored and not memory.aliases.same(stored.defect.target_name, target_of(state)):
                continue
            findings = folder.load_findings()
        except UsageError:
            # A stored defect stands without its runs.
            continue
        yield from (InRun(state, each) for each in findings if each.fingerprint == fingerprint)
