"""Finds a project, and makes its `.prelude/` folder on first use."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from prelude.errors import UsageError

if TYPE_CHECKING:
    from prelude.project.identity import Identity

FOLDER = ".prelude"
SUMMARIES = "reports/summaries"
MAX_SETTINGS_BYTES = 1024 * 1024
# Lines of .gitignore. What holds or may hold evidence never goes into git, and the rest only by choice.
PRIVATE = [
    *("work/", "evidence/", "runs/", "audit.jsonl"),
    *("/reports/*", f"!/{SUMMARIES}/"),
    *("/notes/**", "!/notes/**/", "!/notes/**/*.md"),
    "/findings/**/observed.txt",
]
SHAREABLE = ["notes/", "reports/", "findings/"]


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls, start: Path, home: Path) -> Self:
        """The nearest project at or above `start` within its repository, or else a new one at `start`."""
        for folder in (start, *start.parents):
            if (folder / FOLDER).is_dir() and (folder / FOLDER).resolve() != home:
                return cls(folder)
            if (folder / ".git").exists():
                break
        return cls(start)

    @property
    def exists(self) -> bool:
        return self.path("project.json").exists()

    @property
    def scope_path(self) -> Path:
        return self.root / FOLDER / "scope.json"

    def path(self, *parts: str) -> Path:
        """A place in the folder, reached through no link."""
        path = self.root
        for part in Path(FOLDER, *parts).parts:
            path /= part
            if part in ("..", "/") or path.is_symlink():
                raise UsageError(
                    f"{path} leads out of {FOLDER}/, and Prelude follows no link there. Remove it."
                )
        return path

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def create(self) -> "Identity":
        """Make what is missing, and close what an earlier Prelude or a clone left open."""
        from prelude import storage
        from prelude.project.identity import Identity

        try:
            lines = self._ignored() if self.path(".gitignore").exists() else SHAREABLE
            if not set(PRIVATE) <= {line.strip() for line in lines}:
                self._ignore(lines, [line for line in SHAREABLE if line in map(str.strip, lines)])
            if not self.exists:
                storage.save(self.path("project.json"), Identity(id=f"p-{secrets.token_hex(8)}"))
            self._keep_from_others()
        except OSError as error:
            raise UsageError(
                f"Cannot write {self.root / FOLDER}: {error.strerror}. "
                "Run Prelude from a folder that you can write."
            ) from error
        return storage.load(self.path("project.json"), Identity, MAX_SETTINGS_BYTES)

    def set_versioned(self, versioned: bool) -> None:
        from prelude import storage

        identity = self.create()
        self._ignore(self._ignored(), [] if versioned else SHAREABLE)
        storage.save(self.path("project.json"), identity.model_copy(update={"versioned": versioned}))

    def is_versioned(self, folder: str) -> bool:
        """Whether git takes this one of `SHAREABLE`. People also decide that by editing the file."""
        return folder not in map(str.strip, self._ignored())

    def _ignored(self) -> list[str]:
        from prelude import storage

        content = storage.read(self.path(".gitignore"), MAX_SETTINGS_BYTES)
        return content.decode("utf-8-sig", "surrogateescape").splitlines()

    def _ignore(self, present: list[str], shareable: list[str]) -> None:
        """Prelude's own lines come last, since the last line that matches a file decides."""
        from prelude import storage

        theirs = [line for line in present if line.strip() not in (*PRIVATE, *SHAREABLE)]
        content = "".join(f"{line}\n" for line in (*theirs, *PRIVATE, *shareable))
        storage.write_atomically(self.path(".gitignore"), content.encode(errors="surrogateescape"))

    def _keep_from_others(self) -> None:
        folders = [self.path(name) for name in ("evidence", "runs", "work", "reports")]
        for folder in folders:
            folder.mkdir(mode=0o700, exist_ok=True)
        for path in (*folders, self.path("audit.jsonl")):
            if path.exists() and (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o7700)
