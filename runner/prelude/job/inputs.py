"""Gives a job's sandboxes what its options name: the user's files, packages and browser session."""

from collections.abc import Iterable

from prelude.job import files
from prelude.job.installs import Installs
from prelude.job.job import Job
from prelude.project.records import InstalledPackage, Options
from prelude.sandbox import File

STORAGE_STATE = "/run/prelude/storage-state.json"


class Inputs:
    def __init__(self, job: Job, options: Options, installed: Iterable[InstalledPackage] = ()) -> None:
        """`installed` is what an earlier part of the same run had. Raises `UsageError` on a bad file."""
        self.installs = Installs(job)
        self._named = [each.pinned for each in installed] or options.packages
        job.included = files.included(options.include, "include")
        if options.storage_state:
            content, tokens = files.storage_state(options.storage_state)
            job.journal.redactor.add(tokens)
            job.files[STORAGE_STATE] = File(content)
            job.env["PRELUDE_STORAGE_STATE"] = STORAGE_STATE

    async def install_named(self) -> None:
        for package in self._named:
            await self.installs.add(package, named_by_user=True)
