"""Has the operations of a spec counted for a pilot that is a model, which need not declare them."""

from prelude.errors import PreludeError
from prelude.pilots.shipped_tool import API_SWEEP
from prelude.project.records import NotTested
from prelude.run.run import Run

MAP_SECONDS = 20


async def map_spec(run: Run, spec: str | None) -> None:
    if spec and run.target.kind == "http":
        try:
            await API_SWEEP.call(run, MAP_SECONDS, "--map", "--spec", spec)
        except PreludeError as error:
            run.progress(not_tested=[NotTested(what="The spec's operations", why=str(error))])
