"""The sweep, as it drives tools by their protocol."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from tests.knowledge.team import TOOL, Remote
from tests.recordings import collection, entry, environment, request, save


def worker(needs, turns):
    """A tool with so many seconds of work, which notes each turn's arguments."""

    async def work(tool):
        nonlocal needs
        turns.append(tool.argv[1:])
        await tool.request("/items")
        await asyncio.sleep(spent := min(needs, float(tool.option("--max-time"))))
        needs -= spent
        gaps = [{"what": "The rest", "why": "Time ran out."}] if needs else []
        await tool.print({"tested": ["Some"], "not_tested": gaps, "work_left": needs > 0}, error=True)

    return work


@pytest.mark.parametrize("seconds", [20, 120, 600])
async def test_a_sweep_with_work_left_uses_nine_tenths_of_its_time(world, seconds):
    turns = []
    world.tools |= {"api-sweep": worker(10_000, turns), "api-logic": worker(5, [])}
    report = await world.test(world.serve().url, max_time=seconds)
    assert report.status == "complete"
    assert 0 < world.run.clock.left <= seconds / 10
    assert ["--resume" in each for each in turns] == [False, *[True] * (len(turns) - 1)]
    assert "The rest" in [gap.what for gap in report.not_tested]


async def test_a_tool_that_finishes_in_a_later_turn_leaves_no_gap_and_the_run_ends_early(world):
    turns = []
    world.tools |= {"api-sweep": worker(350, turns), "api-logic": worker(5, [])}
    report = await world.test(world.serve().url, max_time=600)
    assert len(turns) > 1 and world.run.clock.left > 200
    assert "The rest" not in [gap.what for gap in report.not_tested]


async def test_a_tool_that_overruns_is_ended_and_the_next_has_its_turn(world):
    async def hangs(tool):
        await tool.hang()

    world.tools |= {"api-sweep": hangs, "api-logic": worker(5, turns := [])}
    report = await world.test(world.serve().url)
    assert turns and any("overran its time" in gap.why for gap in report.not_tested)


def test_a_teams_tool_joins_a_colleagues_keyless_run(new_prelude, serve, tmp_path):
    """The tool is the one that docs/extending.md shows."""
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    run, declaration = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "json"))
    remote = Remote(tmp_path / "remote.git")
    remote.commit({"README.md": b"Our knowledge base.\n"})
    colleague = new_prelude(kb={"remote": str(remote.path)})
    # Only the team's tool asks with curl.
    url = serve(lambda seen: (500 if "curl" in seen.headers.get("User-Agent", "") else 200, "{}")).url

    def found():
        report = colleague.json("test", url, "--max-time", "60s")
        return {each["title"]: each["verdict"] for each in report["findings"]}

    assert found() == {}
    files = TOOL | {"run": run.encode(), "tool.json": declaration.encode()}
    remote.commit({f"skills/rest-api/scripts/home-page/{name}": content for name, content in files.items()})
    assert found() == {"The home page fails": "reproduced"}


def noting(turns, *lines):
    """A tool that notes what each turn is aimed at, and prints these lines in its first."""

    async def work(tool):
        spec = tool.option("--spec")
        paths = list(json.loads(tool.read(spec))["paths"]) if spec else None
        turns.append((tool.env["PRELUDE_TARGET"], json.loads(tool.env["PRELUDE_SCOPE"])["allowed"], paths))
        await tool.request("/items")
        for line in lines if len(turns) == 1 else ():
            await tool.print(line, error=True)

    return work


@pytest.mark.parametrize("found_spec", [False, True])
async def test_what_pages_call_is_tested_on_each_target_of_the_scope_as_that_allows(world, found_spec):
    site, api, live, cdn = (world.serve().url for _ in range(4))
    writes = {"allowed": ["functional"]}
    targets = {"host": site}, {"host": api} | writes, {"host": live, "envs": ["prod"]} | writes
    seen = [entry(f"GET {host}/notes/7") for host in (site, api, live, cdn, "http://tracker.example")]
    world.tools |= {
        "api-sweep": noting(turns := [], {"found_spec": found_spec}),
        "web-crawl": noting([], {"requests": seen}, {"requests": "nonsense"}),
    }
    report = await world.test(site, world.scope(*targets, egress_allowlist=[cdn]))

    paths = ["/notes/{id}"]
    own = [] if found_spec else [(site, [], paths)]
    assert turns == [(site, [], None), *own, (api, ["functional"], paths), (live, [], paths)]
    assert report.status == "complete"


async def test_no_secret_or_host_of_a_recording_reaches_a_sandbox_or_the_project(world, tmp_path):
    target, stranger, held = world.serve(), world.serve(), []
    secrets = {"token": "tok3n0fTheTeam", "password": "correct-horse"}
    items = (
        request(
            "POST {{base}}/orders", {"sku": "A-100", "password": "{{password}}"}, {"X-Auth": "{{token}}"}
        ),
        request(f"GET {stranger.url}/track"),
    )

    async def look(tool):
        held.extend([repr(tool.env), *(repr(each.content) for each in tool.guest.files.values())])
        held.append(str((await tool.request(f"{stranger.url}/track")).status))
        await tool.request("/orders")

    world.tools["api-sweep"] = look
    given = save(tmp_path, collection(*items), environment(base=target.url, **secrets))
    report = await world.test(target.url, spec=given)

    stored = [repr(path.read_bytes()) for path in world.project.root.rglob("*") if path.is_file()]
    assert [each for each in (*secrets.values(), "A-100") if each in "".join(held + stored)] == ["A-100"]
    assert (held[-1], stranger.seen) == ("403", [])
    assert any(gap.what.endswith(stranger.url) for gap in report.not_tested)
