import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from prelude.calls import PILOT_CALLS
from prelude.errors import InfrastructureError, UsageError
from prelude.job.approvals import Approvals
from prelude.job.events import Events
from tests.command import wait_until

POST = "curl -s -o /dev/null -w '%{http_code} %header{prelude-refusal}' -X POST $PRELUDE_TARGET"


async def asked(approvals):
    asking = asyncio.ensure_future(approvals.ask("x", "May I?"))
    while not approvals.pending:
        await asyncio.sleep(0)
    return asking


@pytest.mark.parametrize("answer", [True, False, 1, "yes", "no", [True], None])
async def test_only_a_plain_yes_approves(answer):
    approvals = Approvals([], 60, Events(), lambda *_, **__: None)
    asking = await asked(approvals)
    approvals.answer("x", answer)
    assert await asking is (answer is True)


async def test_silence_is_a_no_and_a_late_yes_changes_nothing():
    approvals = Approvals([], 0.01, Events(), lambda *_, **__: None)
    assert await approvals.ask("x", "May I?") is False
    with pytest.raises(UsageError):
        approvals.answer("x", True)
    assert await approvals.ask("x", "May I?") is False


async def test_an_approval_that_cannot_be_audited_is_not_given():
    def audit(*_, **__):
        raise InfrastructureError("disk full")

    with pytest.raises(InfrastructureError):
        await Approvals(["x"], 0, Events(), audit).ask("x", "May I?")


def test_no_tool_can_approve():
    assert not [
        tool for tool in PILOT_CALLS.describe() if "approv" in f"{tool['name']}{tool['input_schema']}"
    ]


@pytest.fixture
def production(prelude, serve):
    target = serve()
    scope = prelude.scope({"host": target.url, "envs": ["prod"], "allowed": ["functional"]})
    return target, ["test", target.url, "--scope", scope]


def test_production_is_only_read_until_a_person_approves_in_that_run(prelude, production):
    target, command = production
    assert prelude.pilot(*command, "--approve", "production").shell(POST)["stdout"] == "200 "
    pilot = prelude.pilot(*command)
    assert pilot.shell(f"curl -s $PRELUDE_TARGET; {POST}")["stdout"] == "ok403 not-approved"
    assert "--approve production" in pilot.finish()["not_tested"][0]["why"]
    assert [request.method for request in target.asked] == ["POST", "GET"]
    assert [entry["approved"] for entry in prelude.audit("approval")] == [True, False]
    assert [entry["code"] for entry in prelude.audit("refusal")] == ["not-approved"]


@pytest.mark.parametrize(("flags", "seen"), [([], "200 "), (["--deny"], "403 not-approved")])
def test_a_write_waits_for_prelude_approve(prelude, production, flags, seen):
    target, command = production
    pilot = prelude.pilot(*command, "--approval-timeout", "5m")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(pilot.shell, POST)
        (waiting,) = wait_until(lambda: prelude.json("approve"))
        assert (waiting["run"], waiting["what"], target.seen) == (pilot.run, "production", [])
        assert prelude.run("approve", pilot.run, *flags).returncode == 0
        assert writing.result()["stdout"] == seen
