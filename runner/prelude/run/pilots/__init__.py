"""The pilots. Each takes a run whose workbench is ready, and returns when its turn is over."""

import functools

from prelude.run.pilots import agent, external, reviewer, sweep
from prelude.run.pilots.mapping import map_spec
from prelude.run.run import Run

MODELS = {"agent": agent.fly, "external": external.fly}


async def fly(run: Run) -> None:
    """Take a run to its end, with its pilot and, where the user chose a model, a reviewer."""
    if run.options.model:
        run.findings.reviewer = functools.partial(reviewer.review, run)
    await run.execute(sweep.fly if run.order.pilot == "sweep" else _fly_model)


async def _fly_model(run: Run) -> None:
    await map_spec(run, run.spec)
    await MODELS[run.order.pilot](run)
    if not run.spec:
        await map_spec(run, run.target.spec)
