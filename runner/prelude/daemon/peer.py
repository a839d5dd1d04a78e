"""The daemon's side of one command's connection."""

import asyncio
import base64
import contextlib
import json
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from prelude.channel import Message
from prelude.errors import InfrastructureError
from prelude.events import Event

MAX_LINE_BYTES = 64 * 1024 * 1024


class Peer:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.gone = False
        self._reader, self._writer = reader, writer
        self._stdin: asyncio.Queue[bytes] = asyncio.Queue()

    async def send(self, event: Event, run: str | None = None) -> None:
        if self._writer.is_closing():
            self.gone = True
            raise ConnectionResetError("the command left")
        self._writer.write(json.dumps({**event, "run": run} if run else event).encode() + b"\n")
        await self._writer.drain()

    async def receive(self) -> Message:
        line = b""
        with contextlib.suppress(ConnectionError):
            line = await self._reader.readline()
        if not line.endswith(b"\n"):
            self.gone = True
            raise ConnectionResetError("the command left")
        message: Message = json.loads(line)
        return message

    async def stdin(self) -> AsyncIterator[bytes]:
        """Each piece is asked for, so none piles up here, and a command that leaves is noticed at once."""
        while True:
            await self.send({"event": "want-stdin"})
            if not (data := await self._stdin.get()):
                return
            yield data

    async def while_connected(self, work: Coroutine[None, None, Any]) -> Any:
        """Do the work, and cancel it if the command leaves."""
        working, listening = asyncio.create_task(work), asyncio.create_task(self._listen())
        await asyncio.wait((working, listening), return_when=asyncio.FIRST_COMPLETED)
        listening.cancel()
        if not working.done():
            working.cancel()
            await asyncio.wait([working])
        if working.cancelled():
            raise InfrastructureError("The job was stopped.")
        return working.result()

    async def _listen(self) -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                self._stdin.put_nowait(base64.b64decode((await self.receive())["stdin"]))
