"""`prelude kb`, as a person types it."""

import os
import pty
import subprocess
import sys

import pytest

from prelude.knowledge import edits, layout
from tests.command import COMMAND, Prelude
from tests.knowledge.team import TOOL

pytestmark = pytest.mark.slow

OFFER = [sys.executable, "-c", "from prelude.cli.kb import offer_resolution; offer_resolution()"]


@pytest.fixture
def command(tmp_path):
    return lambda home: Prelude(home.path, tmp_path / "project")


def at_a_terminal(prelude, argv, typed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    done = subprocess.run(
        argv, cwd=prelude.root, env=prelude.env, stdin=terminal, stderr=terminal, stdout=terminal
    )
    os.write(terminal, b"THE END")
    shown = b""
    while not shown.endswith(b"THE END"):
        shown += os.read(keyboard, 65536)
    os.close(keyboard)
    os.close(terminal)
    return done.returncode, shown.decode()


def test_reading_an_empty_knowledge_base_makes_nothing(command, alone):
    assert command(alone).run("kb", "list").stdout == "Nothing has been learned yet.\n"
    assert command(alone).json("kb", "status")["state"] == "local"
    assert "Shipped with Prelude" in command(alone).run("kb", "show", "spring").stdout
    assert not alone.folder.exists()


def test_a_person_lists_shows_retires_and_syncs(command, ann, remote):
    prelude, lesson_id = command(ann), ann.add("Clear\x1b[2Jscreen")
    ann.write(lambda library: edits.put_tool(library, "cli", "probe", TOOL, new=True))
    for name in (lesson_id, "cli/probe"):
        assert prelude.run("kb", "retire", name, "--reason", "It misleads.").returncode == 0
    listed = prelude.run("kb", "list", "cli").stdout
    assert [line.split()[:2] for line in listed.splitlines()] == [
        [lesson_id, "retired"],
        ["cli/probe", "deprecated"],
    ]
    shown = prelude.run("kb", "show", lesson_id).stdout
    assert "Retired: It misleads." in shown and "\x1b" not in listed + shown
    assert prelude.json("kb", "status")["state"] == "pending"
    assert prelude.json("kb", "sync")["state"] == "synced"
    assert "It misleads." in remote.read(layout.lesson_path("cli", lesson_id))


def test_mistakes_and_an_absent_remote_are_explained(command, alone):
    prelude = command(alone)
    for arguments, words in [
        (("show", "../../config.json"), "There is no lesson, tool or Skill"),
        (("retire", "les-00", "--reason", "Old."), "There is no lesson les-00"),
        (("retire", alone.add(), "--reason", "password=hunter22"), "holds a secret"),
    ]:
        done = prelude.run("kb", *arguments)
        assert done.returncode == 2 and words in done.stderr
    done = prelude.run("kb", "sync", env={"PATH": str(prelude.root)})
    assert done.returncode == 3 and "needs git" in done.stderr
    alone.configure(remote="nowhere.git")
    done = prelude.run("kb", "sync")
    assert done.returncode == 3 and done.stdout.startswith("pending") and "nowhere.git" in done.stdout


@pytest.mark.parametrize(
    ("typed", "code", "left"),
    [
        ("local", 0, {"Bob's way."}),
        ("remote", 0, {"Ann's way."}),
        ("both", 0, {"Ann's way.", "Bob's way."}),
        ("abort", 1, {"Bob's way."}),
    ],
)
def test_sync_offers_each_choice_at_a_terminal(command, disputed, ann, bob, typed, code, left):
    status, shown = at_a_terminal(command(bob), [*COMMAND, "kb", "sync"], f"{typed}\n")
    assert "Keep local, take remote, keep both, abort?" in shown and "+guidance: Ann's way." in shown
    assert status == code and {each.guidance for each in bob.lessons.values()} == left
    ann.pull()
    assert {each.guidance for each in ann.lessons.values()} == ({"Ann's way."} if code else left)


def test_without_a_terminal_a_conflict_is_shown_and_keep_settles_it(command, disputed, bob):
    done = command(bob).run("kb", "sync")
    assert done.returncode == 1 and disputed in done.stdout
    assert command(bob).json("kb", "sync", "--keep", "remote")["state"] == "synced"


def test_the_next_start_offers_a_conflict_once(command, disputed, bob):
    bob.sync()
    assert "Keep local" in at_a_terminal(command(bob), OFFER, "remote\n")[1]
    assert bob.lessons[disputed].guidance == "Ann's way."
    assert at_a_terminal(command(bob), OFFER, "") == (0, "THE END")
