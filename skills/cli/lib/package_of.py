"""Prints, as JSON, the commands and Python modules of the pip or apt package that a command belongs to.

The host runs it in a sandbox, to learn what a control run has to withhold. Standard library only.
"""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

MODULE = re.compile(r"/(?:site|dist)-packages/([A-Za-z_]\w*)(?:/.*)?\.(?:py|(?:[\w-]+\.)?so)$")


def of_pip(program: Path) -> set[Path]:
    folders = [str(each) for each in program.parent.parent.glob("lib/python3*/*-packages")]
    for distribution in importlib.metadata.distributions(path=folders):
        listed = distribution.files or []
        if any(each.name == program.name for each in listed):
            files = {Path(str(each.locate())).resolve() for each in listed}
            if program in files:
                return files
    return set()


def of_apt(program: Path) -> set[Path]:
    """Debian splits one program's source into packages, such as csvkit and python3-csvkit."""
    # A package may know /usr/bin/x as /bin/x.
    found = _dpkg("--search", str(program), str(program).removeprefix("/usr"))
    owners = {line.partition(":")[0] for line in found}
    columns = "${Package} ${source:Package} ${Essential}/${Priority}\n"
    packages = [line.split() for line in _dpkg("--show", "--showformat", columns)]
    sources = {source for name, source, _ in packages if name in owners}
    related = {name: rank for name, source, rank in packages if source in sources}
    # Any script needs these, and one that cannot run is no control.
    if not related or any(rank.startswith("yes") or rank.endswith("required") for rank in related.values()):
        return set()
    return {Path(line).resolve() for line in _dpkg("--listfiles", *related) if line.startswith("/")}


def _dpkg(*arguments: str) -> list[str]:
    if not shutil.which("dpkg-query"):
        return []
    done = subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True, errors="replace")
    return done.stdout.splitlines()


def describe(command: str) -> dict[str, list[str]]:
    program = Path(shutil.which(command) or command).resolve()
    files = of_pip(program) or of_apt(program)
    on_path = (each for folder in os.get_exec_path() for each in Path(folder).glob("*"))
    return {
        "commands": sorted({each.name for each in on_path if each.resolve() in files}),
        "modules": sorted({found[1] for each in files if (found := MODULE.search(str(each)))}),
    }


if __name__ == "__main__":
    print(json.dumps(describe(sys.argv[1])))
