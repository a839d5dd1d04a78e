"""The interface of a target, and what all targets that speak HTTP share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from prelude.channel import Duplex, Message
from prelude.egress import Gate
from prelude.errors import InfrastructureError, UsageError
from prelude.project.coverage import Declared, Unit, as_declared
from prelude.project.records import DeviceFacts, Finding, NotTested, TargetKind
from prelude.project.scopes import ScopeFile
from prelude.run.boundary import Boundary
from prelude.sandbox import Capture, Sandbox
from prelude.scope import Allowed, Refused, Request, Scope, draft_entry, judge, parse_url


class TargetLost(InfrastructureError):
    """The target does not answer."""


class Target(ABC):
    kind: TargetKind
    tools_image = "tools"
    device: DeviceFacts | None = None
    is_demo = False
    resets = False
    """Whether `reset` does anything."""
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

    async def start(self, boundary: Boundary) -> None:
        self._boundary, boundary.tools_image = boundary, self.tools_image

    @abstractmethod
    async def check(self) -> None:
        """Raises unless the target can be tested."""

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

    def units(self, declared: Sequence[Declared]) -> list[Unit]:
        """What the run knows of, and what became of each. A target that can see for itself does so."""
        return as_declared(declared)

    async def doubt(self, gate: Gate, finding: Finding) -> str | None:
        """The positive control: why a script's exit 0, in the closed sandbox of `gate`, shows nothing."""
        return None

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
        self._boundary.env |= {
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


class HttpTarget(Target):
    kind: TargetKind = "http"

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.url = parse_url(address)

    def scope_for(self, given: ScopeFile | None) -> ScopeFile:
        if given is None:
            return ScopeFile(scope=self.default_scope())
        verdict = judge(given.scope, Request("GET", self.url), datetime.now(UTC))
        if isinstance(verdict, Refused) and verdict.code != "out-of-scope":
            raise UsageError(f"The scope {given.path} refuses the target. {verdict.reason}")
        if isinstance(verdict, Refused) or verdict.entry is None:
            raise UsageError(
                f"The target {self.address} is outside the scope {given.path}. If it is yours to test, "
                f'add this line to "targets":\n  {json.dumps(draft_entry(self.url))}'
            )
        return given

    def default_scope(self) -> Scope:
        return Scope.read_only(self.url)

    @abstractmethod
    async def dial(self) -> Duplex:
        """Raises `TargetLost`."""

    async def check(self) -> None:
        (await self.dial()).close()

    @property
    def needs_approval(self) -> bool:
        scope, now = self._boundary.scope, datetime.now(UTC)
        verdicts = (judge(scope, Request(method, self.url), now) for method in ("POST", "DELETE"))
        return any(isinstance(verdict, Allowed) and verdict.production for verdict in verdicts)

    def aim(self, *, approved: bool = True) -> None:
        super().aim(approved=approved)
        # This run's limit holds for its target from now on, also over other runs.
        self._boundary.egress.lane(self.url, self._boundary.scope.limits.max_rps)

    def _permissions(self, approved: bool) -> Message:
        scope = self._boundary.scope
        entry, load = scope.entry_for(self.url), scope.limits.load
        allowed = set(entry.allowed if entry else ()) - (set() if approved else {"functional", "destructive"})
        return {
            "allowed": sorted(allowed),
            "max_rps": scope.limits.max_rps,
            "intrusive": scope.limits.security_check.intrusive,
            "graphql": entry and entry.graphql,
            "load": {"max_rps": load.max_rps, "seconds": load.max_seconds}
            if load and "load" in allowed
            else None,
            "never": [login.url for login in scope.logins],
            "credentials": [
                {"name": each.name, "variable": each.variable, "header": each.header}
                for each in scope.credentials
                if each.sends_header_to(self.url)
            ],
            "logins": [
                {"name": each.name, "variable": each.variable, **each.login.model_dump()}
                for each in scope.credentials
                if each.login
            ],
        }
