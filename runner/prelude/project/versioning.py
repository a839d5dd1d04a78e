"""Screens the notes and the stored defects that git may take, whoever wrote them and whenever.

Prose is redacted. A script or a signature cannot be, since its defect would no longer replay, so such a
defect is kept out of git instead.
"""

import contextlib
import functools
import hashlib
from collections.abc import Iterator

from prelude import storage
from prelude.errors import UsageError
from prelude.project import memory
from prelude.project.defects import FILES, MAX_FILE_BYTES, OBSERVED, Remembered
from prelude.project.folder import Project
from prelude.project.redaction import Redactor
from prelude.text import one_line

# A defect is found, matched and rerun by these.
EXACT = ("where", "signature", "target", "repro", "files")
OWN = ("target_identity", "first_run", "fixed_in", "hashes", "health", "users")
WITHHELD = b"# This defect holds a secret. Delete this file once it no longer does.\n*\n"


def screen(project: Project, redactor: Redactor) -> list[str]:
    """Returns a line for each thing that a person should know of."""
    project.create()
    with memory.locked(project) as stored:
        told = list(_defects(stored, redactor))
    told += _notes(project, redactor) if project.is_versioned("notes/") else ()
    return [redactor.text(one_line(line, 600)) for line in told]


def _defects(stored: memory.Memory, redactor: Redactor) -> Iterator[str]:
    # Many scripts carry the same library.
    @functools.lru_cache(64)
    def holds_secret(content: bytes) -> bool:
        return redactor.code(script := content.decode(errors="replace")) != script

    project = stored.project
    for each in stored.all:
        defect = each.defect
        clean = redactor.model(defect)
        marker = project.path("findings", each.folder.name, ".gitignore")
        if not marker.exists() and (
            any(redactor.data(getattr(defect, name)) != getattr(defect, name) for name in EXACT)
            or any(map(holds_secret, _files(project, each)))
        ):
            storage.write_atomically(marker, WITHHELD)
            if project.is_versioned("findings/"):
                yield f"{project.relative(each.folder)} holds a secret, so git ignores it."
        clean = clean.model_copy(update={name: getattr(defect, name) for name in (*EXACT, *OWN)})
        # Prelude 0.1.0 kept what was observed in the record itself.
        if clean != defect or (defect.actual != defect.signature and not (each.folder / OBSERVED).exists()):
            stored.amend(each, **clean.model_dump())


def _files(project: Project, stored: Remembered) -> Iterator[bytes]:
    for name in stored.defect.files:
        # Replaying it names the damage.
        with contextlib.suppress(UsageError):
            yield storage.read(project.path("findings", stored.folder.name, FILES, name), MAX_FILE_BYTES)


def _notes(project: Project, redactor: Redactor) -> Iterator[str]:
    for path in sorted(project.path("notes").rglob("*.md")):
        try:
            content = storage.read(project.path(*path.relative_to(project.path()).parts))
        except UsageError as error:
            yield f"A note was not screened for secrets. {error}"
            continue
        if (clean := redactor.file(content)) != content:
            # A person may have written it, so nothing is lost.
            kept = project.path(
                "work", "notes", f"{hashlib.sha256(content).hexdigest()[:8]}-{path.name[-60:]}"
            )
            storage.write_atomically(kept, content, storage.OWNER_ONLY)
            storage.write_atomically(path, clean)
            yield f"{project.relative(path)} was redacted. The original is {project.relative(kept)}."
