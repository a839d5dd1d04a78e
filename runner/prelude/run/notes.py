"""Carries the project's notes into the workspace, and what changed in them back out."""

import asyncio

from prelude import storage
from prelude.errors import UsageError
from prelude.job import files
from prelude.project.folder import Project
from prelude.project.redaction import Redactor
from prelude.sandbox import File, Sandbox
from prelude.text import one_line

MAX_NOTES = 200
MAX_NOTE_BYTES = 1024 * 1024


class Notes:
    def __init__(self, project: Project, redactor: Redactor) -> None:
        self._project, self._redactor = project, redactor
        folder = project.path("notes")
        self.changed = False
        self.files = files.included([folder], "") if folder.is_dir() else {}

    async def bring_back(self, workbench: Sandbox) -> list[str]:
        """Store the notes that changed. Returns a line for each that was left behind."""
        names = await workbench.list_files("notes")
        problems = [f"Only the first {MAX_NOTES} notes were kept."] if len(names) > MAX_NOTES else []
        for name in names[:MAX_NOTES]:
            inside = f"notes/{name}"
            try:
                content = await workbench.get(inside, MAX_NOTE_BYTES)
                if inside not in self.files or content != self.files[inside].content:
                    if self._redactor.stable(inside) != inside:
                        raise UsageError("There is a secret in its name.")
                    clean = await asyncio.to_thread(self._redactor.file, content)
                    storage.write_atomically(self._project.path(inside), clean)
                    self.files[inside], self.changed = File(content), True
            except (UsageError, OSError) as error:
                problems.append(self._redactor.text(f"The note {name} was not kept: {one_line(str(error))}"))
        return problems
