"""Where a run stands at this moment, for the live view."""

from collections import Counter

from prelude.events import Status
from prelude.project.records import DEFECTS
from prelude.run.run import Run
from prelude.text import one_line


def status(run: Run) -> Status:
    findings, outcomes = run.findings.all, run.journal.traffic.outcomes
    refused = outcomes.get("refused", 0)
    running = run.workbench.running if run.open_to_calls else []
    return {
        "event": "status",
        "phase": run.state.phase,
        "defects": Counter(finding.severity for finding in findings if finding.verdict in DEFECTS),
        "unverified": sum(finding.verdict is None for finding in findings),
        "running": one_line(run.job.redactor.text(running[-1][:1000])) if running else None,
        "allowed": sum(outcomes.values()) - refused,
        "refused": refused,
        "seconds": run.clock.seconds - run.clock.left,
        "max_seconds": run.clock.seconds,
        "spending": run.spending.model_dump() if run.spending else None,
        "knowledge": run.learning.record.state,
    }
