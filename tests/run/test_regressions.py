"""What one run leaves for the next, and what a person does with it."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from prelude.project import memory
from prelude.project.aliases import TargetName
from prelude.project.folder import Project
from prelude.project.memory import Memory
from tests.project import stored as samples

ON_500 = 'curl -si {} $PRELUDE_TARGET/{} | grep -q "HTTP/1.1 500" && {{ echo DEFECT; exit 1; }}; exit 0'
JSON = {"Content-Type": "application/json"}


def standing(report):
    return {each["where"]: (each["verdict"], each["history"], each["known"]) for each in report["findings"]}


def on_500(path, options=""):
    return f"#!/bin/bash\n{ON_500.format(options, path)}\n".encode()


def store(prelude, target, *defects):
    """Each is a path, or the fields of a finding."""
    (project := Project(prelude.root)).create()
    with memory.locked(project) as stored:
        for each in defects:
            fields = {"where": each, "script": on_500(each)} if isinstance(each, str) else each
            stored.keep(samples.proved(project, **fields), TargetName(target.url), "first", [])
    return {each.defect.where: each for each in stored.all}


def start(prelude, target, *options):
    pilot = prelude.pilot("test", target.url, "--reruns", "1", *options)
    pilot.shell("curl $PRELUDE_TARGET/items")
    return pilot


def exit_code(prelude):
    return prelude.run("watch").returncode


def test_a_defect_is_accepted_fixed_and_comes_back_as_a_regression_on_its_own_target(prelude, serve):
    broken = {"/a", "/b"}
    target, other = (
        serve(lambda request: (500 if request.path in broken else 200, "[]", JSON)) for _ in "12"
    )

    pilot = start(prelude, target)
    for path in "ab":
        pilot.record(ON_500.format("", path), where=path)
    pilot.call("test_verify")
    assert prelude.run("accept", "f-001", "--reason", "SHOP-1").returncode == 0
    assert standing(pilot.finish()) == {
        "a": ("reproduced", "new", "SHOP-1"),
        "b": ("reproduced", "new", None),
    }
    assert exit_code(prelude) == 1

    broken.remove("/a")
    pilot = start(prelude, target)
    fingerprint = next(
        each.defect.identity for each in Memory(Project(prelude.root)).all if each.defect.where == "b"
    )
    assert prelude.run("accept", fingerprint, "--reason", "SHOP-2").returncode == 0
    assert standing(pilot.finish()) == {
        "a": ("not-reproduced", "fixed", "SHOP-1"),
        "b": ("reproduced", "still-open", "SHOP-2"),
    }
    assert exit_code(prelude) == 0
    assert list(standing(start(prelude, target).finish())) == ["b"]

    pilot = start(prelude, other)
    pilot.record(ON_500.format("", "b"), where="b")
    assert standing(report := pilot.finish()) == {"b": ("reproduced", "new", None)}
    assert prelude.run("accept", fingerprint).returncode == 2
    assert (
        prelude.run(*shlex.split(report["findings"][0]["commands"]["accept"])[1:], "--undo").returncode == 0
    )

    broken.add("/a")
    identity = prelude.root / ".prelude/project.json"
    identity.write_text(
        json.dumps(json.loads(identity.read_text()) | {"same_targets": [[target.url, other.url]]})
    )
    assert standing(start(prelude, other).finish()) == {
        "a": ("reproduced", "regression", "SHOP-1"),
        "b": ("reproduced", "still-open", "SHOP-2"),
    }


def test_a_run_whose_target_fails_later_or_is_down_fixes_nothing(prelude, serve):
    status = [200]
    target = serve(lambda request: (status[0], "[]", JSON))
    defect = store(prelude, target, "a")["a"].defect

    def ends_open(report):
        assert standing(report) == {"a": ("error", "still-open", None)}
        assert (exit_code(prelude), Memory(Project(prelude.root)).all[0].defect) == (3, defect)
        assert json.loads((prelude.root / report["files"]["sarif"]).read_text())["runs"][0]["results"]

    pilot = start(prelude, target, "--max-time", "40s")
    assert pilot.call("test_verify")["findings"][0]["verdict"] == "not-reproduced"
    status[0] = 503
    ends_open(pilot.finish())
    target.stop()
    ends_open(prelude.json("test", target.url))


def test_a_defect_that_erred_at_the_start_is_tried_again_after_the_pilot(prelude, serve):
    status = [429]
    target = serve(lambda request: (status[0] if request.path == "/a" else 200, "[]", JSON))
    script = b"#!/bin/bash\ncurl -si $PRELUDE_TARGET/a | grep -q 'HTTP/1.1 500' && echo DEFECT; exit 1\n"
    store(prelude, target, {"where": "a", "script": script})
    pilot = start(prelude, target)
    assert pilot.call("test_verify")["findings"][0]["verdict"] == "error"
    status[0] = 500
    assert standing(pilot.finish()) == {"a": ("reproduced", "still-open", None)}


def test_open_defects_are_finished_one_by_one_and_those_left_still_fail_the_run(prelude, serve):
    target = serve(lambda request: (500 if request.path == "/a" else 200, "[]", JSON))
    severities = ["low"] * 298 + ["critical"] * 2
    store(
        prelude,
        target,
        *({"where": f"{at}", "script": on_500("a"), "severity": each} for at, each in enumerate(severities)),
    )
    report = prelude.json("test", target.url, "--reruns", "1", "--max-time", "12s")
    judged = [each for each in report["findings"] if each["verdict"] == "reproduced"]
    assert [each["severity"] for each in judged[:2]] == ["critical"] * 2
    assert {each["unproved"] for each in report["findings"]} == {None, "not-reached"}
    assert (report["status"], exit_code(prelude), len(Memory(Project(prelude.root)).all)) == (
        "incomplete",
        1,
        300,
    )
    pages = {name: (prelude.root / path).read_text() for name, path in report["files"].items()}
    assert len(json.loads(pages["sarif"])["runs"][0]["results"]) == pages["junit"].count("<failure") == 300
    assert len(re.findall(r"^\| f-\d+ ", pages["markdown"], re.M)) == 300


def test_the_scope_excuses_a_replay_and_damage_does_not(prelude, serve):
    target = serve(lambda request: (200, "[]", JSON))
    writes = {"where": "writes", "script": on_500("a", "-X POST")}
    store(prelude, target, writes, {"where": "as ANN", "script": on_500("a"), "users": ["ANN"]})
    report = start(prelude, target).finish()
    assert [each["unproved"] for each in report["findings"]] == ["out-of-scope"] * 2
    assert (exit_code(prelude), target.methods - {"HEAD", "OPTIONS"}) == (0, {"GET"})

    stored = store(prelude, target, "cut", "old")
    for name in ("cut", "old"):
        (stored[name].folder / "files/run.sh").write_bytes(on_500(name).partition(b" |")[0])
    record = stored["old"].folder / "finding.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"hashes": {}}))
    (torn := prelude.root / ".prelude/findings/torn/finding.json").parent.mkdir()
    torn.write_text("{")
    report = start(prelude, target).finish()
    damaged = [each for each in report["findings"] if each["unproved"] == "error"]
    assert ["run.sh is damaged" in each["reason"] for each in damaged] == [True, True]
    assert (exit_code(prelude), "not valid JSON" in " ".join(report["reasons"])) == (3, True)
    assert not any(each.defect.fixed_in for each in Memory(Project(prelude.root)).all)
    assert [prelude.run("replay", stored[name].folder.name).returncode for name in ("cut", "old")] == [2, 3]


def test_the_reports_commands_work_in_a_colleagues_clone(prelude, new_prelude, serve):
    key, broken = "k" + "3f9a" * 6, [True]

    def answer(request):
        if request.headers["X-Key"] != key:
            return 401, "{}", JSON
        return 500 if broken and request.path == "/orders?page=-1" else 200, "[]", JSON

    target, colleague = serve(answer), new_prelude()
    credential = {"name": "ANN", "host": target.url, "header": "X-Key"}
    prelude.scope({"host": target.url}, credentials=[credential])
    Project(prelude.root).set_versioned(True)
    as_ann = '-H "X-Key: $PRELUDE_SECRET_ANN"'
    colleague.env["PRELUDE_SECRET_ANN"] = prelude.env["PRELUDE_SECRET_ANN"] = key
    pilot = prelude.pilot("test", target.url, "--reruns", "1", "--scope", "scope.json")
    pilot.shell(f"curl {as_ann} $PRELUDE_TARGET/items")
    pilot.record(ON_500.format(as_ann, "orders?page=-1"), where="GET /orders", title="Ask @ann")
    (found,) = pilot.finish()["findings"]
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Test"], ["clone", ".", colleague.root]):
        subprocess.run([*git, *words], cwd=prelude.root, check=True, capture_output=True)

    def as_printed(name):
        return colleague.run(*shlex.split(found["commands"][name])[1:])

    target.seen.clear()
    assert (colleague.run("replay", found["fingerprint"]).returncode, target.seen) == (2, [])
    assert as_printed("replay").returncode == 1
    ticket = as_printed("ticket").stdout
    assert ticket.startswith("# Ask `@ann`") and "**Signed in as:** ANN" in ticket and key not in ticket
    (curl,) = re.findall(r"```sh\n(curl .*?)```", ticket, re.S)
    assert subprocess.check_output(["bash", "-c", curl], env=colleague.env, text=True).startswith(
        "HTTP/1.1 500"
    )
    har = colleague.run("export", "har", found["fingerprint"], "--scope", "scope.json").stdout
    assert json.loads(har)["log"]["entries"][0]["response"]["status"] == 500
    assert as_printed("accept").returncode == 0
    assert Memory(Project(colleague.root)).all[0].defect.known

    (colleague.root / "tests").mkdir()
    (colleague.root / "tests/test_defects.py").write_text(colleague.run("export", "pytest").stdout)
    assert "1 failed" in pytest_in(colleague)
    broken.clear()
    assert "1 passed" in pytest_in(colleague)
    assert colleague.run("replay", found["fingerprint"], "--target", target.url).returncode == 3


def pytest_in(prelude, **env):
    command, env = [sys.executable, "-m", "pytest", "-q"], env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(
        command, cwd=prelude.root, env=prelude.env | env, capture_output=True, text=True
    ).stdout


@pytest.fixture
def proved(prelude):
    """A run that proved one of the demo shop's defects."""
    pilot = prelude.pilot("demo", "--reruns", "1")
    pilot.record(
        ON_500.format("-b sid=a81f09c2d4e6b7a3f5c1", "products?per_page=0").replace("a81f", "a81f''")
    )
    assert pilot.finish()["findings"][0]["verdict"] == "reproduced"
    return prelude


def test_the_exported_tests_fail_on_the_demo_and_pass_with_its_defects_off(proved):
    (proved.root / "test_defects.py").write_text(proved.run("export", "pytest").stdout)
    assert "Still there" in (failing := pytest_in(proved)) and "1 failed" in failing
    assert "1 passed" in pytest_in(proved, PRELUDE_TEST_TARGET="demo:none")
    assert not (proved.root / ".prelude/findings").exists()


def test_a_finding_exports_as_a_ticket_and_as_har_until_its_run_is_cleared(proved):
    ticket = proved.run("export", "ticket", "f-001").stdout
    assert ticket.startswith("# It fails\n") and "per_page=0" in ticket
    (entry,) = json.loads(proved.run("export", "har", "f-001").stdout)["log"]["entries"]
    assert entry["request"]["queryString"] == [{"name": "per_page", "value": "0"}]
    assert {"name": "Cookie", "value": "sid=[redacted]"} in entry["request"]["headers"]
    assert (entry["response"]["status"], bool(entry["response"]["content"]["text"])) == (500, True)

    assert proved.run("clean").stdout == "Removed 0 runs and 0 evidence files.\n"
    assert proved.run("clean", "--keep", "0").stdout == "Removed 1 run and 2 evidence files.\n"
    assert proved.run("export", "har", "f-001").returncode == 2
    assert list(proved.root.glob(".prelude/reports/*.html"))
    assert proved.run("audit", "verify").returncode == 0
