"""What `prelude export` prints, from a run where there is one, and else from the stored defects alone."""

from collections.abc import Sequence
from datetime import UTC, datetime

from prelude.errors import UsageError
from prelude.project import lookup, reproduction
from prelude.project.defects import Remembered
from prelude.project.lookup import Found, InRun
from prelude.project.memory import NAME, Memory
from prelude.project.records import DEFECTS, Finding, RunState
from prelude.project.redaction import Redactor
from prelude.project.runs import RunFolder
from prelude.project.scopes import ScopeFile
from prelude.report import markdown, pytest_file
from prelude.report.model import build
from prelude.report.outline import Outline
from prelude.report.publishing import exhibits
from prelude.scope import Scope
from prelude.text import one_line


def ticket(memory: Memory, name: str) -> str:
    project, found = memory.project, lookup.find(memory, name, wanted=lambda each: not each.finding.unproved)
    if found.in_run:
        state = found.in_run.state
        finding = reproduction.described(project, state, found.in_run.finding)
    else:
        assert found.stored
        state, finding = _as_run(memory, found.stored)
    if stored := found.stored:
        place = memory.place(stored, _arguments(memory, found))
        finding = finding.model_copy(update={"known": stored.defect.known, "stored": place})
    report = build(state, [finding])
    return markdown.ticket(Outline(report), report.findings[0], exhibits(project, report, [finding]))


def pytest(memory: Memory, names: Sequence[str], extra: Sequence[str] = ()) -> str:
    """`names` are runs and findings. With none: the newest run's defects, or in a clone all open ones."""
    runs = RunFolder.all(memory.project)
    if names or runs:
        chosen = [each for name in names or [runs[-1].id] for each in _defects(memory, name)]
    else:
        chosen = [Found(each, None) for each in memory.all if not each.defect.fixed_in]
        if memory.damage:
            raise UsageError(memory.damage[0])
    if not chosen:
        raise UsageError("There is no open defect to export.")
    tests = {}
    for found in chosen:
        if found.stored:
            title, name = found.stored.defect.title, memory.name_of(found.stored)
            arguments = [name, *_arguments(memory, found)]
        else:
            assert found.in_run
            title, name = found.in_run.finding.title, f"{found.in_run.state.id}/{found.in_run.finding.id}"
            arguments = [name]
        tests[f"{one_line(Redactor().text(title), 70)} ({name})"] = [*arguments, *extra]
    return pytest_file.render(tests)


def _defects(memory: Memory, name: str) -> list[Found]:
    if NAME.fullmatch(name.strip().lower()) or "/" in name or name.lower().startswith("f-"):
        return [lookup.find(memory, name)]
    folder = RunFolder.find(memory.project, name)
    state = folder.load_state()
    return [
        Found(memory.get(each.fingerprint, lookup.target_of(state)), InRun(state, each))
        for each in folder.load_findings()
        if each.verdict in DEFECTS or each.unproved
    ]


def _arguments(memory: Memory, found: Found) -> list[str]:
    assert found.stored
    if found.in_run:
        return reproduction.arguments(memory.project, found.in_run.state, found.stored.defect.target)
    return found.stored.defect.arguments


def _as_run(memory: Memory, stored: Remembered) -> tuple[RunState, Finding]:
    """A stored defect in the shape that a report is made from."""
    defect = stored.defect
    told = f"It reproduced in run {defect.first_run}, and has not been rerun here."
    if defect.fixed_in:
        told = f"It reproduced in run {defect.first_run}, and no longer in run {defect.fixed_in}."
    finding = stored.frozen(memory.project, "f-001").model_copy(
        update={
            "verdict": "not-reproduced" if defect.fixed_in else "reproduced",
            "reason": told,
            "users": stored.users(),
        }
    )
    scope = ScopeFile(scope=Scope.empty())
    state = RunState(id="stored", target=defect.target, pilot="sweep", started=datetime.now(UTC), scope=scope)
    return state, finding
