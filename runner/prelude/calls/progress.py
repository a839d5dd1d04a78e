"""Calls with which a pilot says where it stands, and that it is done."""

import asyncio
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from prelude.calls.table import Arguments, Call
from prelude.channel import Message
from prelude.errors import PreludeError
from prelude.project.coverage import Declared
from prelude.project.records import BLIND_SPOTS, Answer, BlindSpot, LoadTest, NotTested, Phase
from prelude.run.run import Run

Line = Annotated[str, Field(min_length=1, max_length=1000)]


class Gap(Arguments):
    what: Line
    why: Line


class Update(Arguments):
    phase: Phase | None = None
    note: str | None = Field(None, max_length=2000)
    units: list[Declared] = Field([], max_length=500, description="What the target has, for coverage.")
    tested: list[Line] = Field([], max_length=500)
    not_tested: list[Gap] = Field([], max_length=500)
    assumptions: list[Line] = Field([], max_length=50)
    blind_spots: dict[BlindSpot, Line] = Field({}, description="What you tried for each, or why not.")
    load: SkipJsonSchema[LoadTest | None] = None
    """The load tool's steps, for the report's chart."""


class Finish(Arguments):
    summary: str = Field(max_length=20_000)
    answer: Answer | None = Field(None, description="To the goal.")


async def test_progress(run: Run, arguments: Update) -> Message:
    """Say which phase you are in, and add to the report's lists."""
    run.progress.add(
        arguments.phase,
        arguments.note,
        arguments.tested,
        [NotTested(what=gap.what, why=gap.why) for gap in arguments.not_tested],
        assumptions=arguments.assumptions,
        units=arguments.units,
        blind_spots=arguments.blind_spots,
        load=arguments.load,
    )
    return {"phase": run.state.phase, "seconds_left": round(run.clock.pilot_left)}


async def test_finish(run: Run, arguments: Finish) -> Message:
    """End the run: verifies what is left, and returns the report. The summary opens it."""
    if not run.finished.is_set():
        if reminder := await _remind(run):
            return {"reminder": reminder}
        run.finish(arguments.summary, arguments.answer)
    result = await asyncio.shield(run.result)
    if isinstance(result, PreludeError):
        raise result
    # A control run fails by design, and its output reads to a pilot like a script to mend.
    noise = {"findings": {"__all__": {"attempts", "control"}}}
    return result.model_dump(mode="json", exclude=noise)


async def _remind(run: Run) -> str | None:
    """Once in a run, when the notes have not been touched."""
    await run.notes.bring_back(run.workbench.sandbox)
    if run.notes.changed or run.state.reminded:
        return None
    run.progress.remind()
    missing = ", ".join(name for name in BLIND_SPOTS if name not in run.state.blind_spots)
    return (
        "The run is not finished yet. Write what the next tester should know to /workspace/notes/*.md. "
        + (f"Account for these blind spots with test_progress: {missing}. " if missing else "")
        + "Then call test_finish again."
    )


CALLS: list[Call[Run]] = [Call.of(test_progress), Call.of(test_finish, ends_turn=True)]
