"""The daemon's life: listens, hands each request to `Operations`, and leaves when idle."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prelude.daemon import address
from prelude.daemon.operations import Operations
from prelude.daemon.peer import MAX_LINE_BYTES, Peer
from prelude.errors import as_failure

# Threads only wait on the engine, so there can be many more than cores.
THREADS = 64
REST_SECONDS = 2


class Daemon:
    def __init__(self, build: str) -> None:
        self._build = build
        self._operations = Operations()
        self._peers: set[asyncio.Task[object]] = set()
        self._leaving = asyncio.Event()
        self._last_busy = self._last_rest = time.monotonic()
        self._threads = ThreadPoolExecutor(THREADS)

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(self._threads)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._leaving.set)
        path = Path(address.SOCKET)
        path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(address.SOCKET)
        path.chmod(0o600)
        server = await asyncio.start_unix_server(self._attend, sock=listener, limit=MAX_LINE_BYTES)
        # Without its socket, as when the home is deleted, nobody can reach it again.
        while not self._leaving.is_set() and path.exists():
            if self._peers or self._operations.busy:
                self._last_busy = time.monotonic()
            elif time.monotonic() - self._last_busy > self._operations.idle_seconds:
                break
            elif self._last_rest < self._last_busy < time.monotonic() - REST_SECONDS:
                self._rest()
            await self._operations.warm_runtimes.drain()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), 0.5)
        server.close()
        path.unlink(missing_ok=True)
        await self._operations.stop_all()
        if self._peers:
            await asyncio.wait(self._peers, timeout=2)

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer, task = Peer(reader, writer), asyncio.current_task()
        assert task
        self._peers.add(task)
        try:
            busy = self._busy_besides_one()
            await peer.send({"event": "hello", "build": self._build, "pid": os.getpid(), "busy": busy})
            request = await peer.receive()
            try:
                if request["op"] in ("quit", "retire"):
                    if result := request["op"] == "quit" or not self._busy_besides_one():
                        self._leaving.set()
                else:
                    result = await peer.while_connected(self._operations.perform(peer, request))
            except Exception as error:
                if peer.gone:
                    return
                failure = as_failure(error)
                await peer.send({"event": "failed", "message": str(failure), "exit_code": failure.exit_code})
            else:
                await peer.send({"event": "done", "result": result})
        except ConnectionError:
            pass
        finally:
            self._peers.discard(task)
            self._last_busy = time.monotonic()
            writer.close()

    def _rest(self) -> None:
        """Give back what a busy spell took. A pool's threads never leave by themselves."""
        before, self._threads = self._threads, ThreadPoolExecutor(THREADS)
        asyncio.get_running_loop().set_default_executor(self._threads)
        before.shutdown(wait=False)
        gc.collect()
        self._last_rest = time.monotonic()

    def _busy_besides_one(self) -> bool:
        return self._operations.busy or len(self._peers) > 1
