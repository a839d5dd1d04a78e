"""The sweep against a program with a traceback, a signal and a hang, and against its clean twin."""

import shlex
import sys
import tempfile
from pathlib import Path

from toolkit import twins

HERE = Path(__file__).parent
PLANTED = {
    ("practice mean", "ZeroDivisionError in practice.py, mean"),
    ("practice mean", "SIGSEGV in practice mean"),
    ("practice mean", "Hangs with an empty input"),
}


def main() -> int:
    # The workspace, since a sandbox may not run what is in its temporary folder.
    with tempfile.TemporaryDirectory(dir=".") as folder:
        defective, clean = (_launcher(Path(folder).resolve() / twin) for twin in ("defective", "clean"))
        return twins.selfcheck(defective, clean, PLANTED, {}, seconds=120)


def _launcher(folder: Path) -> str:
    folder.mkdir()
    command = shlex.join([sys.executable, "-IS", str(HERE / "practice.py"), folder.name])
    launcher = folder / "practice"
    launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)
    return shlex.quote(str(launcher))
