"""Gathers the user's files that a sandbox gets a copy of. Nothing is mounted, and no link leads out."""

import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from pathlib import Path

from prelude import storage
from prelude.errors import UsageError
from prelude.sandbox import File
from prelude.signin.saved import MAX_STATE_BYTES, State

MAX_FILES = 20_000
MAX_BYTES = 200 * 1024 * 1024
# What the sweep reads, as one file and in all.
MAX_SPEC_FILE_BYTES, MAX_SPEC_BYTES = 24 * 1024 * 1024, 48 * 1024 * 1024
MIN_TOKEN_CHARS = 16
SPEC_SUFFIXES = (".json", ".yaml", ".yml")

_REFERENCE = re.compile(rb"""\$ref["']?\s*:\s*(?:"([^"#\n]+)|'([^'#\n]+)|([^\s"'#,}]+))""")


def included(paths: Iterable[Path], into: str) -> dict[str, File]:
    """Files and folders by their own names. In a folder, links and hidden names like `.env` stay behind."""

    def named() -> Iterator[tuple[str, Path]]:
        for path in paths:
            for file in _walk(path) if path.is_dir() else [path]:
                yield f"{into}/{file.relative_to(path.parent)}".lstrip("/"), file

    return _load(named())


def spec(path: Path, project: Path, into: str = "spec") -> tuple[str, dict[str, File]]:
    """The spec's path inside, and its files: itself and those that it refers to, in their relative places.

    A spec may be a stranger's, so it can name only JSON and YAML files near it, in no hidden folder.
    """
    size = storage.measure(path, MAX_SPEC_FILE_BYTES)
    path = path.resolve()
    roots = project.resolve(), path.parent.parent
    found, queue = {path}, [path]
    while queue:
        current = queue.pop()
        # Without its NULs, UTF-16 reads like the rest.
        for match in _REFERENCE.finditer(storage.read(current, MAX_SPEC_FILE_BYTES).replace(b"\0", b"")):
            name = urllib.parse.unquote(b"".join(match.groups(b"")).replace(b"\\/", b"/"))
            if not name.lower().endswith(SPEC_SUFFIXES) or "://" in name or not name.isprintable():
                continue
            referred = (current.parent / name).resolve()
            if (
                not any(_is_visible(referred, root) for root in roots)
                or referred.suffix.lower() not in SPEC_SUFFIXES
            ):
                raise UsageError(
                    f"{current} refers to {referred}, which is hidden, "
                    "or outside both the project and the spec's "
                    "parent folder. Prelude will not copy it. Bundle the spec into one file."
                )
            if referred not in found and referred.is_file():
                if (size := size + storage.measure(referred, MAX_SPEC_FILE_BYTES)) > MAX_SPEC_BYTES:
                    raise UsageError(f"With {referred}, the spec is over {MAX_SPEC_BYTES >> 20} MB.")
                found.add(referred)
                queue.append(referred)
    top = Path(os.path.commonpath([each.parent for each in found]))
    return f"/workspace/{into}/{path.relative_to(top)}", _load(
        (f"{into}/{each.relative_to(top)}", each) for each in found
    )


def storage_state(path: Path) -> tuple[State, list[str]]:
    """A browser session as Playwright saves one, and the values in it that may be tokens."""
    state = storage.parse(storage.read(path, MAX_STATE_BYTES), State, f"The storage state {path}")
    values = [each.value for each in state.cookies] + [
        item.value for at in state.origins for item in at.items
    ]
    return state, [each for each in values if len(each) >= MIN_TOKEN_CHARS]


def _is_visible(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and not any(part[0] == "." for part in path.relative_to(root).parts)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != ".")
        files = (Path(parent, name) for name in sorted(names) if name[0] != "." and name.isprintable())
        yield from (file for file in files if file.is_file() and not file.is_symlink())


def _load(named: Iterable[tuple[str, Path]]) -> dict[str, File]:
    """All are measured before any is read."""
    paths: dict[str, Path] = {}
    size = 0
    for name, path in named:
        if name in paths:
            raise UsageError(f"Two included files would both be {name}. Include their parent folder instead.")
        paths[name] = path
        size += storage.measure(path, MAX_BYTES)
        if len(paths) > MAX_FILES or size > MAX_BYTES:
            raise UsageError(
                f"At {path}, the files to copy in pass {MAX_FILES:,} files or {MAX_BYTES >> 20} MB. "
                "Include less."
            )
    return {
        name: File(storage.read(path, MAX_BYTES), executable=os.access(path, os.X_OK))
        for name, path in paths.items()
    }
