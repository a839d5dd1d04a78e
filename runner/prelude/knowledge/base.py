"""One installation's knowledge base: serial writes to its own branch, and a folder that matches it."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from prelude import storage
from prelude.errors import InfrastructureError, UsageError
from prelude.knowledge import layout, pages, place, worktree
from prelude.knowledge.edits import Edit
from prelude.knowledge.git import GitFailed
from prelude.knowledge.layout import Entry
from prelude.knowledge.library import Library
from prelude.knowledge.repository import Repository
from prelude.settings import Settings
from prelude.text import count, one_line

LOCK_SECONDS = 60.0
# A line of the message of every commit that a run makes.
RUN_ORIGIN = "^Report: reports/"


@dataclass(frozen=True)
class SetAside:
    """Changes that no tool made. Those that were not deletions are now in `folder`."""

    paths: list[str]
    folder: Path | None

    @property
    def details(self) -> dict[str, object]:
        """For the audit log."""
        paths = [one_line(path) for path in self.paths[:100]]
        return {"files": len(self.paths), "paths": paths, "kept_in": self.folder and str(self.folder)}

    def __str__(self) -> str:
        kept = f" The changed files are in {self.folder}." if self.folder else ""
        names = one_line(", ".join(self.paths[:20]), 400)
        return f"Undid {count(len(self.paths), 'change')} that no tool made: {names}.{kept}"


class KnowledgeBase:
    """For one thread at a time. Any number of them may share a folder."""

    def __init__(self, settings: Settings, on_set_aside: Callable[[SetAside], None]) -> None:
        self.settings, self.config = settings, settings.config.kb
        self.repository = Repository(place.folder(settings), settings.environ)
        self.memo = place.Memo()
        self.tip: str | None = None
        """The own branch's commit, as last seen."""
        self._on_set_aside = on_set_aside
        self._moving = self.repository.private / "moving"
        self._admitted: dict[str | None, tuple[layout.Tree, list[str]]] = {}

    def look(self) -> None:
        """Find the own branch, and change nothing."""
        self.memo = place.load_memo(self.settings)
        self.tip = self.repository.resolve(f"refs/heads/{self.memo.branch}") if self.memo.branch else None

    def read(self) -> tuple[Library, list[str]]:
        """What `tip` holds, and a warning for each file that was skipped."""
        library = self._library()
        return library, [*self.admit(self.tip)[1], *library.warnings]

    def files(self, commit: str | None) -> dict[str, bytes]:
        return self.repository.read(self.admit(commit)[0])

    def admit(self, commit: str | None) -> tuple[layout.Tree, list[str]]:
        if commit not in self._admitted:
            admitted = layout.admit(self.repository.tree(commit))
            self._admitted = dict(list(self._admitted.items())[-3:]) | {commit: admitted}
        return self._admitted[commit]

    def write(self, make: Callable[[Library], Edit], origin: str) -> Edit:
        """Make one commit. `origin` says in its message where the change came from."""
        with self.turn(time.monotonic() + LOCK_SECONDS):
            library = self._library()
            files, edit = library.files, make(library)
            if changes := {path: new for path, new in edit.changes.items() if files.get(path) != new}:
                changes |= pages.regenerate(files, changes)
                self.commit([self.tip] if self.tip else [], changes, f"{edit.summary}\n\n{origin}\n")
        return edit

    @contextlib.contextmanager
    def turn(self, deadline: float) -> Iterator[None]:
        """Hold the write lock, over a repository that exists and a folder that matches `tip`."""
        repository = self.repository
        try:
            place.check_folder(self.settings)
            with repository.locked("write", deadline) as repository.git.lock:
                repository.clear_stale_locks("HEAD.lock", "index.lock", "config.lock", "refs/heads/**/*.lock")
                self._prepare()
                self._undo_tampering()
                yield
        except OSError as error:
            raise InfrastructureError(
                f"Cannot use the knowledge base {repository.folder}: {error.strerror or error}."
            ) from error
        finally:
            repository.git.lock = None

    def commit(self, parents: list[str], changes: Mapping[str, bytes | Entry | None], message: str) -> None:
        self._check_limits(parents[0] if parents else None, changes)
        with self._move():
            self.tip = self.repository.commit(self.memo.branch, parents, changes, message)

    def fast_forward(self, commit: str) -> None:
        with self._move():
            self.repository.git.run("update-ref", f"refs/heads/{self.memo.branch}", commit, self.tip or "")
            self.tip = commit

    def remember(self, **news: object) -> None:
        if (memo := self.memo.model_copy(update=news)) != self.memo:
            place.save_memo(self.settings, memo)
            self.memo = memo

    def rename(self, branch: str | None = None) -> None:
        """Go on from `tip` under another name, by default a new one."""
        git = self.repository.git
        branch = branch or f"kb/{'-'.join(self.repository.person)}-{secrets.token_hex(2)}"
        if self.tip and not self.repository.resolve(f"refs/heads/{branch}"):
            git.run("update-ref", f"refs/heads/{branch}", self.tip)
        self.remember(branch=branch, claimed=False)
        git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def check_branch(self, setting: str, name: str) -> None:
        try:
            self.repository.git.run("check-ref-format", f"refs/heads/{name}")
        except GitFailed as error:
            raise UsageError(f"kb.{setting} in config.json is no name for a branch.") from error

    def _library(self) -> Library:
        tree, files = self.repository.tree(self.tip), self.files(self.tip)
        steering = [path for path in tree if layout.steers_sweep(path)]
        # A run of 0.1.0 could write such files, when they had no bearing on the sweep.
        written = self.repository.written(self.tip, RUN_ORIGIN) if self.tip and steering else set()
        by_runs = {path for path in steering if (path, tree[path].blob) in written}
        return Library(files, tree.keys() - files.keys(), by_runs)

    def _prepare(self) -> None:
        repository = self.repository
        self.look()
        if not self.memo.branch:
            repository.git.run("init", "--quiet", "--template=", "--object-format=sha1")
            # A clone that the user made goes on from where it is.
            self.tip = repository.resolve("HEAD")
        if not self.memo.branch or self.config.branch not in (None, self.memo.branch):
            if self.config.branch is not None:
                self.check_branch("branch", self.config.branch)
            self._moving.write_text(self.tip or "")
            self.rename(self.config.branch)
            self.look()
        self._return_to_own_branch()

    def _return_to_own_branch(self) -> None:
        """What a person has committed on top of the local main comes along."""
        repository, own = self.repository, f"refs/heads/{self.memo.branch}"
        head = (repository.folder / ".git" / "HEAD").read_text(errors="replace").removeprefix("ref:").strip()
        if head == own:
            return
        main = repository.resolve(head) if head == f"refs/heads/{self.config.main_branch}" else None
        if main and repository.common(self.tip, main) == self.tip:
            repository.git.run("update-ref", own, main, self.tip or "")
            self.tip = main
        repository.git.run("symbolic-ref", "HEAD", own)

    def _undo_tampering(self) -> None:
        root = self.repository.folder
        wanted, found = self._blobs(self.tip), worktree.scan(root, self.repository.contents)
        differing = {path for path in wanted.keys() | found.keys() if wanted.get(path) != found.get(path)}
        tampered = differing
        if interrupted := self._moving.exists():
            # A process died between two commits. What is left of the earlier one is nobody's tampering.
            earlier = self._blobs(self._moving.read_text() or None)
            tampered = {path for path in differing if earlier.get(path) != found.get(path)}
        if tampered:
            stamp = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
            folder, kept = self.settings.home / "kb-set-aside" / stamp, tampered & found.keys()
            worktree.move_aside(root, kept, folder)
            found = {path: blob for path, blob in found.items() if path not in kept}
            self._on_set_aside(SetAside(sorted(tampered), folder if kept else None))
        if differing or interrupted:
            self._lay_out(found)

    @contextlib.contextmanager
    def _move(self) -> Iterator[None]:
        before = self._blobs(self.tip)
        storage.write_atomically(self._moving, (self.tip or "").encode())
        yield
        self._lay_out(before)

    def _lay_out(self, found: Mapping[str, str]) -> None:
        repository, wanted = self.repository, self.admit(self.tip)[0]
        worktree.remove(repository.folder, found.keys() - wanted.keys())
        stale = {path: entry for path, entry in wanted.items() if found.get(path) != entry.blob}
        worktree.write(repository.folder, repository.read(stale), stale, repository.private / "scratch")
        repository.write_index(repository.tree(self.tip), wanted)
        self._moving.unlink(missing_ok=True)

    def _blobs(self, commit: str | None) -> dict[str, str]:
        return {path: entry.blob for path, entry in self.admit(commit)[0].items()}

    def _check_limits(self, parent: str | None, changes: Mapping[str, bytes | Entry | None]) -> None:
        """A commit that could not be read back must not be made."""
        kept = {path: entry for path, entry in self.repository.tree(parent).items() if path not in changes}
        taken = {path: entry for path, entry in changes.items() if isinstance(entry, Entry)}
        new = {
            path: Entry("100644", "", len(data)) for path, data in changes.items() if isinstance(data, bytes)
        }
        admitted, _ = layout.admit(kept | taken | new)
        if refused := [path for path in new if path not in admitted and not layout.is_generated(path)]:
            raise UsageError(
                f"Cannot store {one_line(refused[0])}: it is over {layout.MAX_FILE_BYTES >> 20} MB, "
                "or another file or folder has its name."
            )
