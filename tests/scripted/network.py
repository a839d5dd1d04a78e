"""Targets in the test's own loop. The real proxy reaches them over socket pairs, and dials nothing."""

import asyncio
import contextlib
import inspect
import socket
import time
from email.message import Message

import h11

from prelude.channel import Socket
from tests.servers import Log, Seen

FIRST_PORT = 8001


async def receive(parser, read):
    """The head and the body of the next message, or None when the peer has left."""
    head, body = None, b""
    while not isinstance(event := parser.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            parser.receive_data(await read())
        elif isinstance(event, h11.ConnectionClosed):
            return None
        elif isinstance(event, h11.Data):
            body += event.data
        else:
            head = event
    return head, body


class Server(Log):
    """As `tests.servers.Server`, but `answer` may be a coroutine function, which is how it takes time."""

    def __init__(self, answer, port):
        self.answer, self.seen, self.url = answer, [], f"http://localhost:{port}"
        self.stopped, self._serving = False, set()

    def stop(self):
        self.stopped = True
        for task in self._serving:
            task.cancel()

    def accept(self, link):
        self._serving.add(task := asyncio.create_task(self._serve(link)))
        task.add_done_callback(lambda _: link.close())

    async def _serve(self, link):
        with contextlib.suppress(ConnectionError):
            while request := await receive(h11.Connection(h11.SERVER), link.read):
                await link.write(await self._respond(*request))

    async def _respond(self, head, body):
        headers = Message()
        for name, value in head.headers.raw_items():
            headers[name.decode()] = value.decode()
        seen = Seen(head.method.decode(), head.target.decode(), headers, body, time.monotonic())
        self.seen.append(seen)
        answer = self.answer(seen)
        status, content, *more = await answer if inspect.isawaitable(answer) else answer
        content = content.encode() if isinstance(content, str) else content
        fields = {"Content-Length": len(content), **(more[0] if more else {})}
        lines = [f"HTTP/1.1 {status} X", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
        return "\r\n".join(lines).encode() + (b"" if seen.method == "HEAD" else content)


class Network:
    """In place of the host's resolver and sockets."""

    def __init__(self):
        self.servers = {}

    def serve(self, answer=lambda request: (200, "ok")):
        port = FIRST_PORT + len(self.servers)
        self.servers[port] = Server(answer, port)
        return self.servers[port]

    async def resolve(self, host):
        return ["127.0.0.1"]

    async def connect(self, address, port):
        if port not in self.servers or self.servers[port].stopped:
            raise ConnectionRefusedError
        loop = asyncio.get_running_loop()
        near, far = [(await loop.create_connection(Socket, sock=end))[1] for end in socket.socketpair()]
        self.servers[port].accept(far)
        return near
