"""The last check before a push, for commits that no tool screened: a person's, or an earlier Prelude's."""

import contextlib
import json
import re
from collections.abc import Iterator

from prelude.errors import UsageError
from prelude.knowledge import layout
from prelude.knowledge.layout import Entry
from prelude.knowledge.repository import CHANGE, Repository
from prelude.project.redaction import Redactor
from prelude.text import one_line

_PROSE = re.compile(r"skills/[^/]+/(?:lessons/[^/]+|category)\.json")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def check(repository: Repository, tip: str, shared: list[str]) -> None:
    """Refuses if a commit that is in none of `shared` adds a secret, even one that a later commit removes."""
    options = ["--raw", "-z", "--no-abbrev", "--no-renames", "--root", "--format=%x00%x00%h"]
    log = repository.git.run("log", *options, tip, "--not", *shared, "--").decode(errors="surrogateescape")
    added = {
        (commit[:7], change["path"]): Entry(change["mode"], change["blob"], 0)
        for commit in re.split(r"\0\0(?=[0-9a-f]{4,40}\0)", log)
        for change in CHANGE.finditer(commit)
        if not layout.is_generated(change["path"])
    }
    contents = repository.read({entry.blob: entry for entry in added.values()})
    for (commit, path), entry in added.items():
        if not (lines := set(_secret_lines(path, contents[entry.blob]))):
            continue
        # Holding back what the remote already has would only stop the commit that retires it.
        for theirs in filter(None, (repository.tree(each).get(path) for each in shared)):
            lines -= set(_secret_lines(path, repository.read({path: theirs})[path]))
        if lines:
            raise UsageError(
                f"Nothing was pushed: commit {commit} puts a secret in {one_line(path)}. Take it out of "
                f"the history of the branch in {repository.folder}, as with `git commit --amend`."
            )


def _secret_lines(path: str, content: bytes) -> Iterator[str]:
    """Never stricter than `Privacy`, so that what a tool took can always be pushed."""
    text = content.decode(errors="replace")
    if not _PROSE.fullmatch(path):
        yield from set(text.split("\n")) - set(Redactor().code(text).split("\n"))
        return
    for string in _STRING.findall(text):
        with contextlib.suppress(ValueError):
            if Redactor().stable(prose := json.loads(string)) != prose:
                yield prose
