"""Has the operations of a spec counted for a pilot that is a model, which need not declare them."""

from prelude.errors import PreludeError
from prelude.pilots.tool_process import ToolProcess
from prelude.project.records import NotTested
from prelude.run.run import Run

MAP_SECONDS = 20


async def map_spec(run: Run, specs: list[str]) -> None:
    for tool in run.learning.skills.tools_for(run.target.facts.kind):
        if specs and tool.declared.maps and not tool.deprecated:
            try:
                await ToolProcess(run, tool).map(MAP_SECONDS, specs)
            except PreludeError as error:
                run.progress.add(not_tested=[NotTested(what="The spec's operations", why=str(error))])
