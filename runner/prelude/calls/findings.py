"""Calls that record findings and have them rerun."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prelude.calls.table import Arguments, Call
from prelude.channel import Message
from prelude.project.records import Claim, Finding, Severity
from prelude.run.run import Run

Short = Annotated[str, Field(min_length=1, max_length=200)]
Long = Annotated[str, Field(min_length=1, max_length=4000)]
Step = Annotated[str, Field(max_length=1000)]
WorkspacePath = Annotated[str, Field(min_length=1, max_length=512)]


class Record(Arguments):
    title: Short
    severity: Severity
    where: Short = Field(description="Such as `POST /orders`.")
    expected: Long
    actual: Long
    repro: WorkspacePath | None = Field(None, description="The script's path.")
    signature: Short | None = Field(None, description="The line it prints. The same in every run.")
    basis: Long | None = Field(None, description="The spec or invariant behind `expected`.")
    steps: list[Step] = Field([], max_length=50)
    files: list[WorkspacePath] = Field([], max_length=50, description="Other files the script needs.")
    evidence: list[WorkspacePath] = Field([], max_length=20, description="Files to show.")
    timeout_s: int = Field(60, ge=1, le=900)
    kind: Literal["defect", "suggestion"] = "defect"

    @model_validator(mode="after")
    def _can_be_proven(self) -> Self:
        if self.kind == "defect" and not (self.repro and self.signature):
            raise ValueError('a defect needs `repro` and `signature`; without them, use "kind": "suggestion"')
        if self.signature and not self.signature.isprintable():
            raise ValueError("`signature` must be one line of printable text")
        return self


class Nothing(Arguments):
    pass


async def finding_record(run: Run, arguments: Record) -> Message:
    """Record a finding as soon as you have it. The repro script has a shebang, makes its own data, and
    only when the defect shows prints its signature as a whole line and exits non-zero. It is frozen
    now; record the same `where` and `signature` again to replace it."""
    claim = Claim(**arguments.model_dump(include=set(Claim.model_fields)))
    finding = await run.findings.record(
        run.workbench.sandbox,
        claim,
        arguments.repro,
        arguments.files,
        arguments.evidence,
        arguments.timeout_s,
    )
    return {"id": finding.id}


async def test_verify(run: Run, arguments: Nothing) -> Message:
    """Rerun each unverified script in fresh sandboxes, and once with the target withheld."""
    await run.findings.verify(errors_too=True)
    return {
        "findings": [
            finding.model_dump(include={"id", "title", "verdict", "reason", "review"}, exclude_none=True)
            | _first_miss(finding)
            for finding in run.findings.all
        ]
    }


def _first_miss(finding: Finding) -> Message:
    """What a rerun that did not reproduce printed, which the pilot needs to mend the script."""
    misses = [attempt.output for attempt in finding.attempts if attempt.outcome != "reproduced"]
    return {"output": misses[0]} if misses else {}


CALLS: list[Call[Run]] = [Call.of(finding_record), Call.of(test_verify)]
