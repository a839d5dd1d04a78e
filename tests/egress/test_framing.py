"""The proxy and the target must agree on where a request ends."""

import asyncio

import h11
import pytest
import uvloop
from hypothesis import event, given, settings
from hypothesis import strategies as st

from prelude.egress import reading
from prelude.egress.http import MAX_HEAD_BYTES
from tests.egress.rig import FUNCTIONAL, SHOP, Proxy, request, response, until

POST = b"POST http://shop.example/ HTTP/1.1\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
AMBIGUOUS = {
    "length and chunks": POST + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "two lengths": POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "a list of lengths": POST + b"Content-Length: 1, 1\r\n\r\na",
    "a signed length": POST + b"Content-Length: +1\r\n\r\na",
    "another coding": POST + b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
    "an empty coding": POST + b"Transfer-Encoding:\r\n\r\n",
    "chunks twice": POST + b"Transfer-Encoding: chunked\r\n" * 2 + b"\r\n0\r\n\r\n",
    "a space before the colon": POST + b"Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
    "an underscore": POST + b"Transfer_Encoding: chunked\r\n\r\n",
    "a folded header": POST + b"A: b\r\n Content-Length: 1\r\n\r\n",
    "a bare LF": POST + b"A: b\nContent-Length: 1\r\n\r\na",
    "a bare CR": POST + b"A: b\rContent-Length: 1\r\n\r\na",
    "a NUL": POST + b"A: b\0\r\n\r\n",
    "two hosts": POST + b"Host: shop.example\r\n" * 2 + b"\r\n",
    "chunks in HTTP/1.0": CHUNKED.replace(b"1.1", b"1.0") + b"0\r\n\r\n",
    "a chunk's size in 0x": CHUNKED + b"0x1\r\na\r\n0\r\n\r\n",
    "a chunk too long": CHUNKED + b"1\r\nab\r\n0\r\n\r\n",
    "an LF in a chunk's extension": CHUNKED + b"1;a\nb\r\na\r\n0\r\n\r\n",
    "a lower-case method": b"delete http://shop.example/ HTTP/1.1\r\n\r\n",
    "a head too large": POST + b"A: " + b"a" * (MAX_HEAD_BYTES - len(POST) - 3),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
async def test_ambiguous_framing_is_a_400_with_nothing_forwarded(new_proxy, name):
    proxy = new_proxy(FUNCTIONAL)
    client = await proxy.connect()
    client.send(AMBIGUOUS[name])
    answer = await client.answer()
    assert (answer.head.status_code, answer.code) == (400, "bad-request")
    assert proxy.network.dialled == []


async def test_chunks_are_written_afresh_without_extensions_or_trailers(new_proxy):
    proxy = new_proxy(FUNCTIONAL)
    target = await proxy.target(None)
    (await proxy.connect()).send(CHUNKED + b"01;x=y\r\na\r\n1\r\nb\r\n0\r\nX-HTTP-Method: DELETE\r\n\r\n")
    peer = await target.peers.get()
    await peer.head()
    assert await peer.reader.readuntil(b"0\r\n\r\n") == b"2\r\nab\r\n0\r\n\r\n"


async def test_a_bad_chunk_in_a_streamed_body_cuts_the_upload_there(new_proxy, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0)
    proxy = new_proxy(FUNCTIONAL)
    target = await proxy.target(None)
    client = await proxy.connect()
    client.send(CHUNKED.replace(b"POST", b"PUT"))
    peer = await target.peers.get()
    await peer.head()
    client.send(b"1\r\na\r\n" + request("DELETE /"))
    assert await peer.reader.read() == b"1\r\na\r\n"


@pytest.mark.parametrize(
    ("body", "is_last"), [(request("DELETE /"), True), (b"DELETE /?", True), (b'{"a": 1}', False)]
)
async def test_a_body_that_could_pass_for_a_request_is_the_last_on_its_connection(new_proxy, body, is_last):
    proxy = new_proxy("shop.example")
    target = await proxy.target()
    answer = await proxy.ask(SHOP, body=body)
    assert (
        target.seen[0].header("connection") == answer.header("connection") == ("close" if is_last else None)
    )


async def test_a_refused_requests_body_is_not_taken_for_the_next_request(new_proxy):
    proxy = new_proxy("shop.example")
    target = await proxy.target()
    client = await proxy.connect()
    assert (await client.ask(f"POST {SHOP}/", body=request(f"{SHOP}/hidden"))).code == "method"
    assert (await client.ask(f"{SHOP}/next")).code == 200
    assert [seen.head.target for seen in target.seen] == [b"/next"]


NOISE = st.sampled_from([b"\r", b"\n", b"\r\n", b" ", b"\t", b"\0", b"\x0b", b"\x85", b":", b",", b"0", b"_"])
HEADERS = st.sampled_from(
    [
        *(b"Host: shop.example", b"Empty:", b"A:  b\xff ", b"Connection: close", b"Upgrade: h2c"),
        *(b"Connection: upgrade, content-length, transfer-encoding", b"Upgrade: websocket"),
        *(b"Content-Length: 3", b"Transfer-Encoding: Chunked", b"Expect: 100-continue"),
    ]
)


@st.composite
def nearly_requests(draw):
    method = draw(st.sampled_from([b"GET", b"POST", b"PUT"]))
    body = draw(st.sampled_from([b"", b"abc", b"0\r\n\r\n", request("DELETE /x", "Host: shop.example")]))
    framing, wire = draw(
        st.sampled_from(
            [
                (b"Content-Length: %d" % len(body), body),
                (
                    b"Transfer-Encoding: chunked",
                    b"%x;e\r\n%b\r\n0\r\nT: 1\r\n\r\n" % (len(body) + 1, body + b"."),
                ),
            ]
        )
    )
    headers = draw(st.permutations([framing, *draw(st.lists(HEADERS, max_size=2))]))
    data = bytearray(b"\r\n".join([method + b" http://shop.example/a?b HTTP/1.1", *headers, b"", wire]))
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(data) - 1))
        data[at : at + draw(st.integers(0, 1))] = draw(NOISE)
    return bytes(data)


def read_with_h11(data):
    """The first request, its body if that is whole, and what follows."""
    parser = h11.Connection(h11.SERVER)
    parser.receive_data(data)
    head, body = parser.next_event(), b""
    while isinstance(piece := parser.next_event(), h11.Data):
        body += piece.data
    return head, body if isinstance(piece, h11.EndOfMessage) else None, parser.trailing_data[0]


async def forwarded(data):
    """What the proxy judged and carried, and the bytes of each connection to the target."""
    proxy = Proxy(FUNCTIONAL)
    target = await proxy.target(None)
    received = []

    async def record():
        while peer := await target.peers.get():
            wire = b""
            while more := await peer.reader.read(65536):
                wire += more
                if read_with_h11(wire)[1] is not None:
                    break
            peer.send(response(b"", "Connection: close"))
            received.append(wire + await peer.reader.read())

    recording = asyncio.create_task(record())
    stream = proxy.guest.open({"op": "egress"})
    await stream.write(data)
    stream.end()
    await asyncio.wait([stream.closed, recording], timeout=30, return_when=asyncio.FIRST_COMPLETED)
    assert not recording.done(), recording.exception()
    await until(lambda: len(received) == len(proxy.network.dialled))
    recording.cancel()
    await proxy.close()
    return [each for each in proxy.log if each.status == 200], received


@settings(max_examples=400)
@given(nearly_requests())
def test_whatever_is_forwarded_is_the_same_single_request_to_h11(data):
    judged, received = uvloop.run(forwarded(data))
    event(f"forwarded: {len(received)}")
    assert len(judged) == len(received) <= 1
    for exchange, wire in zip(judged, received, strict=True):
        head, body, rest = read_with_h11(wire)
        assert (head.method.decode(), head.target.decode()) == (exchange.method, exchange.url.target)
        assert rest == b""
        try:
            # h11 insists on a Host header, which the proxy adds where it is missing.
            named = any(name.lower() == b"host" for name, _ in exchange.request_headers)
            sent = read_with_h11(data if named else data.replace(b"\r\n", b"\r\nHost: shop.example\r\n", 1))
        except h11.RemoteProtocolError:
            continue
        assert (sent[0].method, sent[1]) == (head.method, body)
        assert set(head.headers) - set(sent[0].headers) <= {
            *((b"connection", b"close"), (b"connection", b"Upgrade"))
        }


def test_the_differential_test_sees_a_request_and_would_see_a_second():
    (_,), (wire,) = uvloop.run(forwarded(CHUNKED + b"1\r\na\r\n0\r\n\r\n"))
    assert read_with_h11(wire)[1:] == (b"a", b"")
    assert read_with_h11(wire + request("DELETE /"))[2] != b""
