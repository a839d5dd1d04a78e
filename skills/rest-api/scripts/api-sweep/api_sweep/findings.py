"""Writes a confirmed defect up: its record, its script and the exchange that showed it."""

from rest.cases import Case
from rest.oracles import Failure
from rest.stage import Stage, Step
from rest.survey import Baseline
from toolkit.finding import Finding
from toolkit.output import line
from toolkit.transcripts import brief, outcome, transcript

from api_sweep.causes import Cause
from api_sweep.repro import script

_WORDING = {
    Failure.CRASH: (
        "answers {}",
        "A normal answer, or a 4xx that says what is wrong with the request.",
        "A 5xx status says that the server failed, not the client (RFC 9110, section 15.6).",
    ),
    Failure.HANG: (
        "hangs",
        "An answer, as promptly as for an ordinary request.",
        "Nothing in the request or the spec asks the server to wait.",
    ),
    Failure.DROP: (
        "closes the connection without an answer",
        "A normal answer, or a 4xx that says what is wrong with the request.",
        "The request is well-formed HTTP, and others are answered.",
    ),
    Failure.CUT: (
        "cuts its body short",
        "The whole body that the headers announce.",
        "A body that ends before its length or its last chunk is incomplete (RFC 9112, section 8).",
    ),
    Failure.TRACE: (
        "shows a stack trace",
        "An error message without the server's internals.",
        "A stack trace gives away file paths, libraries and logic.",
    ),
    Failure.MALFORMED: (
        "sends a body that is not valid {}",
        "A body of the type that Content-Type declares.",
        "Clients choose their parser by Content-Type.",
    ),
}


def summary(cause: Cause) -> str:
    return f"{_WORDING[cause.symptom.kind][0].format(cause.symptom.detail)} {cause.condition}"


def write_up(
    cause: Cause, steps: list[Step], witness: Case | None, baseline: Baseline, stage: Stage
) -> Finding:
    symptom, label = cause.symptom, cause.operation.label
    _, expected, basis = _WORDING[symptom.kind]
    exception = f" ({symptom.trace.exception})" if symptom.trace and symptom.trace.exception else ""
    signature = line(summary(cause) + exception)
    leaks = symptom.kind is Failure.CRASH and symptom.trace
    return Finding(
        title=f"{label} {summary(cause)}" + (", and shows a stack trace" if leaks else ""),
        severity=_severity(cause),
        where=label,
        expected=expected,
        actual=f"{brief(steps[-1].response.request)}: {outcome(steps[-1].response)}",
        basis=basis,
        steps=[f"Send {brief(step.response.request)}" for step in steps],
        script=script(stage, steps, symptom, signature, baseline, witness),
        signature=signature,
        transcript="\n".join(transcript(step.response) for step in steps),
    )


def _severity(cause: Cause) -> str:
    kind = cause.symptom.kind
    # Worst is what hits ordinary use, outlasts the request or ties up a worker.
    if kind in (Failure.CRASH, Failure.DROP, Failure.CUT):
        return "high" if not cause.slots or cause.after or cause.symptom.trace else "medium"
    return "high" if kind is Failure.HANG else "medium"
