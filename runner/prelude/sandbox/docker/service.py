"""Runs someone else's image beside a sandbox's guest, as it is: it needs no Python and no shell.

It joins the guest's network namespace, so it has loopback alone, and its process namespace, so the kernel
kills it when the guest exits. It keeps what ordinary service images need: their own user, a writable
root that is thrown away, and the capabilities to hand files to another user and become that user.
"""

import asyncio
import contextlib
import functools
import hashlib
import secrets
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from docker.types import CancellableStream, Mount, Ulimit

from prelude import engine
from prelude.errors import InfrastructureError, UsageError
from prelude.role import Role
from prelude.sandbox.docker import copies
from prelude.sandbox.docker.disk import LOOK_SECONDS, DiskFull, DiskWatch, file_limit
from prelude.sandbox.runtime import HealthCheck, ServiceSpec
from prelude.sandbox.sandbox import Sandbox, SandboxLost
from prelude.settings import SandboxConfig
from prelude.text import one_line

if TYPE_CHECKING:
    from prelude.sandbox.docker.runtime import DockerRuntime

# Every port is open to every user here, but a program whose file asks for NET_BIND_SERVICE needs it to start.
CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "NET_BIND_SERVICE", "SETGID", "SETUID"]

Result = TypeVar("Result")


class DockerService:
    ended: asyncio.Future[int]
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
        self._volumes: list[str] = []

    async def create(self, spec: ServiceSpec) -> None:
        with _explained():
            await self._see_through(functools.partial(self._create, spec))

    async def start(self, on_output: Callable[[bytes], None]) -> None:
        with _explained():
            if not self._watching:
                await self._disk.begin()
            chunks = await self._see_through(self._launch)

        def listen() -> int:
            with contextlib.suppress(*engine.ENGINE_ERRORS):
                with contextlib.closing(chunks):
                    for chunk in chunks:
                        on_output(chunk)
                return int(self._api.wait(self._name)["StatusCode"])
            return -1

        # A thread of its own, since the loop's few would all be taken by one Compose file.
        thread = ThreadPoolExecutor(1)
        self.ended = asyncio.get_running_loop().run_in_executor(thread, listen)
        thread.shutdown(wait=False)
        self._watching = asyncio.create_task(self._within_limit(self._keep_watch))

    async def passes(self, health: HealthCheck) -> bool:
        kind, *command = health.test
        command = ["/bin/sh", "-c", *command] if kind == "CMD-SHELL" else command
        with contextlib.suppress(TimeoutError, *engine.ENGINE_ERRORS):
            made = await asyncio.to_thread(
                self._api.exec_create, self._name, command, stdout=False, stderr=False
            )
            await asyncio.to_thread(self._api.exec_start, made["Id"], detach=True)
            async with asyncio.timeout(max(health.timeout, 1)):
                while True:
                    state = await asyncio.to_thread(self._api.exec_inspect, made["Id"])
                    if not state["Running"] and state["ExitCode"] is not None:
                        return bool(state["ExitCode"] == 0)
                    await asyncio.sleep(0.05)
        return False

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
        for volume in self._volumes:
            # Another service may still have it, and then removes it.
            with contextlib.suppress(*engine.ENGINE_ERRORS):
                await asyncio.to_thread(self._api.remove_volume, volume)

    async def _keep_watch(self) -> None:
        ended = self.ended
        while not ended.done():
            await asyncio.wait([ended], timeout=LOOK_SECONDS)
            await self._disk.look()

    async def _within_limit(self, watch: Callable[[], Awaitable[None]]) -> None:
        try:
            await watch()
        except SandboxLost:
            # The service has died with it.
            await self._remove()
        except (*engine.ENGINE_ERRORS, DiskFull) as error:
            if isinstance(error, DiskFull) or not self.ended.done():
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

    def _create(self, spec: ServiceSpec) -> None:
        guest, labels, mounts = f"container:{self._guest.container}", self._runtime.labels(Role.TARGET), []
        for volume in spec.volumes:
            # Prelude's own name, so that no folder or volume of the host's can be meant.
            name = f"prelude-{hashlib.sha256(ascii((guest, volume.key)).encode()).hexdigest()[:32]}"
            self._volumes.append(name)
            self._api.create_volume(name, labels=labels)
            mounts.append(Mount(volume.target, name, no_copy=not volume.from_image))
        self._api.create_container(
            spec.image,
            name=self._name,
            environment=[name if value is None else f"{name}={value}" for name, value in spec.env.items()],
            command=None if spec.command is None else list(spec.command),
            entrypoint=None if spec.entrypoint is None else list(spec.entrypoint) or [""],
            user=spec.user or None,
            working_dir=spec.working_dir or None,
            stdin_open=spec.stdin_open,
            detach=spec.stdin_open,
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            labels=labels,
            host_config=self._runtime.host_config(
                network_mode=guest,
                pid_mode=guest,
                cap_add=CAPABILITIES,
                mounts=mounts,
                ulimits=[Ulimit(name="core", soft=0, hard=0), file_limit(self._limits.disk_mb)],
                auto_remove=not spec.outlasts_exit,
            ),
        )
        if spec.files:
            copies.put(self._api, self._name, spec.files)

    def _launch(self) -> "CancellableStream[bytes]":
        with contextlib.ExitStack() as undo:
            chunks = undo.enter_context(contextlib.closing(self._api.attach(self._name, stream=True)))
            self._api.start(self._name)
            undo.pop_all()
        return chunks


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (*engine.ENGINE_ERRORS, DiskFull) as error:
        cause = one_line(str(getattr(error, "explanation", None) or error), 500).rstrip(".")
        raise InfrastructureError(f"The engine could not start the service: {cause}.") from error
