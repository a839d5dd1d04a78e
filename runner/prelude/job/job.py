"""Everything between one job and the world: its sandboxes, its proxy, its approvals and its logs."""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from prelude import egress, images
from prelude.channel import Handler
from prelude.egress import Dialer, Egress, Gate, RateLimiter, Vault
from prelude.errors import InfrastructureError
from prelude.job.approvals import PRODUCTION, Approvals
from prelude.job.events import Events
from prelude.job.journal import Journal
from prelude.job.orders import Order, ReplayOrder, TestOrder
from prelude.project.redaction import Redactor
from prelude.project.runs import new_run_id
from prelude.project.scopes import ScopeFile
from prelude.sandbox import Capacity, DockerRuntime, File, Sandbox
from prelude.scope import Scope, require_sound
from prelude.verify import Reach

PILOT = "workbench"
"""The role of the pilot's sandbox."""


@dataclass(frozen=True)
class Furnishing:
    env: Mapping[str, str] = field(default_factory=dict)
    handlers: Mapping[str, Handler] = field(default_factory=dict)


Furnish = Callable[[Sandbox, Gate, Reach], contextlib.AbstractAsyncContextManager[Furnishing]]


class Job:
    runtime: DockerRuntime
    _survey: asyncio.Task[None]

    def __init__(
        self,
        order: Order,
        scope_file: ScopeFile | None,
        limiter: RateLimiter,
        *,
        id: str | None = None,
        secrets: Mapping[str, str] = {},
    ) -> None:
        """With no `scope_file`, its sandboxes have no network. `secrets` add to the order's own."""
        self.id = id or new_run_id()
        self.settings, self.project = order.settings, order.project
        self.redactor = Redactor()
        self.events = Events(self.redactor)
        self.images: dict[str, str] = {}
        """The id of each image in use, by name."""
        self.env: dict[str, str] = {}
        """For every sandbox of the job."""
        self.files: dict[str, File] = {}
        """For every sandbox that may reach the target."""
        self.included: dict[str, File] = {}
        """What `--include` named."""
        self.tools_image = "tools"
        """The recipe behind the image that the job knows as `tools`."""
        self.equip: Furnish = lambda *_: contextlib.nullcontext(Furnishing())
        """Brings a target that is not a server within a sandbox's reach, or withholds it."""
        self.capacity = Capacity()
        """The daemon puts its own here, which all its jobs share."""
        self.borrowed: DockerRuntime | None = None
        """A runtime to use that outlives the job, in place of one of its own."""
        self._place = contextlib.AsyncExitStack()
        self._limiter, self._environ = limiter, dict(self.settings.environ)
        # Only a bare command with no network, outside any project, leaves no folder behind.
        self._logged = bool(scope_file or self.project.exists or isinstance(order, TestOrder | ReplayOrder))
        self.journal = Journal(self.project if self._logged else None, self.id, self.redactor)
        self.approvals = Approvals(order.approve, order.approval_timeout, self.events, self.journal.audit)
        self._enforce(scope_file, secrets)

    def _enforce(self, scope_file: ScopeFile | None, secrets: Mapping[str, str]) -> None:
        frozen = scope_file or ScopeFile(scope=Scope.empty())
        require_sound(frozen.scope, str(frozen.path or "The scope"))
        is_connected = frozen.scope != Scope.empty()
        frozen = frozen.model_copy(update={"scope": self.settings.policy.cap(frozen.scope)})
        self._environ |= secrets
        vault = Vault(frozen.scope, self._environ)
        dialer = Dialer(frozen.scope, self.settings, frozen.authorities)
        self.scope_file, self.scope, self.connected = frozen, frozen.scope, is_connected
        self.env |= vault.environment
        self.redactor.add(
            each for value in vault.values.values() for each in (value, *egress.spellings(value))
        )
        self.egress = Egress(
            self.scope,
            dialer=dialer,
            vault=vault,
            limiter=self._limiter,
            approve_production=self.approve_production,
            observe=self.journal.observe,
        )

    def rescope(self, scope_file: ScopeFile, secrets: Mapping[str, str]) -> None:
        """Put a person's new scope in force for the sandboxes that start from now on."""
        before = self.egress
        self._enforce(scope_file, secrets)
        self.egress.dialer.services |= before.dialer.services
        # A device has been told to trust it.
        self.egress.authority = before.authority
        before.close()
        self._survey.cancel()
        self._survey = asyncio.create_task(self.egress.dialer.survey())
        self.journal.audit("scope", scope=self.scope.digest)

    async def __aenter__(self) -> Self:
        self.runtime = self.borrowed or await DockerRuntime.connect(self.settings)
        if self._logged:
            self.project.create()
        if policy := self.settings.policy_in_force:
            self.journal.audit("policy", path=policy.path, sha256=policy.sha256)
        self._survey = asyncio.create_task(self.egress.dialer.survey())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._survey.cancel()
        self.approvals.close()
        self.egress.close()
        try:
            if not self.borrowed:
                await self.runtime.aclose()
        finally:
            await self._place.aclose()
            self.journal.close()

    async def queue(self, kind: Literal["runs", "commands"]) -> None:
        """Wait for a place, before the first sandbox. The job keeps it to its end."""
        limit = getattr(self.settings.config.capacity, kind)

        def tell(ahead: int) -> None:
            setting = f"capacity.{kind} in config.json is {limit}"
            self.events.emit("note", text=f"Queued, with {ahead} waiting ahead: {setting}.")

        await self._place.enter_async_context(getattr(self.capacity, kind).place(limit, tell))

    def rerun_place(self) -> contextlib.AbstractAsyncContextManager[None]:
        return self.capacity.reruns.place(self.settings.config.capacity.reruns)

    async def approve_production(self) -> bool:
        hosts = ", ".join(target.host for target in self.scope.targets if target.is_production)
        return await self.approvals.ask(PRODUCTION, f"More than reading on production ({hosts})")

    async def image(self, name: str) -> str:
        """The image's id, building it first if need be."""
        if name not in self.images:
            recipe = self.tools_image if name == "tools" else name
            built = await asyncio.to_thread(
                images.ensure, self.runtime.client, self.settings, recipe, self.build_progress()
            )
            self.images[name] = built.id
        return self.images[name]

    def build_progress(self) -> Callable[[str], None]:
        """Lets a thread that builds or pulls an image tell whoever is watching."""
        loop = asyncio.get_running_loop()

        def progress(line: str) -> None:
            loop.call_soon_threadsafe(functools.partial(self.events.emit, "build", text=line))

        return progress

    def own_gate(self, name: str) -> Gate:
        """For one request of the host's own, which may only read."""
        if self.journal.broken.done():
            raise InfrastructureError(self.journal.broken.result())
        return Gate(self.egress, name, hold_writes=True, keep=True)

    def expect(self, count: int) -> None:
        """Say that so many sandboxes on the tools image are coming, so that some are started ahead."""
        self.runtime.expect(self.images["tools"], count)

    @contextlib.asynccontextmanager
    async def sandbox(
        self, role: str, reach: Reach, image: str | None = None
    ) -> AsyncIterator[tuple[Sandbox, Gate]]:
        """A fresh sandbox on the tools image. One on another `image` gets the network, and nothing else."""
        gate = Gate(self.egress, role, hold_writes=reach == "reading", keep=role.startswith("rerun"))
        async with contextlib.AsyncExitStack() as stack:
            sandbox = await stack.enter_async_context(
                await self.runtime.start(await self.image(image or "tools"), role)
            )
            self.settings.policy.require_isolation(sandbox.isolation.level, sandbox.isolation.lacks)

            def cut_off(_: object) -> None:
                sandbox.abandon(self.journal.broken.result())

            env, handlers = {"LANG": "C.UTF-8"}, dict[str, Handler]()
            if not image:
                furnishing = await stack.enter_async_context(self.equip(sandbox, gate, reach))
                env |= {**self.env, "PRELUDE_NONCE": secrets.token_hex(4), **furnishing.env}
                handlers |= furnishing.handlers
                if self.files and reach != "nothing":
                    await sandbox.put(self.files)
            if reach != "nothing" and self.connected:
                handlers["egress"] = functools.partial(egress.serve, gate)
            await sandbox.set_up(env, self.egress.network() if "egress" in handlers else None, handlers)
            # No request may pass that cannot be logged.
            self.journal.broken.add_done_callback(cut_off)
            try:
                yield sandbox, gate
            finally:
                self.journal.broken.remove_done_callback(cut_off)
