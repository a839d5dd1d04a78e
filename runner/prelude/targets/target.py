"""The interface of a target."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from prelude.channel import Message
from prelude.egress import Gate
from prelude.errors import InfrastructureError
from prelude.job.job import Job
from prelude.project.coverage import Declared, Unit, as_declared
from prelude.project.records import DeviceFacts, Finding, HealthCheck, NotTested, TargetKind
from prelude.project.scopes import ScopeFile
from prelude.sandbox import Capture, Sandbox


class TargetLost(InfrastructureError):
    """The target does not answer."""


class Target(ABC):
    kind: TargetKind
    tools_image = "tools"
    device: DeviceFacts | None = None
    is_demo = False
    resets = False
    """Whether `reset` does anything."""
    seconds = 600.0
    """The job's time, in proportion to which a target that fails is waited for."""
    secrets: Mapping[str, str] = {}
    """`PRELUDE_SECRET_*` values of a target that is Prelude's own."""

    def __init__(self, address: str) -> None:
        self.address = address
        """What `PRELUDE_TARGET` holds."""
        self.name = address
        """What reports and the project's open defects call it."""

    @property
    def identity(self) -> str:
        """The same for every build of one target, and another for each other. Known after `start`."""
        return self.name

    @abstractmethod
    def scope_for(self, given: ScopeFile | None) -> ScopeFile | None:
        """The scope to test under, or None for no network. Raises when the given one does not fit."""

    async def start(self, job: Job) -> None:
        self._job, job.tools_image = job, self.tools_image

    @abstractmethod
    async def check(self) -> None:
        """Raises unless the target can be tested."""

    async def monitor(self) -> str:
        """Runs beside the pilot. Returns why it must stop, once the target or a credential has failed."""
        return await asyncio.Future[str]()

    async def conclude(self) -> None:
        """The run's last look at it, before `shortfalls`. Raises like `check`."""
        await self.check()

    @property
    def is_page(self) -> bool:
        """Whether its address has been seen to lead to a web page."""
        return False

    @property
    def spec(self) -> str | None:
        """Where it has been seen to serve a description of itself."""
        return None

    async def reset(self) -> None:  # noqa: B027
        """Return what the reruns reach to its first state, where that is possible."""

    async def renew(self) -> None:  # noqa: B027
        """Give the pilot a fresh copy, where it has one of its own."""

    @property
    def reruns_apart(self) -> bool:
        """Whether reruns share no state with the pilot, so that both can work at once."""
        return False

    def logs(self) -> str:
        return ""

    def shell_ran(self, command: str, code: int, stdout: str, stderr: str) -> None:  # noqa: B027
        """A pilot's shell command has ended, which is all that the host sees of a command's use."""

    def units(self, declared: Sequence[Declared]) -> list[Unit]:
        """What the run knows of, and what became of each. A target that can see for itself does so."""
        return as_declared(declared)

    async def doubt(self, gate: Gate, finding: Finding) -> str | None:
        """The positive control: why a script's exit 0, in the closed sandbox of `gate`, shows nothing."""
        return None

    async def objection(self, gate: Gate, finding: Finding) -> str | None:
        """Why a script that printed its signature there has shown no defect."""
        return None

    def reproduced(self, gate: Gate) -> list[HealthCheck]:
        """Told of a rerun that did show one. Returns what a later positive control can ask the target."""
        return []

    def left_behind(self) -> list[str]:
        """The test data that it still holds, as far as the host can tell."""
        return []

    def gaps(self) -> list[NotTested]:
        """What only the target knows to have gone untested."""
        return []

    def shortfalls(self) -> list[str]:
        """Why a run on it that has reached its end is incomplete."""
        return []

    async def stop(self) -> None:  # noqa: B027
        pass

    @property
    def needs_approval(self) -> bool:
        """Whether the scope lets it be written to only once a person has agreed."""
        return False

    def aim(self, *, approved: bool = True) -> None:
        """Tell the sandboxes from now on their target, and what they may do to it."""
        self._job.env |= {
            "PRELUDE_TARGET": self.address,
            "PRELUDE_SCOPE": json.dumps(self._permissions(approved)),
        }

    def _permissions(self, approved: bool) -> Message:
        return {"allowed": []}

    @staticmethod
    async def _path_with(folder: str, sandbox: Sandbox) -> str:
        printed = Capture(8192)
        await sandbox.run(["printenv", "PATH"], printed.add, timeout=60)
        return f"{folder}:{str(printed.stdout).strip()}"
