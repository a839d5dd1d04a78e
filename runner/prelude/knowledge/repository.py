"""Reads and writes commits with git's plumbing, which obeys no attribute, filter or link in them."""

import contextlib
import getpass
import re
import socket
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from prelude import locks
from prelude.errors import InfrastructureError
from prelude.knowledge import layout
from prelude.knowledge.git import Git, GitFailed
from prelude.knowledge.layout import Entry, Tree

CHANGE = re.compile(r":\d+ (?P<mode>100\d+) \w+ (?P<blob>\w+) [AMT]\0(?P<path>[^\0]+)\0")


class Repository:
    def __init__(self, folder: Path, environ: Mapping[str, str]) -> None:
        self.folder = folder
        self.private = folder / ".git" / "prelude"
        self.git = Git(folder, environ, "--git-dir=.git", "--work-tree=.")
        self.contents: dict[str, bytes] = {}
        """What has been read so far, by blob."""
        self._trees: dict[str, Tree] = {}
        self._environ = environ

    @property
    def person(self) -> tuple[str, str]:
        """The user and the host, fit for a branch's name."""
        user = self._environ.get("USER") or self._environ.get("LOGNAME") or ""
        with contextlib.suppress(KeyError, OSError):
            user = user or getpass.getuser()
        return _slug(user) or "user", _slug(socket.gethostname().partition(".")[0]) or "host"

    @contextlib.contextmanager
    def locked(self, name: str, deadline: float) -> Iterator[int]:
        """The kernel frees this lock when its holder dies."""
        self.private.mkdir(parents=True, exist_ok=True)
        with (self.private / name).open("ab") as lock:
            while not locks.take(lock):
                if time.monotonic() > deadline:
                    raise InfrastructureError(f"Another Prelude is still using {self.folder}. Try again.")
                time.sleep(0.02)
            yield lock.fileno()

    def clear_stale_locks(self, *patterns: str) -> None:
        """Git's own lock files outlive a killed git."""
        for pattern in patterns:
            for path in list((self.folder / ".git").glob(pattern)):
                path.unlink(missing_ok=True)

    def resolve(self, ref: str) -> str | None:
        return self.git.ask("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}")

    def common(self, one: str | None, other: str | None) -> str | None:
        """The newest commit that both contain."""
        if one == other or not (one and other):
            return one and other
        return self.git.ask("merge-base", one, other)

    def tree(self, commit: str | None) -> Tree:
        if commit is None:
            return {}
        if commit not in self._trees:
            tree = {}
            for row in self.git.run("ls-tree", "-rlz", "--full-tree", commit).split(b"\0")[:-1]:
                about, _, path = row.decode(errors="surrogateescape").partition("\t")
                mode, _, blob, size = about.split()
                tree[path] = Entry(mode, blob, int(size) if size.isdigit() else 0)
            self._trees = dict(list(self._trees.items())[-3:]) | {commit: tree}
        return self._trees[commit]

    def read(self, tree: Tree) -> dict[str, bytes]:
        """The content of entries that `layout.admit` let through."""
        if wanted := list({entry.blob for entry in tree.values()} - self.contents.keys()):
            request = "".join(f"{blob}\n" for blob in wanted).encode()
            batch = self.git.run(
                "cat-file", "--batch=%(objectsize)", stdin=request, limit=2 * layout.MAX_BYTES
            )
            at = 0
            for blob in wanted:
                start = batch.index(b"\n", at) + 1
                if not (size := batch[at : start - 1]).isdigit():
                    raise GitFailed(f"{self.folder} has lost the object {blob}. Check it with `git fsck`.")
                self.contents[blob] = batch[start : start + int(size)]
                at = start + int(size) + 1
        return {path: self.contents[entry.blob] for path, entry in tree.items()}

    def written(self, commit: str, message: str) -> set[tuple[str, str]]:
        """The path and blob of each file in a tool's folder, from the commits whose message matches."""
        options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--root", "--format=", "--full-history"]
        log = self.git.run(
            "log", *options, "--basic-regexp", f"--grep={message}", commit, "--", "skills/*/scripts/*"
        )
        return {
            (change["path"], change["blob"])
            for change in CHANGE.finditer(log.decode(errors="surrogateescape"))
        }

    def commit(
        self, branch: str, parents: Iterable[str], changes: Mapping[str, bytes | Entry | None], message: str
    ) -> str:
        """One atomic step: the first parent's tree with `changes`. Fails rather than drop a commit."""
        script = [f"commit refs/heads/{branch}\nmark :1\ncommitter {self._committer()}\n".encode()]
        script.append(_data(message.encode()))
        script += [f"{'merge' if at else 'from'} {each}\n".encode() for at, each in enumerate(parents)]
        # Deletions first: a file may give way to a folder of its name.
        for path, new in sorted(changes.items(), key=lambda change: change[1] is not None):
            if new is None:
                script.append(f"D {_quoted(path)}\n".encode())
            elif isinstance(new, Entry):
                script.append(f"M {new.mode} {new.blob} {_quoted(path)}\n".encode())
            else:
                mode = "100755" if new.startswith(b"#!") else "100644"
                script += [f"M {mode} inline {_quoted(path)}\n".encode(), _data(new)]
        script.append(b"\nget-mark :1\ndone\n")
        return self.git.run("fast-import", "--quiet", "--done", stdin=b"".join(script)).decode().strip()

    def write_index(self, tree: Tree, admitted: Tree) -> None:
        """Only people's own `git status` and `git commit` read the index."""
        (self.folder / ".git" / "index").unlink(missing_ok=True)
        rows = "".join(f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in tree.items())
        self.git.run("update-index", "-z", "--index-info", stdin=rows.encode(errors="surrogateescape"))
        if len(admitted) < len(tree):
            listed = self.git.run("ls-files", "-z").split(b"\0")[:-1]
            absent = b"".join(
                path + b"\0" for path in listed if path.decode(errors="replace") not in admitted
            )
            self.git.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=absent)

    def _committer(self) -> str:
        try:
            return self.git.text("var", "GIT_COMMITTER_IDENT")
        except GitFailed:
            return f"Prelude <{'@'.join(self.person)}> {int(time.time())} +0000"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:32].strip("-")


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> str:
    raw = path.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in raw) + '"'
