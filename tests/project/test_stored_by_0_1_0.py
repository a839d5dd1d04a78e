"""What the first release stored opens whole."""

import hashlib
import json
from pathlib import Path

import pytest

from prelude.project import scopes
from prelude.project.folder import Project
from prelude.project.memory import Memory
from prelude.project.runs import RunFolder
from tests.command import Prelude

STORED = json.loads(Path(__file__).with_name("stored-0.1.0.json").read_text())
SWEEP, STOPPED = STORED["runs"]


def unpack(prelude):
    root = str(prelude.root.resolve())
    for name, content in STORED["files"].items():
        (path := prelude.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content.replace("ROOT", root))
    (prelude.home / "trusted").mkdir(exist_ok=True)
    for run, digest in STORED["trusted"]:
        (prelude.home / "trusted" / hashlib.sha256(json.dumps([root, *run]).encode()).hexdigest()).write_text(
            digest
        )
    return Project(prelude.root)


@pytest.fixture
def offline(tmp_path):
    return Prelude(tmp_path / "home", tmp_path / "project")


def test_its_trust_holds(offline):
    project = unpack(offline)
    assert scopes.is_trusted(offline.home, project, scopes.read_scope(project.scope_path))
    for folder in RunFolder.all(project):
        state = folder.load_state()
        assert scopes.has_consent(offline.home, project, folder.id, state.terms)
        state.options.reruns += 1
        assert not scopes.has_consent(offline.home, project, folder.id, state.terms)


def test_its_runs_reports_and_defects_open(offline):
    unpack(offline)
    assert [(each["run"], each["status"], each["defects"]) for each in offline.json("runs")] == [
        (SWEEP, "complete", 2),
        (STOPPED, "incomplete", 2),
    ]
    before, again = json.loads(STORED["files"][f".prelude/reports/{STOPPED}.json"]), offline.json("report")
    for old, new in zip(before["findings"], again["findings"], strict=True):
        assert all(new[key] == value for key, value in old.items() if key not in ("attempts", "control"))
    assert offline.run("audit", "verify").returncode == 0
    ticket = offline.run("export", "ticket", before["findings"][0]["fingerprint"]).stdout
    assert f"curl -i '{STORED['url']}/books?page=-1'" in ticket and "SHELF-7" in ticket
    assert offline.run("export", "pytest").stdout.count("answers 500") == 2


def test_its_defects_are_replayed_with_their_acceptance(prelude, serve):
    project = unpack(prelude)
    target = serve(lambda request: (500 if request.path == "/books?page=-1" else 200, "[]"))
    identity = json.loads(project.path("project.json").read_text())
    project.path("project.json").write_text(
        json.dumps(identity | {"same_targets": [[STORED["url"], target.url]]})
    )
    pilot = prelude.pilot("test", target.url, "--reruns", "1", "--scope", prelude.scope({"host": target.url}))
    assert pilot.shell("curl -s $PRELUDE_TARGET/books; cat notes/map.md")["stdout"].endswith("are paged.\n")
    assert {(each["where"], each["history"], each["known"]) for each in pilot.finish()["findings"]} == {
        ("GET /books", "still-open", "Tracked as SHELF-7"),
        ("GET /loans", "fixed", None),
    }
    assert prelude.run("watch").returncode == 0
    books, loans = sorted((each.defect for each in Memory(project).all), key=lambda defect: defect.where)
    assert (bool(books.hashes), books.first_run, loans.fixed_in) == (True, SWEEP, pilot.run)
    assert "no such page" in books.actual
