"""What a job's options name: the user's files, packages and browser session."""

from collections.abc import Iterable

from prelude.job import files
from prelude.job.installs import Installs
from prelude.job.job import Job
from prelude.job.spec import SandboxSpec
from prelude.project.records import InstalledPackage, Options
from prelude.sandbox import File

STORAGE_STATE = "/run/prelude/storage-state.json"


class Inputs:
    def __init__(self, job: Job, options: Options, installed: Iterable[InstalledPackage] = ()) -> None:
        """`installed` is what an earlier part of the same run had. Raises `UsageError` on a bad file."""
        self.installs = Installs(job)
        self.included = files.included(options.include, "include")
        self.session = b""
        """What `--storage-state` named."""
        self._named = [each.pinned for each in installed] or options.packages
        if options.storage_state:
            self.session, tokens = files.storage_state(options.storage_state)
            job.redactor.add(tokens)

    def equip(self, spec: SandboxSpec) -> SandboxSpec:
        if not self.session:
            return spec
        saved = {} if spec.reach == "nothing" else {STORAGE_STATE: File(self.session)}
        return spec.adding(env={"PRELUDE_STORAGE_STATE": STORAGE_STATE}, files=saved)

    async def install_named(self) -> None:
        for package in self._named:
            await self.installs.add(package, named_by_user=True)
