"""Prelude as a user installs it: outside the checkout, in a new environment, and not as root."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOBODY = 65534
# Root's own Python may lie where nobody else can read.
PYTHON = "/usr/bin/python3" if os.getuid() == 0 else sys.executable


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture
def place():
    """Unlike pytest's folders, one that another user can enter."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def wheel(place):
    pip("wheel", "--no-deps", "--wheel-dir", place, ROOT)
    return next(place.glob("*.whl"))


def git_url(place):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.verify)])
def test_the_installed_command_runs_the_demo_for_a_plain_user_in_awkward_paths(source, place, image):
    image("tools"), image("range")
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", place / "env"], check=True)
    pip("--python", place / "env", "install", "--constraint", ROOT / "requirements.txt", source(place))

    project, user = place / "我的 项目", {}
    project.mkdir()
    if os.getuid() == 0:
        os.chown(project, NOBODY, NOBODY)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": ["docker"]}
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"HOME": str(project), "PRELUDE_HOME": str(project / ("a long home " * 12).strip())}

    def run(*arguments):
        command = [place / "env/bin/prelude", *arguments]
        return subprocess.run(
            command, cwd=project, env=env, stdin=subprocess.DEVNULL, capture_output=True, **user
        )

    try:
        done = run("demo", "--defects", "short-export", "--reruns", "1", "--json")
    finally:
        run("daemon", "stop")
    assert done.returncode == 1, done.stderr.decode()
    report = json.loads(done.stdout)
    assert "reproduced" in {finding["verdict"] for finding in report["findings"]}
    assert (project / report["files"]["html"]).stat().st_uid != 0
