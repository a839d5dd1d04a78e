"""The pilot with no model: runs the shipped tools that fit the target, one after another."""

import asyncio
from dataclasses import replace

from prelude.errors import InfrastructureError
from prelude.pilots import schedule
from prelude.pilots.schedule import Turn
from prelude.pilots.shipped_tool import API_SWEEP, ShippedTool
from prelude.project.records import NotTested
from prelude.run.run import Run

LOOK_SECONDS = 0.1

# The most fruitful first: time that a tool leaves goes to those after it, and a short run drops the last.
ROUTES = {
    "http": [
        # Its scripts are a few requests each.
        Turn(API_SWEEP, 6, 0, own_share=0.8, main=True),
        Turn(ShippedTool("rest-api", "api-logic", "The API logic checks"), 5, 30),
        Turn(ShippedTool("graphql", "graphql-sweep", "The GraphQL sweep"), 3, 15),
        Turn(ShippedTool("web", "security-check", "The security checks"), 2, 15),
        # Each of its reruns starts a browser.
        Turn(ShippedTool("web", "web-crawl", "The web crawl"), 7, 45, 0.45, finding_seconds=10, browses=True),
        Turn(ShippedTool("rest-api", "load", "The load test", load=True), 2, 20),
    ],
    "cli": [Turn(ShippedTool("cli", "cli-sweep", "The command sweep"), 1, 0, main=True)],
    "android": [
        Turn(ShippedTool("android", "apk-static", "The static checks"), 1, 0),
        Turn(ShippedTool("android", "app-sweep", "The sweep on the device"), 6, 0, main=True),
    ],
    "windows": [
        Turn(ShippedTool("windows-desktop", "pe-static", "The static checks"), 1, 0),
        Turn(ShippedTool("windows-desktop", "exe-sweep", "The sweep on Windows"), 6, 0, main=True),
    ],
}


async def drive(run: Run) -> None:
    if run.order.goal:
        why = "A sweep has no model, so it could not pursue the goal. It ran its usual checks."
        run.progress(note=why, not_tested=[NotTested(what=f"The goal: {run.order.goal}", why=why)])
    if run.target.needs_approval:
        # A tool plans by what it may do, so production is asked about before any starts.
        run.target.aim(approved=await run.job.approve_production())
        await run.workbench.renew()
    run.progress("outline")
    planned, spare = await _plan(run)
    for at, turn in enumerate(planned):
        await _take_turn(run, turn, planned[at + 1 :], first=not at)
    # Tools often end early, which makes room for those that had none.
    for turn in spare:
        if run.clock.left < turn.least_seconds:
            _leave_out(run, turn)
        elif not await _objection(run, turn):
            await _take_turn(run, turn, [])


async def _plan(run: Run) -> tuple[list[Turn], list[Turn]]:
    """The tools that fit the target and the time, and those that were not asked for want of time."""
    route, objections = ROUTES[run.target.kind], []
    planned: dict[int, Turn] = {}
    spare = []
    # Someone who names a spec means the API, and the demo is a short look at the shop's.
    browse = not (run.options.spec or run.target.is_demo)
    for at, turn in sorted(
        enumerate(route), key=lambda each: not (each[1].main or (browse and each[1].browses))
    ):
        if not (
            turn.main
            or (browse and turn.browses)
            or schedule.has_room([*planned.values()], turn, run.clock.left)
        ):
            spare.append(turn)
        elif objection := await _objection(run, turn):
            objections.append(objection)
        else:
            # Asking whether it fits has shown the host what the target answers with.
            main = turn.main or (turn.browses and browse and run.target.is_page) or not planned
            if main or schedule.has_room([*planned.values()], turn, run.clock.left):
                planned[at] = replace(turn, main=main)
            else:
                spare.append(turn)
    if not planned:
        raise InfrastructureError(f"No shipped tool fits the target. {objections[0]}")
    return [planned[at] for at in sorted(planned)], spare


async def _objection(run: Run, turn: Turn) -> str | None:
    if objection := await turn.tool.objection(run):
        run.progress(not_tested=[NotTested(what=turn.tool.title, why=objection)])
    return objection


async def _take_turn(run: Run, turn: Turn, later: list[Turn], *, first: bool = False) -> None:
    seconds = schedule.allot(turn, later, run.clock.left, run.findings.backlog(turn.finding_seconds))
    if seconds is None:
        _leave_out(run, turn)
        return
    until = asyncio.get_running_loop().time() + seconds
    run.progress("execute")
    try:
        if not first:
            await run.target.renew()
        await _run_and_verify(run, turn, schedule.own_seconds(turn, seconds, device=bool(run.target.device)))
    except InfrastructureError as error:
        # One tool's failure makes the run incomplete, and need not cost it the others.
        await run.target.check()
        run.state.reasons.append(run.journal.redactor.text(str(error)))
    await run.target.check()
    if run.findings.unverified:
        run.progress("verify")
        # What is slight may wait for the end, so that it does not take the next tool's time.
        await run.findings.verify(until=until)


async def _run_and_verify(run: Run, turn: Turn, seconds: float) -> None:
    """Where the two cannot disturb each other, findings are rerun while their tool works on."""
    loop, tool = asyncio.get_running_loop(), turn.tool
    working, halfway, stopped = asyncio.create_task(tool.run(run, seconds)), loop.time() + seconds / 2, False
    try:
        while not working.done():
            # Even apart they share the processors, which a load test's timings would show.
            if run.target.reruns_apart and not tool.load and run.findings.unverified:
                await run.findings.verify(until=halfway + seconds / 2)
            crowded = run.findings.backlog(turn.finding_seconds) > run.clock.left
            if crowded and loop.time() > halfway and not (stopped or working.done()):
                stopped = True
                why = "It was ended early, to verify what it had found. Allow more with --max-time."
                run.progress(not_tested=[NotTested(what=f"{tool.title}, in part", why=why)])
                await tool.interrupt(run)
            await asyncio.wait([working], timeout=LOOK_SECONDS)
        await working
    finally:
        working.cancel()


def _leave_out(run: Run, turn: Turn) -> None:
    why = "There was no time for it. Allow more with --max-time."
    run.progress(not_tested=[NotTested(what=turn.tool.title, why=why)])
    if turn.main:
        run.state.reasons.append(f"{turn.tool.title}, the main tool for this target, never ran. {why}")
