"""The only way from a Compose file to the host's disk: regular files beneath the file's own folder."""

import itertools
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from prelude import storage
from prelude.errors import UsageError
from prelude.sandbox import File
from prelude.text import one_line

MAX_DOCUMENT_BYTES = 1024 * 1024
MAX_COPIED_FILES, MAX_COPIED_BYTES = 100_000, 500 * 1024 * 1024
# A checkout's token is in the first, and evidence in the second. Neither came with the clone.
PRIVATE = (".git", ".prelude")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self._files = self._bytes = 0

    def find(self, name: str) -> Path:
        """Where an absolute name leads, through any links. It need not exist."""
        if not (name.isprintable() and len(name) < 4096):
            raise UsageError(f"{one_line(name)} is not a path.")
        path = Path(os.path.realpath(name) if os.path.isabs(name) else name)
        # After a loop of links, `realpath` resolves no more of them.
        if not path.is_relative_to(self.root) or os.path.realpath(path) != str(path):
            raise UsageError(
                f"{one_line(name)} leads outside {self.root}. Prelude reads only what is beneath the "
                "Compose file's folder."
            )
        if any(part.lower() in PRIVATE for part in path.relative_to(self.root).parts):
            raise UsageError(f"{one_line(name)} is in {' or '.join(PRIVATE)}, which no service is given.")
        return path

    def read(self, name: str) -> bytes:
        return storage.read(self.find(name), MAX_DOCUMENT_BYTES)

    def copy(self, path: Path, without: Collection[Path] = ()) -> dict[str, File | None]:
        """What `find` gave, and all in it, by names such as "" and "/a/b". A folder has None."""
        if not os.path.lexists(path):
            return {"": None}
        files: dict[str, File | None] = {}
        for each in itertools.chain([path], _walk(path, without)):
            self._files += 1
            self._bytes += (
                0 if (is_folder := os.path.isdir(each)) else storage.measure(each, MAX_COPIED_BYTES)
            )
            if self._files > MAX_COPIED_FILES or self._bytes > MAX_COPIED_BYTES:
                raise UsageError(
                    f"At {one_line(str(each))}, the files to copy in pass {MAX_COPIED_FILES:,} files or "
                    f"{MAX_COPIED_BYTES >> 20} MB. Mount less, or cover a large folder with a volume."
                )
            name, executable = str(each).removeprefix(str(path)), os.access(each, os.X_OK)
            files[name] = None if is_folder else File(storage.read(each, MAX_COPIED_BYTES), executable)
        return files


def _walk(top: Path, without: Collection[Path]) -> Iterator[Path]:
    """Links and special files stay behind, and so does a Python environment, which is of no use without."""
    folders = [top] if os.path.isdir(top) else []
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise UsageError(f"Cannot read {one_line(str(folder))}: {error.strerror}.") from error
        for entry in entries:
            if (path := Path(entry.path)) in without or entry.name.lower() in PRIVATE:
                continue
            if entry.is_file(follow_symlinks=False):
                yield path
            elif entry.is_dir(follow_symlinks=False) and not os.path.lexists(path / "pyvenv.cfg"):
                folders.append(path)
                yield path
