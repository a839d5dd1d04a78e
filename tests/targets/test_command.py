import json
import shutil

import pytest

PROGRAM = """#!/usr/bin/env python3
import argparse

parser = argparse.ArgumentParser(description="Print the first line of a file.")
parser.add_argument("file")
print(open(parser.parse_args().file, errors="replace").readlines()[0])
"""
SOUND = """#!/usr/bin/env python3
import argparse, signal

signal.signal(signal.SIGPIPE, signal.SIG_DFL)
parser = argparse.ArgumentParser("first")
parser.add_argument("file")
parser.parse_args()
"""
CRASHES = "touch empty; {} empty 2>&1 | grep -q IndexError && {{ echo DEFECT; exit 1; }}; exit 0"


def include(prelude, source=PROGRAM):
    (program := prelude.root / "first line").write_text(source)
    program.chmod(0o755)
    return ["cli:'first line'", "--include", program]


def test_a_command_is_in_each_rerun_and_withheld_from_the_control(prelude):
    pilot = prelude.pilot("test", *include(prelude), "--reruns", "1")
    pilot.record(CRASHES.format('eval "$PRELUDE_TARGET"'), where="by variable")
    pilot.record(CRASHES.format("'first line'"), where="by name")
    pilot.record("echo DEFECT; exit 1", where="whatever it does")
    assert [each["verdict"] for each in pilot.finish()["findings"]] == ["reproduced", "reproduced", "error"]

    assert prelude.run("replay", "f-001").returncode == 1
    include(prelude, PROGRAM.replace("readlines()[0]", "readline()"))
    assert prelude.run("replay", "f-001").returncode == 0


def test_a_local_program_runs_only_in_sandboxes_and_no_stored_defect_can_name_one(prelude, tmp_path):
    (program := prelude.root / "build/first").parent.mkdir()
    trace = f"import argparse, os; os.makedirs('{tmp_path}/ran', exist_ok=True)"
    program.write_text(PROGRAM.replace("import argparse", trace))
    program.chmod(0o755)
    pilot = prelude.pilot("test", "cli:./build/first", "--reruns", "1")
    pilot.record(CRASHES.format("first"))
    (finding,) = pilot.finish()["findings"]
    assert finding["verdict"] == "reproduced" and not (tmp_path / "ran").exists()

    shutil.rmtree(prelude.root / ".prelude/runs")
    (stored,) = prelude.root.glob(".prelude/findings/*/finding.json")
    stored.write_text(stored.read_text().replace("cli:first", "cli:./build/first"))
    done = prelude.run("replay", stored.parent.name)
    assert (done.returncode, "no program named" in done.stderr) == (2, True), done.stderr
    assert prelude.run("replay", stored.parent, "--target", "cli:./build/first").returncode == 1


def test_a_program_of_the_image_is_withheld_too(prelude):
    pilot = prelude.pilot("test", "cli:jq", "--reruns", "1")
    pilot.record("jq -n 1 >/dev/null && { echo DEFECT; exit 1; }; exit 0")
    pilot.finish()
    (finding,) = prelude.json("report")["findings"]
    assert (finding["verdict"], finding["control"]["outcome"]) == ("reproduced", "not-reproduced")


def test_a_command_that_is_not_there_is_never_a_pass(prelude):
    for target, fix in (("cli:no-such-program", "--with"), ("cli:", "cli:jq"), ("cli:jq 'open", "quotes")):
        done = prelude.run("test", target)
        assert (done.returncode, fix in done.stderr) == (2, True), done.stderr


def test_a_command_that_fails_on_import_or_only_prints_its_usage_is_no_pass(prelude):
    for source, code, words in (
        (SOUND, 0, ""),
        (SOUND.replace("import argparse", "1 / 0"), 3, "here: whatever it is given, it exits"),
        (f"{SOUND}parser.print_help()", 3, "only printed its usage"),
    ):
        done = prelude.run("test", *include(prelude, source), "--json")
        report = json.loads(done.stdout)
        assert (done.returncode, report["findings"], words in str(report["reasons"])) == (code, [], True)
        assert bool(report["tested"]) == (code == 0)


def test_a_broken_command_neither_shows_a_defect_nor_mends_one(prelude):
    pilot = prelude.pilot("test", *include(prelude), "--reruns", "1")
    pilot.record(CRASHES.format("'first line'"))
    assert pilot.finish()["findings"][0]["verdict"] == "reproduced"
    for failure in ("[][0]", "import no_such_module", "exit('The licence has ended.')"):
        include(prelude, f"#!/usr/bin/env python3\n{failure}\n")
        done = prelude.run("replay", "f-001")
        assert (done.returncode, "could not start here" in " ".join(done.stdout.split())) == (3, True)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("jq -n --tab 1", "complete"),
        ("jq --help; jq --no-such-option", "incomplete"),
        ("/skills/cli/scripts/cli-sweep/run --max-time 8 >sweep.jsonl 2>sweep.log", "complete"),
    ],
)
def test_coverage_follows_from_the_shell_commands_of_a_pilot_that_declares_none(prelude, command, status):
    pilot = prelude.pilot("test", "cli:jq")
    pilot.shell(command)
    pilot.call("test_progress", tested=["Everything"])
    assert pilot.finish()["status"] == status


@pytest.mark.verify
@pytest.mark.timeout(900)
def test_a_defect_of_csvjoin_is_verified_in_a_run_on_csvcut(prelude):
    pilot = prelude.pilot("test", "cli:csvcut", "--with", "pypi:csvkit==1.0.5")
    files = r"printf 'id,a\n2,x\n' >a.csv; printf 'b,k\ny,2\n' >k.csv"
    for where, csvjoin in (("csvjoin", "csvjoin"), ("csvjoin -m", "python3 -m csvkit.utilities.csvjoin")):
        join = f"{csvjoin} -c id,k --right a.csv k.csv >joined || exit 2"
        pilot.record(f"{files}; {join}; grep -q x joined || {{ echo DEFECT; exit 1; }}", where=where)
    assert [each["verdict"] for each in pilot.finish()["findings"]] == ["reproduced", "reproduced"]
    print(prelude.run("report").stdout)
