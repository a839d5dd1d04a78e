"""Keeps a container with a writable root within a limit on disk, which few engines can do themselves.

Measuring a container can take seconds. So a sandbox on the same engine reads the disk's free space, which
costs little, and the container is measured when that has fallen by as much as it has left.
"""

import asyncio
import contextlib
import time

import docker
from docker.types import Ulimit

from prelude import engine
from prelude.sandbox.output import Capture
from prelude.sandbox.sandbox import Sandbox

MB = 1024 * 1024
LOOK_SECONDS = 0.2
# Other work may free space as fast as the container takes it.
MEASURE_SECONDS = 60
# Empty files, and deleted ones that are still open, are in no measure. These leave the engine room to work.
LEAST_BYTES, LEAST_FILES = 256 * MB, 20_000


class DiskFull(Exception):
    """The message says what the container did, as a clause, and then the fix."""


def over(limit_mb: int) -> DiskFull:
    return DiskFull(f"wrote more than {limit_mb:,} MB to disk. Raise sandbox.diskMb in config.json")


def file_limit(limit_mb: int) -> Ulimit:
    """One call can reserve any amount between two looks. Ordinary writing is named before it gets here."""
    size = (limit_mb + 1024) * MB
    return Ulimit(name="fsize", soft=size, hard=size)


class DiskWatch:
    def __init__(
        self, api: docker.APIClient, container: str, witness: Sandbox, limit_mb: int, spare: int = 0
    ) -> None:
        """`spare` bytes are allowed beyond the limit."""
        self._api, self._container, self._witness, self._limit_mb = api, container, witness, limit_mb
        self._limit = self._room = limit_mb * MB + spare
        self._turn = asyncio.Lock()

    async def begin(self) -> None:
        """Call it before the container starts. What its image put in its volumes does not count."""
        self._limit += await asyncio.to_thread(self._in_volumes, None)
        self._first = self._last = await self._free()
        self._measured = time.monotonic()

    async def keep(self) -> None:
        """Look until cancelled."""
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self.look()

    async def look(self) -> None:
        """Raises `DiskFull`."""
        async with self._turn:
            space, files = now = await self._free()
            self._room -= max(self._last[0] - space, 0)
            self._last = now
            if space < min(LEAST_BYTES, self._first[0] // 2) or files < min(LEAST_FILES, self._first[1] // 2):
                raise DiskFull("ran while the engine's disk filled up. Free some of it")
            if self._room < 0 or time.monotonic() > self._measured + MEASURE_SECONDS:
                used = await asyncio.to_thread(self._measure, paused=self._room < 0)
                if used > self._limit:
                    raise over(self._limit_mb)
                self._room, self._measured = max(self._limit - used, self._limit // 8), time.monotonic()

    def used(self) -> int:
        """The bytes that the container has written. Blocks."""
        listed = self._api.containers(all=True, size=True, filters={"name": self._container})
        return sum(each.get("SizeRw") or 0 for each in listed) + self._in_volumes(self._limit)

    def _measure(self, *, paused: bool) -> int:
        with contextlib.ExitStack() as stack:
            if paused:
                # It may have ended, and some engines cannot pause.
                with contextlib.suppress(docker.errors.APIError):
                    self._api.pause(self._container)
                    stack.callback(self._unpause)
            return self.used()

    def _unpause(self) -> None:
        with contextlib.suppress(*engine.ENGINE_ERRORS):
            self._api.unpause(self._container)

    def _in_volumes(self, enough: int | None) -> int:
        """An engine tells the size of a volume only along with that of all others, so each is read."""
        size = 0
        with contextlib.suppress(docker.errors.NotFound):
            for mount in self._api.inspect_container(self._container)["Mounts"]:
                for chunk in self._api.get_archive(self._container, mount["Destination"])[0]:
                    size += len(chunk)
                    if enough is not None and size > enough:
                        return size
        return size

    async def _free(self) -> tuple[int, int]:
        """Bytes and files. A container's root shows those of the disk beneath it."""
        printed = Capture(200)
        await self._witness.run(["stat", "-f", "-c", "%a %S %d", "/"], printed.add, timeout=60)
        try:
            blocks, size, files = map(int, str(printed.stdout).split())
        except ValueError:
            raise DiskFull("could not have its use of disk checked. Run `prelude doctor`") from None
        return blocks * size, files
