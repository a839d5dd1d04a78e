"""One running sandbox, as the rest of Prelude sees it. Nothing here knows which engine runs it."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from prelude.channel import Channel, Duplex, FrameKind, Handler, Message, Stream
from prelude.errors import InfrastructureError, UsageError
from prelude.sandbox.isolation import Inside, Isolation, Outside, assess
from prelude.sandbox.output import Exit
from prelude.text import one_line

WORKSPACE = PurePosixPath("/workspace")

ANSWER_SECONDS = 120.0
"""For anything but a command, and how far past its time-out a command's end may be reported."""
WIND_UP_SECONDS = 10.0
FLOOD_BYTES = 256 * 1024 * 1024
MAX_LISTING_BYTES = 1024 * 1024

OnOutput = Callable[[FrameKind, bytes], Awaitable[None]]
Answer = TypeVar("Answer", bound=BaseModel)


class SandboxLost(InfrastructureError):
    """The sandbox died, stopped answering or broke the protocol."""


class FileError(UsageError):
    """A file could not be moved. The sandbox is still sound."""


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False


class _Done(BaseModel):
    error: str | None = None


class Sandbox:
    """A disposable container, driven over its one channel. It is blank until `set_up`."""

    isolation: Isolation

    def __init__(self, channel: Channel, container: str) -> None:
        self.container = container
        """What the runtime calls it."""
        self._channel = channel

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def lost(self) -> asyncio.Future[str]:
        """Done, with the reason, once the sandbox is gone."""
        # Shielded, or a waiter that is cancelled would cancel it for everyone.
        return asyncio.shield(self._channel.lost)

    @property
    def is_lost(self) -> bool:
        return self._channel.lost.done()

    async def inspect(self, outside: Outside) -> None:
        async with self._ask({"op": "describe"}) as stream:
            self.isolation = assess(await self._result(stream, Inside), outside)

    async def set_up(
        self, env: Mapping[str, str], network: Message | None = None, handlers: Mapping[str, Handler] = {}
    ) -> None:
        """Give a blank sandbox its run. `handlers` is all that it can ever reach.

        `egress` serves the `network`. Any other is a unix socket inside, `/run/prelude/<name>.sock`.
        """
        self._channel.handlers = handlers
        sockets = [name for name in handlers if name != "egress"]
        async with self._ask(
            {"op": "set-up", "env": dict(env), "network": network, "sockets": sockets}
        ) as stream:
            await self._result(stream, _Done)

    async def run(
        self,
        argv: Sequence[str],
        on_output: OnOutput,
        *,
        timeout: float | None,
        env: Mapping[str, str] = {},
        stdin: AsyncIterator[bytes] | None = None,
        max_output: int | None = FLOOD_BYTES,
    ) -> Exit:
        """Run a command in the workspace. A time-out, or cancelling this call, kills its whole tree."""
        request = {"op": "run", "argv": list(argv), "env": dict(env), "timeout": timeout}
        async with self._ask(request, timeout) as stream:
            feeding = asyncio.create_task(_feed(stream, stdin))
            try:
                printed = 0
                while (frame := await stream.receive())[0] is not FrameKind.END:
                    printed += len(frame[1])
                    if max_output is not None and printed > max_output:
                        return Exit(exit_code=137, timed_out=False, cause="output-flood")
                    await on_output(*frame)
                return await self._result(stream, Exit)
            finally:
                feeding.cancel()

    async def put(self, files: Mapping[str, File], *, seal: str | None = None) -> None:
        """Write files, by path from the workspace. The folder `seal` is then made read-only."""
        rows = [
            [_inside(path), len(file.content), 0o755 if file.executable else 0o644]
            for path, file in files.items()
        ]
        async with self._ask({"op": "put", "seal": seal}) as stream:
            # The guest closes early when it cannot write, and its result says why.
            with contextlib.suppress(BrokenPipeError):
                await stream.write(json.dumps(rows).encode() + b"\n")
                for file in files.values():
                    await stream.write(file.content)
            if error := (await self._result(stream, _Done)).error:
                raise FileError(f"Cannot write {one_line(', '.join(files))}: {one_line(error)}.")

    async def get(self, path: str, limit: int) -> bytes:
        """Read one regular file of at most `limit` bytes."""
        return await self._download("get", path, limit)

    async def list_files(self, folder: str) -> list[PurePosixPath]:
        """The regular files under a folder that are safe to store on the host, by relative path."""
        listing = await self._download("list", folder, MAX_LISTING_BYTES)
        names = listing.decode(errors="replace").split("\0")
        return sorted({PurePosixPath(name) for name in names if is_plain_path(name)})

    async def dial(self, port: int) -> Duplex:
        """Connect to a server in the sandbox. Raises `ConnectionError` when there is none."""
        stream = self._channel.open({"op": "dial", "port": port})
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                if await stream.read() != b"+":
                    raise ConnectionRefusedError(f"nothing listens on port {port}")
        except TimeoutError as error:
            raise ConnectionResetError(str(self.abandon("it stopped answering"))) from error
        except BaseException:
            stream.abort()
            raise
        return stream

    def abandon(self, reason: str) -> SandboxLost:
        """Cut the channel, which ends the sandbox. Returns the error that its users will see."""
        self._channel.close(reason)
        return SandboxLost(f"The sandbox was lost: {self.lost.result().rstrip('.')}.")

    async def close(self) -> None:
        """End the sandbox and all that served it. Its container is removed in the background."""
        self._channel.close("it was closed")
        await self._channel.wait_for_handlers(WIND_UP_SECONDS)

    async def _download(self, op: str, path: str, limit: int) -> bytes:
        content = bytearray()
        async with self._ask({"op": op, "path": _inside(path)}) as stream:
            while data := await stream.read():
                content += data
                if len(content) > limit:
                    raise FileError(f"Cannot read {one_line(path)}: it is over the limit of {limit:,} bytes.")
            if error := (await self._result(stream, _Done)).error:
                raise FileError(f"Cannot read {one_line(path)}: {one_line(error)}.")
        return bytes(content)

    @contextlib.asynccontextmanager
    async def _ask(self, request: Message, seconds: float | None = 0) -> AsyncIterator[Stream]:
        """One request. The guest has `seconds` for it, and `ANSWER_SECONDS` more."""
        if self.is_lost:
            raise self.abandon(self.lost.result())
        try:
            stream = self._channel.open(request)
        except ValueError as error:
            raise UsageError(f"Too long to send to a sandbox: {error}. Put the text in a file.") from error
        try:
            async with asyncio.timeout(None if seconds is None else seconds + ANSWER_SECONDS) as deadline:
                yield stream
        except (ConnectionError, TimeoutError) as error:
            if deadline.expired():
                raise self.abandon("it stopped answering") from error
            if stream.closed.done():
                raise self.abandon("it dropped a request") from error
            raise
        finally:
            stream.close()

    async def _result(self, stream: Stream, model: type[Answer]) -> Answer:
        try:
            return model.model_validate(None if await stream.read() else stream.result)
        except ValidationError as error:
            raise self.abandon("its answer was malformed") from error


def is_plain_path(name: str) -> bool:
    """Whether a relative path from a sandbox can be joined to a host folder and stay inert inside it.

    No part may start with a dot. That rules out `..`, and `.git`, whose settings the host's git would run.
    Nor may one be `HEAD`, without which git takes no folder for a bare repository.
    """
    parts = name.split("/")
    return (
        len(parts) <= 16
        and len(name) <= 512
        and name.isprintable()
        and "head" not in map(str.lower, parts)
        and not set(name) & set("\\:")
        and all(part and part[0] != "." and len(part.encode()) <= 200 for part in parts)
    )


def _inside(path: str) -> str:
    if not path.isprintable():
        raise FileError(f"{one_line(path)} is not a path: it holds a control character.")
    return str(WORKSPACE / path)


async def _feed(stream: Stream, stdin: AsyncIterator[bytes] | None) -> None:
    with contextlib.suppress(ConnectionError):
        if stdin is not None:
            async for data in stdin:
                await stream.write(data)
    stream.end()
