"""Where a stored defect stands after its replay, and at the end of a run. No I/O."""

import dataclasses
from collections.abc import Collection, Sequence

from prelude.project import reach
from prelude.project.records import DEFECTS, SEVERITIES, Finding, RunState
from prelude.text import count, one_line


def urgency(finding: Finding) -> tuple[int, bool]:
    return SEVERITIES.index(finding.severity), finding.known is not None


def doubted(finding: Finding, damage: str | None, users: Sequence[str], given: Collection[str]) -> Finding:
    """A stored defect that did not reproduce, once its script and its `users` have been accounted for."""
    if damage:
        return finding.model_copy(update={"verdict": "error", "reason": damage, "out_of_scope": False})
    if lacking := [user for user in users if user not in given]:
        reason = (
            f"It was found as {one_line(' and '.join(lacking))}, and the scope in force has no such login."
        )
        return finding.model_copy(update={"verdict": "error", "reason": reason, "out_of_scope": True})
    errors = [each for each in finding.attempts if each.outcome == "error"]
    refused = finding.verdict == "error" and bool(errors) and all(each.refused for each in errors)
    return finding.model_copy(update={"out_of_scope": refused})


def turned_away(state: RunState) -> str | None:
    """The reason, if the run is incomplete for what the target turned away."""
    effort = dataclasses.replace(state.effort, min_coverage=0 if state.options.min_coverage == 0 else None)
    away = any(each.state == "turned_away" for each in state.units)
    return reach.shortfall(state.units, effort) if away else None


def concluded(own: Finding, current: Finding, failure: str | None, *, stopped: bool) -> Finding:
    """An open defect at the end of a run.

    `own` is what its stored script showed, and `current` may be another script of the pilot's. `failure`
    is why nothing may be cleared, and `stopped` says that this is no fault of the target's.
    """
    if current.verdict in (*DEFECTS, "flaky") or (current.is_carried and current.verdict == "rejected"):
        return current
    # The pilot has seen it again, so the stored script's exit 0 settles nothing.
    seen = not current.is_carried and current.verdict in (None, "error")
    finding = current.model_copy(update={"history": "still-open"}) if seen else own
    if finding.verdict == "not-reproduced" and not failure:
        return finding.model_copy(update={"history": "fixed"})
    if finding.verdict == "not-reproduced":
        reason = f"Its script exited 0, but it stays open, since the run did not end well. {failure}"
    elif finding.verdict is None and failure and not stopped:
        reason = f"It was not replayed, so it stays open. {failure}"
    else:
        return finding
    return finding.model_copy(update={"verdict": "error", "reason": reason})


def shortfalls(findings: Sequence[Finding]) -> list[str]:
    """What the scope does not let a run replay never counts against it."""
    late = [each for each in findings if each.unproved == "not-reached"]
    failed = [each for each in findings if each.unproved == "error"]
    reasons = []
    if late:
        reasons.append(
            f"The run ended before it had replayed {count(len(late), 'open defect')}: {_ids(late)}. "
            "`prelude resume` goes on, and --max-time allows more."
        )
    if failed:
        reasons.append(
            f"The replay of {count(len(failed), 'open defect')} could not tell whether it is mended: "
            f"{_ids(failed)}. {one_line(failed[0].reason or '', 600)}"
        )
    return reasons


def _ids(findings: Sequence[Finding]) -> str:
    return one_line(", ".join(each.id for each in findings), 100)
