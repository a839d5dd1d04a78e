"""Writes a confirmed defect up: its record, its script and the exchange that showed it."""

import hashlib
import re
from pathlib import Path
from typing import Any

from toolkit.client import PATIENCE
from toolkit.exchange import Ending, Request, Response
from toolkit.output import clip, line

from api_sweep.cases import Case
from api_sweep.causes import Cause
from api_sweep.oracles import Kind
from api_sweep.repro import Script
from api_sweep.stage import Stage, Step
from api_sweep.survey import Baseline

FOLDER = Path("api-sweep")
_SHOWN_HEADERS = ("content-type", "content-length", "transfer-encoding", "server")
_WORDING = {
    Kind.CRASH: (
        "answers {}",
        "A normal answer, or a 4xx that says what is wrong with the request.",
        "A 5xx status says that the server failed, not the client (RFC 9110, section 15.6).",
    ),
    Kind.HANG: (
        "hangs",
        "An answer, as promptly as for an ordinary request.",
        "Nothing in the request or the spec asks the server to wait.",
    ),
    Kind.DROP: (
        "closes the connection without an answer",
        "A normal answer, or a 4xx that says what is wrong with the request.",
        "The request is well-formed HTTP, and others are answered.",
    ),
    Kind.CUT: (
        "cuts its body short",
        "The whole body that the headers announce.",
        "A body that ends before its length or its last chunk is incomplete (RFC 9112, section 8).",
    ),
    Kind.TRACE: (
        "shows a stack trace",
        "An error message without the server's internals.",
        "A stack trace gives away file paths, libraries and logic.",
    ),
    Kind.MALFORMED: (
        "sends a body that is not valid {}",
        "A body of the type that Content-Type declares.",
        "Clients choose their parser by Content-Type.",
    ),
}


def summary(cause: Cause) -> str:
    return f"{_WORDING[cause.symptom.kind][0].format(cause.symptom.detail)} {cause.condition}"


def write_up(
    cause: Cause, steps: list[Step], witness: Case | None, baseline: Baseline, stage: Stage
) -> dict[str, Any]:
    symptom, label = cause.symptom, cause.operation.label
    _, expected, basis = _WORDING[symptom.kind]
    exception = f" ({symptom.trace.exception})" if symptom.trace and symptom.trace.exception else ""
    signature = line(summary(cause) + exception)
    digest = hashlib.sha256(ascii((label, signature)).encode()).hexdigest()[:6]
    words = re.findall(
        r"[a-z0-9]+", f"{label} {symptom.kind} {cause.slots[0][-1] if cause.slots else ''}".lower()
    )
    stem = FOLDER / f"{'-'.join(words)[:80]}-{digest}"
    script, evidence = stem.with_suffix(".py"), stem.with_suffix(".txt")
    FOLDER.mkdir(exist_ok=True)
    source = Script(stage.client.settings, steps, witness, baseline).text(
        symptom, signature, stage.creates(steps[-1].case)
    )
    script.write_text(source, encoding="utf-8")
    script.chmod(0o755)
    evidence.write_text("\n".join(transcript(step.response) for step in steps), encoding="utf-8")
    leaks = symptom.kind is Kind.CRASH and symptom.trace
    return {
        "title": line(f"{label} {summary(cause)}" + (", and shows a stack trace" if leaks else "")),
        "severity": _severity(cause),
        "where": line(label),
        "expected": expected,
        "actual": clip(f"{brief(steps[-1].response.request)}: {_outcome(steps[-1].response)}", 4000),
        "basis": basis,
        "steps": [line(f"Send {brief(step.response.request)}", 1000) for step in steps[-50:]],
        "repro": str(script),
        "signature": signature,
        "evidence": [str(evidence)],
    }


def suggestion(title: str, expected: str, observations: list[str]) -> dict[str, Any]:
    listed = [f"- {line(text, 240)}" for text in observations]
    while len(text := "\n".join(listed)) > 3900:
        listed.pop()
    more = len(observations) - len(listed)
    return {
        "kind": "suggestion",
        "title": title,
        "severity": "low",
        "where": "the API as a whole",
        "expected": expected,
        "actual": text + (f"\n- and {more} more" if more else ""),
    }


def brief(request: Request) -> str:
    text = f"{request.method} {clip(request.path, 300)}"
    extras = [f"{k}: {v}" for k, v in request.headers.items() if not v.startswith("application/json")]
    if request.user != 0:
        extras.append("no credential" if request.user is None else f"credential {request.user + 1}")
    extras += [f"body {line(request.body.decode(errors='backslashreplace'), 400)}"] if request.body else []
    return f"{text} with {' and '.join(extras)}" if extras else text


def _severity(cause: Cause) -> str:
    kind = cause.symptom.kind
    # Worst is what hits ordinary use, outlasts the request or ties up a worker.
    if kind in (Kind.CRASH, Kind.DROP, Kind.CUT):
        return "high" if not cause.slots or cause.after or cause.symptom.trace else "medium"
    return "high" if kind is Kind.HANG else "medium"


def _outcome(response: Response) -> str:
    if response.ending is Ending.SILENT:
        return f"no answer within {PATIENCE:g} s."
    if response.ending is Ending.DROPPED:
        return "the connection closed before any answer."
    if response.ending in (Ending.CUT, Ending.STALLED):
        length = response.headers.get("content-length")
        got = (
            f"{len(response.body)} of {length} bytes"
            if length
            else f"{len(response.body)} bytes, with no last chunk"
        )
        return f"status {response.status}, then the body stopped after {got}."
    excerpt = line(
        response.message if "html" in response.media_type else " ".join(response.text[:2000].split()), 300
    )
    return f"status {response.status}, {response.media_type or 'no Content-Type'}: {excerpt or '(no body)'}"


def transcript(response: Response) -> str:
    """Only headers that describe the body are kept: others may hold a session."""
    request = response.request
    lines = [f"> {request.method} {request.path}", *(f"> {k}: {v}" for k, v in request.headers.items())]
    lines += [clip(request.body.decode(errors="backslashreplace"), 4000)] if request.body else []
    if response.status:
        lines += [
            f"< {response.status}",
            *(f"< {k}: {v}" for k, v in response.headers.items() if k in _SHOWN_HEADERS),
        ]
        lines.append(clip(response.text, 6000))
    if response.ending is not Ending.WHOLE:
        lines.append(f"! {_outcome(response)}")
    return clip("\n".join(lines), 16_000) + "\n"
