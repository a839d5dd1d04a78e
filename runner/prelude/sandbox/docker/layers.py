"""Runs an install on an image, in a container with no network, and keeps the result as a new image."""

import asyncio
import contextlib
import secrets
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import docker.errors

from prelude.images import steps
from prelude.images.recipes import REPOSITORY
from prelude.images.store import explained
from prelude.role import Role
from prelude.sandbox.docker import disk
from prelude.sandbox.docker.repack import repack
from prelude.sandbox.output import Excerpt
from prelude.sandbox.runtime import Layer, LayerFailed
from prelude.sandbox.sandbox import Sandbox
from prelude.text import one_line

if TYPE_CHECKING:
    from prelude.sandbox.docker.runtime import DockerRuntime

CHANGES = Path(__file__).with_name("changes.py")
TAG = f"{REPOSITORY}installed:"


class Layers:
    def __init__(self, runtime: "DockerRuntime", limit_mb: int) -> None:
        self._runtime, self._limit_mb, self._api = runtime, limit_mb, runtime.client.api

    async def find(self, key: str) -> str | None:
        with explained("look for an image"), contextlib.suppress(docker.errors.NotFound):
            return str((await asyncio.to_thread(self._api.inspect_image, TAG + key))["Id"])
        return None

    async def build(self, parent: str, layer: Layer, output: Excerpt, seconds: float) -> str:
        with explained("install a package"):
            config = (await asyncio.to_thread(self._api.inspect_image, parent))["Config"]
            async with contextlib.AsyncExitStack() as stack:
                try:
                    async with asyncio.timeout(seconds):
                        container = await self._install(stack, parent, layer, output)
                except TimeoutError:
                    raise LayerFailed(f"took more than {seconds // 60:.0f} minutes") from None
                except disk.DiskFull as error:
                    raise LayerFailed(str(error)) from None
                return await asyncio.to_thread(
                    steps.commit, self._runtime.client, container, TAG + layer.key, _extended(config, layer)
                )

    async def _install(
        self, stack: contextlib.AsyncExitStack, parent: str, layer: Layer, output: Excerpt
    ) -> str:
        """A stopped container that holds the result."""
        limit_mb, folder, command = self._limit_mb, layer.folder, layer.command
        witness = await stack.enter_async_context(await self._runtime.start(parent, Role.INSTALLER))
        files = {**layer.files, CHANGES.name: CHANGES.read_bytes()}
        spare, changes = sum(map(len, files.values())), None
        if _hides_writes(witness):
            command = ["/usr/bin/python3", "-IS", f"{folder}/{CHANGES.name}", folder, *command]
            changes = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            # gVisor keeps it all in one file, which it grows well ahead of need.
            spare = 2 * spare + (limit_mb + 1024) * disk.MB
        archive = steps.archive({f"{folder[1:]}/{path}": files[path] for path in files})
        container = await self._create(stack, parent, command, layer, archive)
        watch = disk.DiskWatch(self._api, container, witness, limit_mb, spare)
        await watch.begin()
        running = asyncio.ensure_future(asyncio.to_thread(self._run, container, output, changes))
        watching = asyncio.create_task(watch.keep())
        try:
            done, _ = await asyncio.wait((running, watching), return_when=asyncio.FIRST_COMPLETED)
        finally:
            running.cancel()
            watching.cancel()
        status = done.pop().result()
        # Only an install that succeeded, where the engine sees it, has given back its spare room.
        if await asyncio.to_thread(watch.used) > limit_mb * disk.MB + (spare if status or changes else 0):
            raise disk.over(limit_mb)
        if status:
            raise LayerFailed(f"ended with exit code {status}")
        if not changes:
            return container
        checked = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        changes.seek(0)
        try:
            await asyncio.to_thread(repack, changes, checked, limit_mb)
        except tarfile.TarError as error:
            raise LayerFailed(f"left changes that cannot be saved: {one_line(str(error))}") from error
        checked.seek(0)
        # This one is never started.
        return await self._create(stack, parent, ["/bin/true"], layer, checked)

    async def _create(
        self,
        stack: contextlib.AsyncExitStack,
        parent: str,
        command: Sequence[str],
        layer: Layer,
        archive: bytes | IO[bytes],
    ) -> str:
        name = f"prelude-install-{secrets.token_hex(8)}"

        def create() -> None:
            self._api.create_container(
                parent,
                name=name,
                entrypoint=list(command),
                user="0",
                hostname="prelude",
                use_config_proxy=False,
                labels=self._runtime.labels(Role.INSTALLER),
                host_config=self._runtime.host_config(
                    cap_add=list(layer.capabilities),
                    ulimits=[disk.file_limit(self._limit_mb)],
                ),
            )
            self._api.put_archive(name, "/", archive)

        creating = asyncio.ensure_future(asyncio.to_thread(create))
        # The engine's call cannot be interrupted, so see it through and undo it.
        stack.push_async_callback(asyncio.to_thread, steps.discard, self._runtime.client, name)
        stack.push_async_callback(asyncio.wait, [creating])
        await asyncio.shield(creating)
        return name

    def _run(self, name: str, output: Excerpt, changes: IO[bytes] | None) -> int:
        """With `changes`, its stdout goes there."""
        limit_mb = self._limit_mb
        with contextlib.closing(self._api.attach(name, stream=True, demux=True)) as chunks:
            self._api.start(name)
            for stdout, stderr in chunks:
                if changes and stdout:
                    changes.write(stdout)
                    if changes.tell() > limit_mb * disk.MB:
                        raise disk.over(limit_mb)
                else:
                    output.add(stdout or stderr or b"")
        return int(self._api.wait(name)["StatusCode"])


def _hides_writes(witness: Sandbox) -> bool:
    """Whether the runtime may keep what a container writes where no commit finds it."""
    return witness.isolation.level == "gvisor"


def _extended(config: dict[str, Any], layer: Layer) -> dict[str, Any]:
    """The parent's configuration, with the installed commands on its PATH."""
    env = dict(pair.split("=", 1) for pair in config["Env"])
    first, last = layer.path
    if not env["PATH"].startswith(first):
        env["PATH"] = f"{first}:{env['PATH']}:{last}"
    return {
        "Entrypoint": config["Entrypoint"],
        "Env": [f"{name}={value}" for name, value in env.items()],
        # A commit keeps the container's labels unless it is given others.
        "Labels": dict.fromkeys(("prelude.home", "prelude.role", "prelude.owner"), ""),
    }
