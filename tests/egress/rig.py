"""The real proxy behind a real channel, between a client and targets that a test scripts.

Names resolve from a table, and every dial is recorded and led to a server of the test's own, so the
addresses in these tests are only ever values.
"""

import asyncio
import contextlib
import functools
import socket
import ssl
import struct
from dataclasses import dataclass
from pathlib import Path

import h11

from prelude import egress
from prelude.channel import Channel, Socket, splice
from prelude.egress import Dialer, Egress, Gate, Network, RateLimiter, Vault
from prelude.egress.authority import Authority
from prelude.policy import Policy
from prelude.role import Role
from prelude.settings import Config, Settings
from tests.scope.asking import scope_of

PUBLIC = "93.184.216.34"
SHOP = "http://shop.example"
FUNCTIONAL = {"host": "shop.example", "allowed": ["functional"]}
SECURE = {"host": "https://shop.example", "allowed": ["functional"], "ca_file": "ca.pem"}
WEBSOCKET = ("Connection: Upgrade", "Upgrade: websocket")
SWITCHING = b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
TARGETS_CA = Authority()


def request(line, *headers, body=b""):
    """`line` is "METHOD target", or a target to GET. A body gets its length."""
    line = line if " " in line else f"GET {line}"
    length = [f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([f"{line} HTTP/1.1", *headers, *length, "", ""]).encode() + body


def response(body=b"ok", *headers, status=200):
    lines = [f"HTTP/1.1 {status} X", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


@dataclass
class Message:
    """A request or a response, as h11 reads it."""

    head: h11.Request | h11.Response
    body: bytes = b""

    def header(self, name):
        return dict(self.head.headers).get(name.encode(), b"").decode() or None

    @property
    def code(self):
        """The proxy's code, or else the target's status."""
        return self.header("prelude-refusal") or self.header("prelude-error") or self.head.status_code


class Peer:
    """One end of a TCP connection."""

    def __init__(self, reader, writer):
        self.reader, self.writer, self.send = reader, writer, writer.write

    async def answer(self, method="GET"):
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method=method, target="/", headers=[("Host", "x")]))
        return await self._message(parser)

    async def ask(self, line, *headers, body=b""):
        self.send(request(line, *headers, body=body))
        return await self.answer("HEAD" if line.startswith("HEAD ") else "GET")

    async def request(self):
        return await self._message(h11.Connection(h11.SERVER))

    async def head(self):
        return await self.reader.readuntil(b"\r\n\r\n")

    async def secure(self, name, authority):
        await self.writer.start_tls(ssl.create_default_context(cadata=authority), server_hostname=name)

    async def is_closed(self):
        with contextlib.suppress(ConnectionResetError):
            return await self.reader.read(1) == b""
        return True

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.writer.transport.abort()

    async def _message(self, parser):
        parser.receive_data(await self.head())
        message, pieces = Message(parser.next_event()), []
        length = int(message.header("content-length") or 0)
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                # Never past this message's end, as the next one may already be waiting.
                data = await (self.reader.readexactly(length) if length else self.reader.read(65536))
                parser.receive_data(data)
            else:
                pieces.append(event.data)
        message.body = b"".join(pieces)
        return message


class Target:
    """Answers each request with `answer(request)`. With `answer=None`, the test takes `peers` and speaks."""

    def __init__(self, answer):
        self.answer, self.seen, self.peers, self.all_peers = answer, [], asyncio.Queue(), []

    async def handle(self, reader, writer):
        self.all_peers.append(peer := Peer(reader, writer))
        if self.answer is None:
            self.peers.put_nowait(peer)
            return
        with contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while True:
                self.seen.append(message := await peer.request())
                peer.send(self.answer(message))
        writer.close()


class FakeNetwork(Network):
    def __init__(self):
        self.names, self.routes, self.looked_up, self.dialled, self.links = {}, {}, [], [], []

    async def resolve(self, host):
        self.looked_up.append(host)
        if not (addresses := self.names.get(host, [PUBLIC])):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return addresses

    async def connect(self, address, port):
        self.dialled.append((address, port))
        if port not in self.routes:
            raise ConnectionRefusedError
        self.links.append(await self.routes[port]())
        return self.links[-1]


class _Pipe:
    def write(self, data):
        self.other_end.feed(data)

    def is_closing(self):
        return False

    def get_write_buffer_size(self):
        return 0

    def abort(self):
        self.other_end.close("the other end closed")


class _Accepted(Socket):
    def __init__(self, relay):
        super().__init__()
        self.relay = relay

    def connection_made(self, transport):
        super().connection_made(transport)
        self.relay(self)


class Proxy:
    def __init__(self, *targets, environ=None, limiter=None, approve=None, gate=None, policy=None, **keys):
        scope, environ = scope_of(*targets, **keys), environ or {}
        policy = Policy.model_validate(policy or {})
        scope = policy.cap(scope)
        settings = Settings(home=Path("unused"), config=Config(), environ=environ, policy=policy)
        self.network, self.log = FakeNetwork(), []
        self.egress = Egress(
            scope,
            dialer=Dialer(scope, settings, {"ca.pem": TARGETS_CA.certificate}, self.network),
            vault=Vault(scope, environ),
            limiter=limiter or RateLimiter(),
            approve_production=approve,
            observe=self.log.append,
        )
        self.gate = Gate(self.egress, Role.PILOT, **gate or {})
        self.authority = self.egress.authority.certificate
        inward, outward = _Pipe(), _Pipe()
        self.host = outward.other_end = Channel(inward, host=True)
        self.guest = inward.other_end = Channel(outward, host=False)
        self.host.handlers = {"egress": functools.partial(egress.serve, self.gate)}
        self._servers, self._targets, self._clients, self._tasks = [], [], [], []

    async def target(self, answer=lambda _: response(), *, port=80, certificate_for=None):
        """Whatever the proxy dials on `port` leads here."""
        target, tls = Target(answer), certificate_for and TARGETS_CA.context_for(certificate_for)
        self._servers.append(server := await asyncio.start_server(target.handle, "127.0.0.1", 0, ssl=tls))
        self.network.routes[port] = functools.partial(Network().connect, *server.sockets[0].getsockname())
        self._targets.append(target)
        return target

    async def listen(self, **label):
        """A port that leads to the proxy, as a guest's does. A label says that it was meant for a host."""

        def relay(link):
            self._tasks.append(asyncio.create_task(splice(link, self.guest.open({"op": "egress", **label}))))

        server = await asyncio.get_running_loop().create_server(lambda: _Accepted(relay), "127.0.0.1", 0)
        self._servers.append(server)
        return server.sockets[0].getsockname()[1]

    async def connect(self, **label):
        self._clients.append(Peer(*await asyncio.open_connection("127.0.0.1", await self.listen(**label))))
        return self._clients[-1]

    async def tunnel(self, authority, *, tls=None):
        client = await self.connect()
        client.send(request(f"CONNECT {authority}"))
        assert (head := await client.head()).startswith(b"HTTP/1.1 200 "), head
        if tls:
            await client.secure(tls, self.authority)
        return client

    async def ask(self, line, *headers, body=b""):
        return await (await self.connect()).ask(line, *headers, body=body)

    async def outcome(self):
        await until(lambda: self.log)
        return self.log[-1].outcome

    async def close(self):
        self.host.close("the test is over")
        for peer in (*self._clients, *(peer for target in self._targets for peer in target.all_peers)):
            peer.writer.transport.abort()
        for server in self._servers:
            server.close()
        await asyncio.gather(*self._tasks)
