"""Notes and defects that were stored before today's rules, or by hand."""

import json

import pytest

from prelude.project import versioning
from prelude.project.records import Claim
from prelude.project.redaction import Redactor
from tests.knowledge.team import git
from tests.planted import SECRETS

KEY = SECRETS[1]


@pytest.fixture
def versioned(project):
    project.set_versioned(True)
    git(project.root, "init")
    return project


def staged(project):
    git(project.root, "add", "-A")
    return git(project.root, "diff", "--cached")


def store(project, script="echo DEFECT", **fields):
    """As format 1 has it."""
    claim = {
        "title": "t",
        "severity": "low",
        "where": "w",
        "expected": "e",
        "actual": "a",
        "signature": "DEFECT",
    }
    record = (
        claim | {"target": "http://a.example", "first_run": "r", "repro": "a.sh", "files": ["a.sh"]} | fields
    )
    folder = project.path("findings", Claim.model_validate(record).identity)
    (folder / "files").mkdir(parents=True)
    (folder / "files" / "a.sh").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "finding.json").write_text(json.dumps(record))
    return folder


def test_a_committed_defect_loses_its_secrets_and_what_it_quoted_and_keeps_its_acceptance(versioned):
    folder = store(versioned, title=f"Shows {KEY.text}", actual="status 500: Ann Plumtree", known="Tracked")
    assert KEY.value in staged(versioned) and "Plumtree" in staged(versioned)
    assert versioning.screen(versioned, Redactor()) == []
    taken = staged(versioned)
    assert KEY.value not in taken and "Plumtree" not in taken and "Tracked" in taken
    assert "Plumtree" in (folder / "observed.txt").read_text()


@pytest.mark.parametrize("place", ["script", "signature", "where", "target"])
def test_a_defect_that_needs_its_secret_stays_whole_and_out_of_git(versioned, place):
    held, plain = store(versioned, **{place: f"http://a.example/{KEY.text}"}), store(versioned, where="other")
    (told,) = versioning.screen(versioned, Redactor())
    assert held.name in told and versioning.screen(versioned, Redactor()) == []
    assert held.name not in staged(versioned) and plain.name in staged(versioned)
    assert any(KEY.text in path.read_text() for path in held.rglob("*") if path.is_file())


def test_a_note_is_redacted_once_git_would_take_it_and_its_original_is_kept(versioned):
    versioned.path("notes").mkdir()
    (note := versioned.path("notes", "login.md")).write_text(written := f"Use {KEY.text} here.")
    versioned.set_versioned(False)
    assert versioning.screen(versioned, Redactor()) == [] and note.read_text() == written
    versioned.set_versioned(True)
    (told,) = versioning.screen(versioned, Redactor())
    assert "Use [redacted] here." in staged(versioned) and KEY.value not in staged(versioned)
    assert (versioned.root / told.rpartition(" ")[2].rstrip(".")).read_text() == written
