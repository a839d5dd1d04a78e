"""The one writer of repro scripts. A rerun has no /skills, so the modules that one imports go with it."""

import hashlib
import re
import shutil
import sys
from modulefinder import ModuleFinder
from pathlib import Path

from toolkit import recorded

_SKILLS = Path(__file__).resolve().parents[3]
_HEAD = '''#!/usr/bin/env python3
"""Prints its signature and exits 1 while PRELUDE_TARGET has this defect. It needs the modules beside it."""

'''
_ELSEWHERE = """import os

os.environ["PRELUDE_TARGET"] = {!r}  # another target of the scope

"""


def write(folder: Path, where: str, signature: str, source: str) -> tuple[Path, list[str]]:
    """The script, which has the same name for one defect in every run, and the files that it needs."""
    digest = hashlib.sha256(ascii((where, signature)).encode()).hexdigest()[:6]
    name = "-".join(re.findall(r"[a-z0-9]+", f"{where} {signature}".lower()))[:60].strip("-")
    path = folder / f"{name or 'defect'}-{digest}.py"
    folder.mkdir(exist_ok=True)
    elsewhere = _ELSEWHERE.format(origin) if (origin := recorded.other_origin()) else ""
    path.write_text(_HEAD + elsewhere + source.strip() + "\n", encoding="utf-8")
    path.chmod(0o755)
    return path, freeze_imports(path)


def freeze_imports(script: Path) -> list[str]:
    """Copy the Skills' modules that a script imports, at any depth, and a package's JavaScript with it."""
    roots = [root for root in (Path(each).resolve() for each in sys.path) if root.is_relative_to(_SKILLS)]
    finder = ModuleFinder(list(map(str, roots)))
    finder.run_script(str(script))
    del finder.modules["__main__"]
    found = [Path(file) for module in finder.modules.values() if (file := vars(module)["__file__"])]
    found += [each for file in found if file.stem == "__init__" for each in file.parent.glob("*.js")]
    copies = []
    for file in found:
        copy = script.parent / file.relative_to(next(filter(file.is_relative_to, roots)))
        # A script may be running from an earlier copy.
        if not copy.exists() or copy.read_bytes() != file.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        copies.append(str(copy))
    return sorted(copies)


def main() -> None:
    """The `freeze` command, for a script that a pilot wrote."""
    try:
        [script] = sys.argv[1:]
        print(*freeze_imports(Path(script)), sep="\n")
    except (ValueError, OSError, SyntaxError) as error:
        sys.exit(f"Give freeze the path of one Python script ({error}).")
