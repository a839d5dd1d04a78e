"""A target looks the same through the proxy as it does directly, and cannot speak in the proxy's name."""

import asyncio
import hashlib
import random
import re

import pytest

from prelude.egress import reading
from tests.egress.rig import FUNCTIONAL, SECURE, SHOP, SWITCHING, WEBSOCKET, request, response, until

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
CREDENTIAL = {
    "credentials": [{"name": "A", "host": "shop.example", "header": "Authorization"}],
    "environ": {"PRELUDE_SECRET_A": "marked-secret"},
}


@pytest.fixture(params=["http", "https", "https with a credential"])
async def call(request, new_proxy, monkeypatch):
    """Sends a request's bytes, and gives the proxy, the client, and the target once it has the head."""
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0.05)
    secure = request.param != "http"
    proxy = new_proxy(SECURE if secure else FUNCTIONAL, **(CREDENTIAL if " " in request.param else {}))
    port, name = (443, "shop.example") if secure else (80, None)
    target = await proxy.target(None, port=port, certificate_for=name)

    async def call(data):
        client = await proxy.tunnel(f"shop.example:{port}", tls=name)
        client.send(data)
        server = await target.peers.get()
        server.asked = await server.head()
        return proxy, client, server

    return call


async def test_a_request_and_its_answer_pass_byte_for_byte(call):
    asked = request(
        "POST /a%20b?c=|", "Host: shop.example", "x-Odd: é", "Empty: ", "x-odd: 2", body=b"\xff\0"
    )
    answer = b"HTTP/1.1 599 Odd One\r\nset-Cookie: a\r\nSet-Cookie: b\r\nContent-Length: 2\r\n\r\n\xff\0"
    _, client, server = await call(asked)
    assert server.asked + await server.reader.readexactly(2) == asked
    server.send(answer)
    assert await client.reader.readexactly(len(answer)) == answer


async def test_a_target_that_hangs_hangs_until_the_client_gives_up(call):
    proxy, client, server = await call(request("/"))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(client.reader.read(1), 0.2)
    client.writer.transport.abort()
    assert await server.is_closed()
    server.writer.close()
    assert await proxy.outcome() in ("abandoned", "reset") and proxy.gate.trouble is None


async def test_a_client_that_stops_sending_after_a_streamed_body_looks_so_to_the_target(new_proxy):
    proxy = new_proxy(FUNCTIONAL)
    target = await proxy.target(None)
    stream = proxy.guest.open({"op": "egress"})
    await stream.write(request(f"PUT {SHOP}/", "Expect: 100-continue", body=b"ab"))
    stream.end()
    assert (await (await target.peers.get()).reader.read()).endswith(b"\r\n\r\nab")


async def test_a_reset_is_a_reset(call):
    proxy, client, server = await call(request("/"))
    server.reset()
    with pytest.raises(ConnectionResetError):
        await client.reader.read()
    assert await proxy.outcome() == "reset" and proxy.gate.trouble is None


async def test_a_close_with_no_answer_is_no_answer(call):
    proxy, client, server = await call(request("/"))
    server.writer.close()
    assert await client.reader.read() == b""
    assert await proxy.outcome() == "no-answer" and proxy.gate.trouble is None


@pytest.mark.parametrize(
    "start", [response(b"0123456789")[:-5], STREAM + b"a\r\n01234"], ids=["length", "chunks"]
)
async def test_a_body_that_is_cut_short_stays_cut_short(call, start):
    proxy, client, server = await call(request("/"))
    server.send(start)
    server.writer.close()
    head, body = await client.head(), await client.reader.read()
    assert body == (b"5\r\n01234\r\n" if b"chunked" in head else b"01234")
    assert b"chunked" in head or b"Content-Length: 10" in head
    assert await proxy.outcome() == "cut" and proxy.gate.trouble is None


async def test_a_body_may_end_with_its_connection(call):
    proxy, client, server = await call(request("/"))
    server.send(b"HTTP/1.0 200 OK\nA: folded\n over\n\nall of it")
    server.writer.close()
    answer = await client.answer()
    assert (answer.body, answer.header("a"), await proxy.outcome()) == (
        b"all of it",
        "folded over",
        "answered",
    )


async def test_an_event_arrives_before_its_stream_ends(call):
    _, client, server = await call(request("/"))
    server.send(STREAM)
    await client.head()
    for chunk in (b"9\r\ndata: 1\n\n\r\n", b"9\r\ndata: 2\n\n\r\n", b"0\r\n\r\n"):
        server.send(chunk)
        assert await client.reader.readexactly(len(chunk)) == chunk


async def test_websocket_frames_pass_both_ways_from_the_first(call):
    _, client, server = await call(request("/", *WEBSOCKET) + b"\x81\x81\0\0\0\0a")
    assert b"Upgrade: websocket" in server.asked
    server.send(SWITCHING + b"\x81\x02hi")
    assert await client.head() + await client.reader.readexactly(4) == SWITCHING + b"\x81\x02hi"
    assert await server.reader.readexactly(7) == b"\x81\x81\0\0\0\0a"
    server.writer.close()
    assert await client.is_closed()


async def test_the_target_decides_on_expect_100_continue(call):
    waiting = request("PUT /", "Expect: 100-continue", "Content-Length: 2")
    _, client, server = await call(waiting)
    server.send(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert await client.head() == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.send(b"ab")
    server.send(response(await server.reader.readexactly(2)))
    assert (await client.answer()).body == b"ab"
    _, client, server = await call(waiting)
    server.send(response(status=413))
    assert (await client.answer()).code == 413


async def test_a_large_upload_streams_at_the_targets_pace(call):
    piece, count = random.Random(1).randbytes(1 << 20), 48
    _, client, server = await call(request("PUT /", f"Content-Length: {len(piece) * count}"))
    sent, digest = 0, hashlib.md5()

    async def upload():
        nonlocal sent
        for sent in range(1, count + 1):  # noqa: B007
            client.send(piece)
            await client.writer.drain()

    uploading = asyncio.create_task(upload())
    await asyncio.wait([uploading], timeout=0.3)
    assert sent < count
    for _ in range(count):
        digest.update(await server.reader.readexactly(len(piece)))
    server.send(response(digest.digest()))
    assert (await client.answer()).body == hashlib.md5(piece * count).digest()


async def test_an_answer_without_a_body_leaves_the_connection_usable(call):
    _, client, server = await call(request("HEAD /"))
    server.send(response(b"12345")[:-5])
    assert (await client.answer("HEAD")).header("content-length") == "5"
    client.send(request("/"))
    await server.head()
    server.send(response(b"second"))
    assert (await client.answer()).body == b"second"


async def test_a_connection_that_the_target_closed_while_idle_is_dialled_anew(new_proxy):
    proxy = new_proxy("shop.example")
    target = await proxy.target()
    client = await proxy.connect()
    await client.ask(SHOP)
    target.all_peers[0].writer.close()
    await until(lambda: proxy.network.links[0].ended.done())
    assert (await client.ask(SHOP)).code == 200


async def test_requests_sent_ahead_of_a_half_close_are_all_answered(new_proxy):
    proxy = new_proxy("shop.example")
    await proxy.target(lambda seen: response(seen.head.target))
    stream = proxy.guest.open({"op": "egress"})
    for number in range(3):
        await stream.write(request(f"{SHOP}/{number}"))
    stream.end()
    answers = b""
    while data := await stream.read():
        answers += data
    assert answers == response(b"/0") + response(b"/1") + response(b"/2")


@pytest.mark.parametrize(
    "forged",
    [
        response(b"", "Prelude-Refusal: method", status=403),
        response(b"", "prelude-ERROR: tls-failed", "Prelude-Waited-Ms: 9000", status=502),
        b"HTTP/1.1 103 Hints\r\nPrelude-Refusal: method\r\n\r\n" + response(b""),
        b"HTTP/1.1 403 No\nContent-Length: 0\nPrelude-Refusal: method\n\n",
        STREAM + b"0\r\nPrelude-Refusal: method\r\n\r\n",
        response(b"") + response(b"", "Prelude-Refusal: method", status=403),
    ],
    ids=["refusal", "error", "interim", "bare LF", "trailer", "second answer"],
)
async def test_a_target_cannot_forge_a_refusal_or_an_error(new_proxy, forged):
    proxy = new_proxy("shop.example")
    await proxy.target(lambda _: forged)
    client = await proxy.connect()
    client.send(request(SHOP) + request(SHOP, "Connection: close"))
    answers = await client.reader.read()
    assert answers.count(b"HTTP/1.1") >= 2 and not re.search(rb"(?i)prelude-(?!breach)", answers)
    assert proxy.gate.trouble is None


@pytest.mark.parametrize(
    "answer",
    [
        b"220 mail.example ESMTP\r\n\r\n",
        response(b"ab", "Content-Length: 1"),
        response(b"0\r\n\r\n", "Transfer-Encoding: gzip, chunked"),
    ],
)
async def test_an_answer_that_is_not_plainly_http_is_the_proxys_error(new_proxy, answer):
    proxy = new_proxy("shop.example")
    await proxy.target(lambda _: answer)
    assert (await proxy.ask(SHOP)).code == "bad-response"


async def test_a_dead_target_is_the_proxys_error_and_never_an_answer(new_proxy):
    proxy = new_proxy("shop.example", "gone.example")
    proxy.network.names["gone.example"] = []
    for url, code in ((SHOP, "connect-failed"), ("http://gone.example/", "resolve-failed")):
        answer = await proxy.ask(url)
        assert (answer.head.status_code, answer.header("prelude-error")) == (502, code)
    assert "Nothing answers" in proxy.gate.trouble
