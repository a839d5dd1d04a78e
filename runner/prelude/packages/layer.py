"""Installs downloaded files onto an image, in a container with no network, and keeps the result."""

import asyncio
import contextlib
import hashlib
import json
import secrets
import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any

import docker.errors

from prelude.images import sources, steps
from prelude.images.recipes import REPOSITORY
from prelude.images.store import explained
from prelude.packages.download import ROLE, STEP_SECONDS, Download
from prelude.packages.output import failure
from prelude.packages.repack import repack
from prelude.sandbox import DockerRuntime, Excerpt, Sandbox
from prelude.sandbox.docker import disk
from prelude.scope import Package
from prelude.settings import Settings
from prelude.text import one_line

SCRIPT = Path(__file__).with_name("install.sh")
CHANGES = Path(__file__).with_name("changes.py")
FOLDER = "/run/prelude-install"
FIRST_ON_PATH, LAST_ON_PATH = "/opt/packages/commands", "/opt/packages/bin:/usr/games"

# What dpkg needs to give files to other users. A wheel's files are all root's.
CAPABILITIES = {"pypi": [], "apt": ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID"]}


class _Failed(Exception):
    """The message says what the install did, as a clause."""


class Layers:
    def __init__(self, runtime: DockerRuntime, settings: Settings) -> None:
        self._runtime, self._settings, self._api = runtime, settings, runtime.client.api

    async def find(self, parent: str, package: Package, sha256: str) -> str | None:
        """The id of the image that an earlier install of that file onto `parent` left."""
        with explained("look for an image"), contextlib.suppress(docker.errors.NotFound):
            found = await asyncio.to_thread(self._api.inspect_image, self._tag(parent, package, sha256))
            return str(found["Id"])
        return None

    async def build(self, parent: str, download: Download) -> str:
        """The new image's id."""
        what, output = f"Could not install {download.package}", Excerpt(8000)
        with explained(f"install {download.package}"):
            config = (await asyncio.to_thread(self._api.inspect_image, parent))["Config"]
            async with contextlib.AsyncExitStack() as stack:
                try:
                    async with asyncio.timeout(STEP_SECONDS):
                        container = await self._install(stack, parent, download, output)
                except TimeoutError:
                    raise failure(
                        what, str(output), f"It took more than {STEP_SECONDS // 60} minutes."
                    ) from None
                except (_Failed, disk.DiskFull) as error:
                    raise failure(what, str(output), f"It {error}.") from None
                tag = self._tag(parent, download.package, download.sha256)
                return await asyncio.to_thread(
                    steps.commit, self._runtime.client, container, tag, _extended(config)
                )

    async def _install(
        self, stack: contextlib.AsyncExitStack, parent: str, download: Download, output: Excerpt
    ) -> str:
        """A stopped container that holds the result."""
        package, limit_mb = download.package, self._settings.config.sandbox.disk_mb
        witness = await stack.enter_async_context(await self._runtime.start(parent, ROLE))
        script = f'cd {FOLDER} && sh -eu install.sh "$@" && rm -rf {FOLDER}'
        command = ["/bin/sh", "-c", script, "sh", package.source, package.name, package.version or ""]
        files = {**download.files, **{path.name: path.read_bytes() for path in (SCRIPT, CHANGES)}}
        spare, changes = sum(map(len, files.values())), None
        if _hides_writes(witness):
            command = ["/usr/bin/python3", "-IS", f"{FOLDER}/{CHANGES.name}", FOLDER, *command]
            changes = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            # gVisor keeps it all in one file, which it grows well ahead of need.
            spare = 2 * spare + (limit_mb + 1024) * disk.MB
        archive = steps.archive({f"{FOLDER[1:]}/{path}": files[path] for path in files})
        container = await self._create(stack, parent, command, package, archive)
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
            raise _Failed(f"ended with exit code {status}")
        if not changes:
            return container
        checked = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        changes.seek(0)
        try:
            await asyncio.to_thread(repack, changes, checked, limit_mb)
        except tarfile.TarError as error:
            raise _Failed(f"left changes that cannot be saved: {one_line(str(error))}") from error
        checked.seek(0)
        # This one is never started.
        return await self._create(stack, parent, ["/bin/true"], package, checked)

    def _tag(self, parent: str, package: Package, sha256: str) -> str:
        # What a package needs is only as good as the source that it came from.
        mirror = (sources.pypi_mirror if package.source == "pypi" else sources.apt_mirror)(self._settings)
        inputs = [parent, str(package), sha256, sources.without_passwords(mirror or ""), SCRIPT.read_text()]
        return f"{REPOSITORY}installed:{hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:32]}"

    async def _create(
        self,
        stack: contextlib.AsyncExitStack,
        parent: str,
        command: list[str],
        package: Package,
        archive: bytes | IO[bytes],
    ) -> str:
        name = f"prelude-install-{secrets.token_hex(8)}"

        def create() -> None:
            self._api.create_container(
                parent,
                name=name,
                entrypoint=command,
                user="0",
                hostname="prelude",
                use_config_proxy=False,
                labels=self._runtime.labels(ROLE),
                host_config=self._runtime.host_config(
                    cap_add=CAPABILITIES[package.source],
                    ulimits=[disk.file_limit(self._settings.config.sandbox.disk_mb)],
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
        limit_mb = self._settings.config.sandbox.disk_mb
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


def _extended(config: dict[str, Any]) -> dict[str, Any]:
    """The parent's configuration, with the installed commands on its PATH."""
    env = dict(pair.split("=", 1) for pair in config["Env"])
    if not env["PATH"].startswith(FIRST_ON_PATH):
        env["PATH"] = f"{FIRST_ON_PATH}:{env['PATH']}:{LAST_ON_PATH}"
    return {
        "Entrypoint": config["Entrypoint"],
        "Env": [f"{name}={value}" for name, value in env.items()],
        # A commit keeps the container's labels unless it is given others.
        "Labels": dict.fromkeys(("prelude.home", "prelude.role", "prelude.owner"), ""),
    }
