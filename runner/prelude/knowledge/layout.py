"""Where things are in the repository, and which of a commit's files Prelude will touch. No I/O."""

import functools
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from prelude.errors import InfrastructureError
from prelude.sandbox import is_plain_path
from prelude.text import one_line

METHOD = "test-pilot"
NAME_PATTERN = r"[a-z0-9]+(?:-[a-z0-9]+)*"
MAX_NAME = 64
MAX_FILE_BYTES = 1024 * 1024
# Together they fit the sandbox's /skills.
MAX_FILES = 30_000
MAX_BYTES = 64 * 1024 * 1024

# Beside a tool, and apart from its README, so that they can also stand beside a shipped one.
FAILURES, DEPRECATED = "FAILURES.md", "DEPRECATED"
DECLARATION = "tool.json"

Changes = Mapping[str, bytes | None]
"""New content by path. None takes the file away."""


class Entry(NamedTuple):
    mode: str
    blob: str
    size: int


Tree = dict[str, Entry]


@functools.lru_cache(maxsize=256)
def is_name(name: str) -> bool:
    """The Agent Skills rule for a Skill's name, which tools follow too."""
    return len(name) <= MAX_NAME and bool(re.fullmatch(NAME_PATTERN, name)) and is_plain_path(name)


def lesson_path(category: str, lesson: str) -> str:
    return f"skills/{category}/lessons/{lesson}.json"


def tool_folder(category: str, tool: str) -> str:
    return f"skills/{category}/scripts/{tool}"


def category_of(path: str) -> str | None:
    match path.split("/"):
        case ["skills", name, _, *_] if name != METHOD and is_name(name):
            return name
    return None


def is_lesson(path: str) -> bool:
    return bool(category_of(path) and re.fullmatch(r"skills/[^/]+/lessons/[^/]+\.json", path))


def folder_of(path: str) -> str | None:
    """The tool's folder that a file is in."""
    match path.split("/"):
        case ["skills", category, "scripts", tool, _, *_]:
            return tool_folder(category, tool)
    return None


def is_declaration(path: str) -> bool:
    """Also one that is misspelt in its letter case, which has to be named and not passed over."""
    return bool(re.fullmatch(r"skills/[^/]+/scripts/[^/]+/tool\.json", path, re.I))


def steers_sweep(path: str) -> bool:
    return is_declaration(path) or path == f"{folder_of(path)}/{DEPRECATED}"


def is_generated(path: str) -> bool:
    return path.endswith("/SKILL.md") and path == f"skills/{category_of(path)}/SKILL.md"


def admit(tree: Tree) -> tuple[Tree, list[str]]:
    """The entries that are safe to read and to write to disk, and a warning for each of the rest."""
    admitted: Tree = {}
    warnings = []
    # By the name that a disk which ignores case would see.
    taken: dict[str, str] = {}
    # Lower case first, so that `skills/Web` cannot take the place of `skills/web`.
    for path in sorted(tree, key=str.swapcase):
        entry = tree[path]
        if not (fault := _fault(path, entry) or _clash(path, taken)):
            admitted[path] = entry
        elif not re.match(r"\.(?!\.?/|git/)", path, re.I):
            # A team's own `.gitignore` or `.github/` is left alone, and is no cause for a warning.
            warnings.append(f"Skipped {one_line(path)}: {fault}.")
    if len(tree) > MAX_FILES or sum(entry.size for entry in admitted.values()) > MAX_BYTES:
        raise InfrastructureError(
            f"A knowledge base holds at most {MAX_FILES:,} files and {MAX_BYTES >> 20} MB, "
            "and this commit has more."
        )
    return admitted, warnings


def _fault(path: str, entry: Entry) -> str | None:
    if not is_plain_path(path):
        return "its name is hidden, leads out of its folder, or is not plain text"
    if entry.mode not in ("100644", "100755"):
        return "it is a link or a submodule"
    if entry.size > MAX_FILE_BYTES:
        return f"it is over {MAX_FILE_BYTES >> 20} MB"
    return None


def _clash(path: str, taken: dict[str, str]) -> str | None:
    name, kind, claims = path, "file", {}
    while name:
        key, spelling = unicodedata.normalize("NFC", name).casefold(), f"{kind} {name}"
        if key in taken:
            if taken[key] != spelling:
                return "another file or folder has the same name"
            break
        claims[key] = spelling
        name, kind = name.rpartition("/")[0], "folder"
    taken |= claims
    return None
