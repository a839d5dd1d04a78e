"""The verifier's decisions, on the scripted runtime. test_reruns.py has the same on real containers."""

import asyncio
import itertools

import pytest

from tests.scripted.world import SIGNATURE, shows


@pytest.fixture
def verdicts(world):
    """Sweeps a target with a tool that reports these scripts, and gives each one's finding."""

    async def verdicts(answer, *scripts, **options):
        async def sweep(tool):
            await tool.request("/items")
            for number, (script, fields) in enumerate(scripts):
                await world.report(tool, f"GET /{number}", script, **fields)

        world.tools["api-sweep"], url = sweep, world.serve(answer).url
        report = await world.test(url, world.scope({"host": url, "allowed": ["functional"]}), **options)
        return sorted(report.findings, key=lambda each: each.id)

    return verdicts


def crashes(seen):
    return (500 if seen.path == "/crash" else 200), "[]"


async def test_each_kind_of_script_gets_its_verdict(verdicts):
    async def always(process):
        await process.print(SIGNATURE)
        return 1

    async def unsigned(process):
        return 1

    async def hangs(process):
        await process.hang()

    async def sometimes(process):
        answer = await process.request("/crash")
        return await always(process) if answer.status == 500 and next(turns) == 0 else 0

    turns = itertools.count()
    outside = shows("http://localhost:9/crash", 403)
    scripts = [shows("/crash"), shows("/items"), sometimes, always, unsigned, hangs, outside]
    found = await verdicts(crashes, *((each, {}) for each in scripts))
    assert [each.verdict for each in found] == ["reproduced", "not-reproduced", "flaky", *["error"] * 4]
    causes = ["target withheld", "without printing", "timed out", "scope"]
    for cause, each in zip(causes, found[3:], strict=True):
        assert cause in each.reason


async def test_a_script_that_writes_runs_alone_and_those_that_read_run_together(verdicts):
    busy, crowds = [], {"GET": [], "POST": []}

    async def answer(seen):
        if seen.path != "/crash":
            return 200, "[]"
        busy.append(seen)
        await asyncio.sleep(1)
        crowds[seen.method].append(len(busy))
        busy.remove(seen)
        return 500, "[]"

    found = await verdicts(answer, *((shows(f"{method} /crash"), {}) for method in ("POST", "GET") * 2))
    assert {each.verdict for each in found} == {"reproduced"}
    assert crowds["POST"] == [1] * 6
    assert max(crowds["GET"]) > 1


async def test_with_too_little_time_the_gravest_get_their_verdicts_and_the_run_is_incomplete(verdicts, world):
    async def slow(process):
        await asyncio.sleep(10)
        return await shows("/crash")(process)

    severities = ["medium"] * 8 + ["high", "critical"]
    found = await verdicts(crashes, *((slow, {"severity": each}) for each in severities), max_time=45)
    assert [each.verdict for each in found[-2:]] == ["reproduced"] * 2
    assert "error" in [each.verdict for each in found[:-2]]
    assert world.run.state.status == "incomplete"
