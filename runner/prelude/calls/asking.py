"""Calls that turn to a person. They only ask: every answer comes from the terminal."""

from typing import Annotated

from pydantic import Field

from prelude.calls.table import Arguments, Call
from prelude.channel import Message
from prelude.errors import UsageError
from prelude.run.run import Run
from prelude.scope import describe


class Questions(Arguments):
    questions: list[Annotated[str, Field(min_length=1, max_length=500)]] = Field(min_length=1, max_length=10)


class Install(Arguments):
    package: str = Field(max_length=200, description="pypi:NAME[==V] or apt:NAME")


async def ask_user(run: Run, arguments: Questions) -> Message:
    """Ask the person for all that is missing. Once only, during intake."""
    state, job, questions = run.state, run.job, run.job.redactor.data(arguments.questions)
    if state.asked or state.phase != "intake":
        raise UsageError("The time for questions is over. Assume, and list it under `assumptions`.")
    run.progress.ask()
    reply = await run.intake.ask(questions, job.scope_file, run.clock.pilot_left / 2)
    answers = dict(zip(questions, reply.answers if reply else (), strict=False))
    run.progress.add(assumptions=[f"Nobody answered: {each}" for each in questions if not answers.get(each)])
    if reply is None:
        advice = "Nobody is there. Assume what is safest, and list it under `assumptions` in test_progress."
        return {"answers": None, "advice": advice}
    if reply.scope:
        run.testbed.rescope(reply.scope, reply.secrets)
        run.progress.record_consent()
        await run.workbench.renew()
    return {"answers": run.job.redactor.data(answers), "scope": describe(job.scope)}


async def install(run: Run, arguments: Install) -> Message:
    """Add a package, for reruns too. A person may have to agree. Running commands end; /workspace stays."""
    installed = await run.testbed.inputs.installs.add(arguments.package)
    run.progress.record_consent()
    await run.workbench.renew()
    return installed.model_dump()


CALLS: list[Call[Run]] = [Call.of(ask_user), Call.of(install)]
