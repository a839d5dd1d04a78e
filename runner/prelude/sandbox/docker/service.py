"""Runs someone else's image beside a sandbox's guest, as it is: it needs no Python and no shell.

It joins the guest's network namespace, so it has loopback alone, and its process namespace, so the kernel
kills it when the guest exits. It keeps what ordinary service images need: their own user, a writable
root that is thrown away, and the capabilities to hand files to another user and become that user.
"""

import asyncio
import contextlib
import functools
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from docker.types import CancellableStream, Ulimit

from prelude import engine
from prelude.errors import InfrastructureError, UsageError
from prelude.images.steps import archive
from prelude.role import Role
from prelude.sandbox.docker.disk import DiskFull, DiskWatch, file_limit
from prelude.sandbox.sandbox import Sandbox, SandboxLost
from prelude.settings import SandboxConfig
from prelude.text import one_line

if TYPE_CHECKING:
    from prelude.sandbox.docker.runtime import DockerRuntime

# Every port is open to every user here, but a program whose file asks for NET_BIND_SERVICE needs it to start.
CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "NET_BIND_SERVICE", "SETGID", "SETUID"]

Result = TypeVar("Result")


class DockerService:
    ended: asyncio.Future[None]
    fault: str | None = None

    def __init__(self, runtime: "DockerRuntime", limits: SandboxConfig, guest: Sandbox) -> None:
        if guest.isolation.level == "gvisor":
            raise UsageError(
                "Under gVisor, containers cannot share a network, which a service from an image needs. "
                'Set "sandbox": {"runtime": "runc"} in config.json, or start the service and test its URL.'
            )
        self._runtime, self._limits, self._guest = runtime, limits, guest
        self._api, self._name = runtime.client.api, f"prelude-service-{secrets.token_hex(8)}"
        self._disk = DiskWatch(self._api, self._name, guest, limits.disk_mb)
        self._launching: asyncio.Future[Any] | None = None
        self._watching: asyncio.Task[None] | None = None

    async def start(
        self,
        image: str,
        env: Mapping[str, str],
        files: Mapping[str, bytes],
        on_output: Callable[[bytes], None],
    ) -> None:
        try:
            await self._see_through(functools.partial(self._create, image, env, files))
            await self._disk.begin()
            chunks = await self._see_through(self._launch)
        except (*engine.ENGINE_ERRORS, DiskFull) as error:
            cause = one_line(str(getattr(error, "explanation", None) or error), 500).rstrip(".")
            raise InfrastructureError(f"The engine could not start the service: {cause}.") from error

        def listen() -> None:
            with contextlib.closing(chunks):
                for chunk in chunks:
                    on_output(chunk)

        self.ended = asyncio.ensure_future(asyncio.to_thread(listen))
        self._watching = asyncio.create_task(self._within_limit(self._disk.keep))

    async def check(self) -> None:
        if self._watching and not self._watching.done():
            await self._within_limit(self._disk.look)

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        if self._launching:
            # The engine's call cannot be interrupted, so see it through and undo it.
            await asyncio.wait([self._launching])
            await self._remove()

    async def _within_limit(self, watch: Callable[[], Awaitable[None]]) -> None:
        try:
            await watch()
        except SandboxLost:
            # The service has died with it.
            pass
        except (*engine.ENGINE_ERRORS, DiskFull) as error:
            if not self.ended.done():
                unchecked = f"could not have its use of disk checked: {one_line(str(error), 300)}"
                self.fault = str(error) if isinstance(error, DiskFull) else unchecked
                await self._remove()

    async def _remove(self) -> None:
        # Failures are left to the janitor.
        with contextlib.suppress(*engine.ENGINE_ERRORS):
            await asyncio.to_thread(self._api.remove_container, self._name, force=True, v=True)

    def _see_through(self, call: Callable[[], Result]) -> Awaitable[Result]:
        self._launching = launching = asyncio.ensure_future(asyncio.to_thread(call))
        return asyncio.shield(launching)

    def _create(self, image: str, env: Mapping[str, str], files: Mapping[str, bytes]) -> None:
        guest = f"container:{self._guest.container}"
        self._api.create_container(
            image,
            name=self._name,
            environment=dict(env),
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            labels=self._runtime.labels(Role.TARGET),
            host_config=self._runtime.host_config(
                network_mode=guest,
                pid_mode=guest,
                cap_add=CAPABILITIES,
                ulimits=[Ulimit(name="core", soft=0, hard=0), file_limit(self._limits.disk_mb)],
                auto_remove=True,
            ),
        )
        if files:
            self._api.put_archive(self._name, "/", archive(files))

    def _launch(self) -> "CancellableStream[bytes]":
        with contextlib.ExitStack() as undo:
            chunks = undo.enter_context(contextlib.closing(self._api.attach(self._name, stream=True)))
            self._api.start(self._name)
            undo.pop_all()
        return chunks
