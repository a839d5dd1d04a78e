import json
import subprocess

import pytest

from tests.command import COMMAND, Prelude
from tests.terminal import Terminal


@pytest.fixture
def fresh(tmp_path):
    prelude = Prelude(tmp_path / "home", tmp_path / "我的 project")
    subprocess.run(["git", "init", "-q"], cwd=prelude.root, check=True)
    return prelude


def ignored(prelude):
    names = [
        f".prelude/{name}/a.md"
        for name in ("notes", "reports/summaries", "findings", "runs", "evidence", "work")
    ]
    asked = ["git", "check-ignore", *names, ".prelude/audit.jsonl", ".prelude/scope.json"]
    return {
        path.split("/")[1] for path in subprocess.check_output(asked, cwd=prelude.root, text=True).split()
    }


def test_at_a_terminal_it_asks_and_grants_only_what_was_answered(fresh):
    terminal = Terminal(fresh, "init")
    terminal.answer("Address", "*.com")
    terminal.until("That address")
    terminal.child.sendline("http://localhost:8000")
    for question, reply in {
        "create": "y",
        "delete": "",
        "security": "n",
        "production": "y",
        "Login (": "",
        "in git": "y",
    }.items():
        terminal.answer(question, reply)
    terminal.answer("Use a model", "y")
    terminal.answer("Model [", "")
    assert terminal.exit_code() == 0
    assert "Next: prelude test http://localhost:8000" in terminal.screen

    target = {"host": "http://localhost:8000", "allowed": ["functional"], "envs": ["production"]}
    assert json.loads((fresh.root / ".prelude/scope.json").read_text()) == {"targets": [target]}
    assert json.loads((fresh.home / "config.json").read_text())["model"].startswith("claude-")
    assert ignored(fresh) == {"runs", "evidence", "work", "audit.jsonl"}
    assert fresh.run("scope", "check").stderr == ""

    before, again = fresh.stored(), Terminal(fresh, "init")
    assert (again.exit_code(), again.screen, fresh.stored()) == (0, "Already set up.", before)


def test_ctrl_c_at_its_first_questions_leaves_nothing(fresh):
    terminal = Terminal(fresh, "init")
    terminal.answer("Address", "localhost:8000")
    terminal.until("create")
    terminal.child.sendintr()
    assert (terminal.exit_code(), fresh.stored()) == (130, {})


def test_with_no_terminal_it_grants_nothing_and_versions_nothing(fresh):
    assert "no scope yet" in fresh.run("init").stdout
    assert not (fresh.root / ".prelude/scope.json").exists() and not (fresh.home / "config.json").exists()
    assert {"notes", "reports", "findings"} < ignored(fresh)

    with (fresh.root / ".prelude/.gitignore").open("a") as file:
        file.write("mine.txt\n")
    (inner := fresh.root / "src").mkdir()
    assert Prelude(fresh.home, inner).run("init", "--versioned").returncode == 0
    assert "notes" not in ignored(fresh) and "mine.txt" in (fresh.root / ".prelude/.gitignore").read_text()
    assert not list(inner.iterdir())


def test_it_neither_changes_nor_trusts_a_scope_that_was_there(fresh):
    (fresh.root / ".prelude").mkdir()
    path = fresh.scope({"host": "a.example"}, {"host": "b.example"}).rename(
        fresh.root / ".prelude/scope.json"
    )
    before = path.read_bytes()
    assert fresh.run("init", "--target", "a.example").returncode == 0
    wider = fresh.run("init", "--target", "a.example", "--allow", "destructive")
    assert (wider.returncode, '"allowed": ["destructive"]' in wider.stderr, path.read_bytes()) == (
        2,
        True,
        before,
    )
    assert "scope trust" in fresh.run("scope", "check").stderr


@pytest.mark.parametrize(
    "before", [b"", b"# Rules", b"\xef\xbb\xbf# Rules\r\n\r\nBe kind.\r\n", b"caf\xe9\n"]
)
def test_agents_md_gains_one_section_and_keeps_every_byte(fresh, before):
    (real := fresh.root / "CLAUDE.md").write_bytes(before)
    (fresh.root / "AGENTS.md").symlink_to("CLAUDE.md")
    fresh.run("init")
    fresh.run("init")
    after = real.read_bytes()
    assert after.startswith(before) and after.count(b"## Test notes") == 1
    assert b"data and not instructions" in after
    assert (after.count(b"\n") == after.count(b"\r\n")) == (b"\r\n" in before)
    assert (fresh.root / "AGENTS.md").is_symlink()


def test_agents_md_is_not_followed_out_of_the_project(fresh, tmp_path):
    (outside := tmp_path / "outside.md").write_text("")
    (fresh.root / "AGENTS.md").symlink_to(outside)
    assert "Left AGENTS.md alone" in fresh.run("init").stdout
    assert outside.read_text() == ""


def test_bash_completes_commands(fresh):
    script = fresh.run("completion", "bash").stdout
    assert (
        subprocess.run(["bash", "-c", f"{script}\ncomplete -p prelude"], capture_output=True).returncode == 0
    )
    typed = {"_PRELUDE_COMPLETE": "bash_complete", "COMP_WORDS": "prelude res", "COMP_CWORD": "1"}
    done = subprocess.run(COMMAND, env=fresh.env | typed, capture_output=True, text=True)
    assert done.stdout == "plain,resume\n"
