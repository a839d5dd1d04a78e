"""Keeps what a pilot changed in its workspace on disk, so that a resumed run gets it back.

Only regular files are kept, by their hash. No name from the sandbox becomes a path on the host.
"""

import asyncio
import contextlib
import hashlib
from pathlib import Path

from pydantic import BaseModel

from prelude import storage
from prelude.channel import FrameKind
from prelude.project.records import Digest
from prelude.project.redaction import Redactor
from prelude.project.runs import RunFolder
from prelude.sandbox import File, FileError, Sandbox

MAX_FILES = 5000
MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_BYTES = 256 * 1024 * 1024
MAX_LISTING_BYTES = 8 * 1024 * 1024
LIST = ["find", ".", "-type", "f", "-size", f"-{MAX_FILE_BYTES}c", "-printf", r"%m %s %T@ %P\0"]


class Kept(BaseModel):
    sha256: Digest
    size: int
    executable: bool


class Manifest(BaseModel):
    version: int = 1
    files: dict[str, Kept] = {}


class Snapshots:
    def __init__(self, folder: RunFolder, redactor: Redactor) -> None:
        self._folder, self._redactor = folder, redactor
        self._manifest = Manifest()
        self._seen: dict[str, str] = {}
        self._turn = asyncio.Lock()

    async def restore(self, sandbox: Sandbox) -> None:
        """Put back what was kept. Whatever else the workspace holds now needs no keeping."""
        if (path := self._path("manifest.json")).exists():
            self._manifest = storage.load(path, Manifest)
            files = {
                name: File(storage.read(self._path(kept.sha256)), kept.executable)
                for name, kept in self._manifest.files.items()
            }
            await sandbox.put(files)
        self._seen = await _list(sandbox)

    async def take(self, sandbox: Sandbox) -> None:
        async with self._turn:
            now, before = await _list(sandbox), self._manifest.files
            files = {name: kept for name, kept in before.items() if name in now}
            room = MAX_BYTES - sum(kept.size for kept in files.values())
            for name, stamp in now.items():
                if stamp != self._seen.get(name) and (name in files or len(files) < MAX_FILES):
                    with contextlib.suppress(FileError):
                        content = await sandbox.get(name, min(max(room, 0), MAX_FILE_BYTES))
                        files[name] = self._keep(content, executable=stamp.startswith("7"))
                        room -= len(content)
            self._seen = now
            if files != before:
                self._manifest = Manifest(files=files)
                storage.save(self._path("manifest.json"), self._manifest, storage.OWNER_ONLY)
                for unused in _hashes(before) - _hashes(files):
                    self._path(unused).unlink(missing_ok=True)

    def _keep(self, content: bytes, *, executable: bool) -> Kept:
        # Only secrets known by value: blanking by shape would break scripts.
        text = self._redactor.known(content.decode(errors="surrogateescape"))
        content = text.encode(errors="surrogateescape")
        digest = hashlib.sha256(content).hexdigest()
        storage.write_atomically(self._path(digest), content, storage.OWNER_ONLY)
        return Kept(sha256=digest, size=len(content), executable=executable)

    def _path(self, name: str) -> Path:
        return self._folder.project.path("runs", self._folder.id, "workspace", name)


def _hashes(files: dict[str, Kept]) -> set[str]:
    return {kept.sha256 for kept in files.values()}


async def _list(sandbox: Sandbox) -> dict[str, str]:
    """Each file's mode, size and time, by name."""
    listing = bytearray()

    async def add(kind: FrameKind, data: bytes) -> None:
        listing.extend(data if kind is FrameKind.DATA else b"")

    await sandbox.run(LIST, add, timeout=60, max_output=MAX_LISTING_BYTES)
    rows = (row.split(" ", 3) for row in listing.decode(errors="replace").split("\0")[:-1])
    return {row[3]: " ".join(row[:3]) for row in rows if len(row) == 4}
