import json
import subprocess
import tracemalloc

import pytest

from prelude.errors import UsageError
from prelude.job import files
from prelude.project import audit, evidence, scopes
from prelude.project.folder import Project
from prelude.project.records import Finding
from prelude.project.redaction import Redactor
from prelude.project.runs import RunFolder
from prelude.run.notes import Notes

SHARED = {
    "reports/summaries/r.md",
    "notes/a.md",
    "notes/sweep/b.md",
    "findings/f/finding.json",
    "findings/f/files/a.py",
}
KEPT_HERE = {
    *("work/a", "evidence/a", "runs/a", "audit.jsonl", "notes/shot.png", "notes/sweep/body.json"),
    *("reports/r.md", "reports/r.html", "reports/r.json", "reports/r/f-001/a.py", "findings/f/observed.txt"),
}


def taken_by_git(project):
    for name in SHARED | KEPT_HERE:
        project.path(name).parent.mkdir(parents=True, exist_ok=True)
        project.path(name).touch()
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    listed = subprocess.check_output(listing, cwd=project.path(), text=True).split()
    return set(listed) - {".gitignore", "project.json"}


def test_traffic_and_evidence_are_never_versioned(project):
    project.set_versioned(True)
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    assert taken_by_git(project) == SHARED


def test_a_project_that_was_versioned_with_its_reports_is_closed_on_its_next_use(project):
    project.path(".gitignore").write_bytes(
        b"\xef\xbb\xbfmine.txt\r\nwork/\r\nevidence/\r\nruns/\r\naudit.jsonl\r\n"
    )
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    assert {"reports/r.html", "notes/shot.png"} < taken_by_git(project)
    closed = [project.path(name) for name in ("evidence", "runs", "reports", "work", "audit.jsonl")]
    for path in closed:
        path.chmod(0o755)
    project.create()
    assert taken_by_git(project) == SHARED and project.path(".gitignore").read_text().startswith("mine.txt\n")
    assert [path.stat().st_mode & 0o077 for path in closed] == [0] * len(closed)
    project.set_versioned(False)
    assert taken_by_git(project) == set()


@pytest.mark.parametrize("name", ["project.json", ".gitignore", "audit.jsonl", "notes/a.md", "spec.json"])
def test_a_huge_file_is_refused_without_being_read_whole(project, name):
    def use():
        project.create()
        audit.append(project, "r", "event")
        Notes(project, Redactor())
        files.spec(project.path("spec.json"), project.root)

    project.path("notes").mkdir()
    project.path("spec.json").write_text("{}")
    use()
    with project.path(name).open("ab") as file:
        file.truncate(5 << 30)
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=rf"{name}.* over \d+ MB"):
            use()
        assert tracemalloc.get_traced_memory()[1] < (100 << 20 if name == "audit.jsonl" else 1 << 20)
    finally:
        tracemalloc.stop()


def test_a_project_is_found_from_inside_it_but_not_from_another_repository(project, tmp_path):
    inner = project.root / "src" / "deep"
    inner.mkdir(parents=True)
    assert Project.find(inner, tmp_path / "home") == project
    (project.root / "src" / ".git").mkdir()
    assert Project.find(inner, tmp_path / "home") == Project(inner)


def test_preludes_own_home_is_not_taken_for_a_project(project):
    inner = project.root / "work"
    inner.mkdir()
    assert Project.find(inner, project.root / ".prelude") == Project(inner)


def test_a_link_planted_in_the_folder_is_not_followed(project, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    project.path("evidence").rmdir()
    project.path("evidence").symlink_to(elsewhere)
    with pytest.raises(UsageError, match="follows no link"):
        evidence.keep(project, b"data")
    assert not list(elsewhere.iterdir())


def test_changed_evidence_is_refused(project):
    digest = evidence.keep(project, b"echo 1")
    assert evidence.fetch(project, digest) == b"echo 1"
    project.path("evidence", digest).write_bytes(b"echo 2")
    with pytest.raises(UsageError, match="changed"):
        evidence.fetch(project, digest)


def test_a_file_from_a_newer_prelude_is_refused_and_left_alone(project):
    project.path("project.json").write_text(newer := json.dumps({"version": 2, "identity": "x"}))
    with pytest.raises(UsageError, match="newer Prelude"):
        project.create()
    assert project.path("project.json").read_text() == newer


def test_trust_is_for_one_content_in_one_project(project, tmp_path):
    def write(host):
        project.scope_path.write_text(json.dumps({"targets": [{"host": host}]}))
        return scopes.read_scope(project.scope_path)

    home = tmp_path / "home"
    scopes.trust(home, project, first := write("a.example"))
    assert scopes.is_trusted(home, project, first)
    assert not scopes.is_trusted(home, Project(tmp_path / "clone"), first)
    assert not scopes.is_trusted(home, project, write("b.example"))


def test_a_finding_torn_by_a_crash_costs_no_other(project):
    folder = RunFolder(project, "r")
    claim = {
        "title": "t",
        "severity": "low",
        "where": "w",
        "expected": "e",
        "actual": "a",
        "fingerprint": "f",
    }
    with folder.claim():
        assert folder.is_live
        folder.save_finding(Finding(id="f-001", **claim))
        folder.save_finding(Finding(id="f-001", verdict="flaky", **claim))
    with project.path("runs", "r", "findings.jsonl").open("ab") as log:
        log.write(b'{"id": "f-0')
    assert [(each.id, each.verdict) for each in folder.load_findings()] == [("f-001", "flaky")]
    folder.drop_torn_lines()
    folder.save_finding(Finding(id="f-002", **claim))
    assert [each.id for each in folder.load_findings()] == ["f-001", "f-002"]
    assert not folder.is_live
