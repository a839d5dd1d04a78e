"""A run's folder after damage or a copy."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from prelude.cli import prelude as command_line
from prelude.errors import UsageError
from prelude.project.runs import RunFolder
from prelude.report import publish
from tests.report.samples import finding, state


def finished(project, name="r", **fields):
    folder = RunFolder(project, name)
    with folder.claim():
        folder.save_finding(finding(verdict=None), finding(id="f-002", verdict=None))
        folder.save_finding(finding(), finding(id="f-002"))
        folder.save_state(state(id=name, **fields))
    return folder


@pytest.fixture
def command(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PRELUDE_HOME", str(tmp_path / "home"))
    return lambda *words: CliRunner().invoke(command_line, words)


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("cut", ["in a line", "at a line's end", "emptied", "missing"])
def test_a_cut_log_of_findings_is_named_and_overwrites_no_report(project, cut, has_length):
    folder, log = finished(project), project.path("runs", "r", "findings.jsonl")
    if not has_length:
        saved = json.loads(log.with_name("state.json").read_text())
        log.with_name("state.json").write_text(json.dumps(saved | {"findings_bytes": None}))
    assert len(publish(folder).defects) == 2
    reports, whole = (
        {path: path.read_bytes() for path in project.path("reports").glob("r.*")},
        log.read_bytes(),
    )
    lengths = {"in a line": len(whole) - 9, "at a line's end": whole.rfind(b"\n", 0, -1) + 1, "emptied": 0}
    log.write_bytes(whole[: lengths[cut]]) if cut in lengths else log.unlink()
    with pytest.raises(UsageError, match=r"findings\.jsonl is damaged"):
        publish(folder)
    assert reports == {path: path.read_bytes() for path in reports}


def test_runs_keep_their_order_whatever_their_ids_and_file_times(project):
    names, start = ["20260101-120000-b", "20260101-120000-a", "20260101-110000-c"], datetime.now(UTC)
    for at, name in enumerate(names):
        finished(project, name, created=start + timedelta(seconds=at))
        for path in project.path("runs", name).iterdir():
            os.utime(path, (1000 - at, 1000 - at))
    assert [each.id for each in RunFolder.all(project)] == names


def test_a_run_that_lost_its_state_is_named_and_not_passed_over(project):
    finished(project, "20200101-000000-a", created=datetime(2020, 1, 1, tzinfo=UTC))
    finished(project, newest := "20210101-000000-a")
    project.path("runs", newest, "state.json").unlink()
    with pytest.raises(UsageError, match=f"{newest}/state.json"):
        RunFolder.find(project, None).load_state()


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, 1),
        ({"options": {"fail_on": "high"}}, 0),
        ({"options": {"fail_on": "high"}, "status": "running"}, 3),
    ],
)
def test_watching_a_run_that_is_over_gives_its_result(project, command, fields, code):
    finished(project, **fields)
    watched = command("watch", "--json")
    assert (watched.exit_code, len(json.loads(watched.stdout)["findings"])) == (code, 2)
