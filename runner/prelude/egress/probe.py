"""A request of the host's own. It passes a gate, the log and the rate limit like a sandbox's."""

import asyncio
import contextlib

from prelude.egress.connection import Connection
from prelude.egress.http import Headers, RequestHead
from prelude.egress.outcomes import Exchange
from prelude.egress.policy import Gate
from prelude.egress.reading import Reader
from prelude.scope import Url


class _OneRequest:
    """A client that sends its request, and discards the answer."""

    def __init__(self, request: bytes) -> None:
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._unsent = request

    async def read(self) -> bytes:
        data, self._unsent = self._unsent, b""
        return data

    async def write(self, data: bytes) -> None:
        pass

    def end(self) -> None:
        pass

    close = abort = end


async def probe(gate: Gate, method: str, url: Url, headers: Headers, body: bytes, seconds: float) -> Exchange:
    """`gate` must keep its exchanges. After `seconds` the request is given up."""
    head = RequestHead(
        1, [(b"Host", url.authority.encode()), *headers, (b"Connection", b"close")], method, ""
    )
    if body:
        head.add(b"Content-Length", b"%d" % len(body))
    connection = Connection(gate, Reader(_OneRequest(head.encode(str(url)) + body)))
    try:
        with contextlib.suppress(OSError):
            async with asyncio.timeout(seconds):
                await connection.serve_requests()
    finally:
        connection.drop_upstream()
    return gate.kept[-1]
