"""Defects as a pytest file that fails while they exist. No I/O.

The file holds no script. Everything from a run enters it as a Python literal.
"""

from collections.abc import Mapping, Sequence

HEAD = '''\
"""Defects that Prelude proved. Each test fails while its defect exists, and errs when that cannot be told.

It runs `prelude replay`, so it needs the `prelude` command, Docker, and the project's .prelude/findings/.
PRELUDE_TEST_TARGET names another address, PRELUDE_TEST_SCOPE a scope file, and PRELUDE_COMMAND the command.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

'''
TEST = """
FOLDERS = [*Path(__file__).resolve().parents, Path.cwd()]
ROOT = next((each for each in FOLDERS if (each / ".prelude/project.json").exists()), Path.cwd())


@pytest.fixture(params=DEFECTS)
def replay(request):
    path = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    prelude = shutil.which(os.environ.get("PRELUDE_COMMAND") or "prelude", path=path)
    if not prelude:
        pytest.fail("Could not tell: the `prelude` command was not found.", pytrace=False)
    command = [os.path.abspath(prelude), "replay", *DEFECTS[request.param], "--json"]
    for option in ("target", "scope"):
        if value := os.environ.get(f"PRELUDE_TEST_{option.upper()}"):
            command.append(f"--{option}={os.path.abspath(value) if os.path.isfile(value) else value}")
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True)
    said = done.stderr.decode(errors="replace")
    # A crash exits 1 too, so only the verdict is believed.
    verdict = json.loads(done.stdout)["verdict"] if done.stdout.startswith(b"{") else None
    if verdict not in ("reproduced", "flaky", "not-reproduced"):
        pytest.fail(f"Could not tell.\\n{said}", pytrace=False)
    return verdict, said


def test_the_defect_is_gone(replay):
    verdict, said = replay
    if verdict != "not-reproduced":
        pytest.fail(f"Still there.\\n{said}", pytrace=False)
"""


def render(defects: Mapping[str, Sequence[str]]) -> str:
    """`defects` has the arguments of each one's replay, by its test's name."""
    lines = "".join(f"    {name!r}: {list(arguments)!r},\n" for name, arguments in defects.items())
    return f"{HEAD}DEFECTS = {{\n{lines}}}{TEST}"
