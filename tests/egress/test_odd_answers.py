"""What curl and Chromium read, the proxy reads, and passes on as one message that a strict parser takes."""

import asyncio
import contextlib
import json
from typing import get_args

import h11
import httptools
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from prelude.egress import reading
from prelude.egress.http import CHUNKED, Malformed, parse_response
from prelude.egress.mending import Breach
from prelude.role import Role
from prelude.sandbox import Capture
from prelude.traffic.breach_wording import WORDING
from tests.egress.odd_answers import ANSWERS, OK, PLAIN, Odd, header
from tests.egress.rig import SHOP, request, response, until

CREDENTIAL = {
    "credentials": [{"name": "A", "host": "shop.example", "header": "Authorization", "allow_http": True}],
    "environ": {"PRELUDE_SECRET_A": "marked-secret"},
}


def read_strictly(wire):
    """The status or the proxy's error, the body, the breaches that are named, and what follows."""
    parser = h11.Connection(h11.CLIENT, max_incomplete_event_size=1 << 20)
    parser.send(h11.Request(method="GET", target="/", headers=[("Host", "x")]))
    parser.receive_data(wire)
    parser.receive_data(b"")
    head, body = None, b""
    try:
        while not isinstance(piece := parser.next_event(), h11.EndOfMessage):
            head = piece if isinstance(piece, h11.Response) else head
            body += piece.data if isinstance(piece, h11.Data) else b""
    except h11.RemoteProtocolError:
        assert head, wire
        return "cut", body, "", b""
    # llhttp refuses what h11 forgives, such as a length beside chunks, or a control byte.
    httptools.HttpResponseParser(None).feed_data(wire)
    fields = [*head.headers, *piece.headers]
    breaches = " ".join(value.split()[0].decode() for name, value in fields if name == b"prelude-breach")
    error = dict(fields).get(b"prelude-error", b"").decode()
    return error or head.status_code, body, breaches, parser.trailing_data[0]


async def through(proxy, pieces):
    """All that a client gets of an answer, after which the target closes."""
    target = await proxy.target(None)
    stream = proxy.guest.open({"op": "egress"})
    await stream.write(request(SHOP, "Connection: close"))
    await (peer := await target.peers.get()).head()
    for piece in pieces:
        peer.send(piece)
        await asyncio.sleep(0)
    peer.writer.close()
    wire = b""
    while data := await stream.read():
        wire += data
    return wire


@pytest.mark.parametrize("odd", ANSWERS, ids=str)
async def test_an_odd_answer_goes_on_as_one_valid_message_that_names_its_breach(new_proxy, odd):
    for keys in ({}, CREDENTIAL):
        proxy = new_proxy("shop.example", **keys)
        status, body, breaches, rest = read_strictly(await through(proxy, [odd.wire]))
        assert (status, breaches, rest) == (odd.status, odd.breaches, b"")
        assert body == odd.body or isinstance(status, str)


async def test_it_does_not_matter_where_an_answer_is_split():
    class Drip:
        ended = write = end = close = abort = None

        def __init__(self, wire):
            self.rest = iter(wire)

        async def read(self):
            return bytes(byte for _, byte in zip(range(1), self.rest, strict=False))

    for odd in ANSWERS:
        if odd.status == 200 and len(odd.wire) < 200 and not odd.wire.startswith(b"HTTP/1.1 1"):
            reader = reading.Reader(Drip(odd.wire))
            body = reading.AnswerBody(reader, parse_response(await reader.answer_head()).framing("GET"))
            assert await body.gather(100, insist=True) == odd.body, odd


def test_every_breach_has_an_example_and_its_words():
    assert {name for odd in ANSWERS for name in odd.breaches.split()} == set(get_args(Breach)) == set(WORDING)


def test_the_strict_reader_refuses_what_is_not_mended():
    for line in (b"A: b\x01", b"Content-Length: 5", b"A : b"):
        with pytest.raises((httptools.HttpParserError, AssertionError)):
            read_strictly(header(line).wire)


@pytest.mark.parametrize(
    "line",
    [b"A: b\rPrelude-Refusal: method", b"Prelude-Refusal : method", b"Prelude-Breach: chunk-syntax"],
)
async def test_mending_lets_no_target_speak_in_the_proxys_name(new_proxy, line):
    wire = await through(new_proxy("shop.example"), [header(line).wire])
    assert b"hello" in wire and b"method" not in wire and b"chunk-syntax" not in wire


@pytest.mark.parametrize(
    "wire",
    [
        header(b"A : marked-secret\x01").wire,
        header(b"marked-secret : b").wire,
        header(b"a marked-secret").wire,
        OK + b"Content-Encoding: none\nTransfer-Encoding: chunked\n\n7\nmarked-\n6\nsecret\n0\n\n",
    ],
)
async def test_an_echo_in_a_mended_answer_is_masked(new_proxy, wire):
    seen = await through(new_proxy("shop.example", **CREDENTIAL), [wire])
    assert seen.startswith(OK) and b"marked" not in seen


@pytest.mark.parametrize("method", ["HEAD", "GET"])
async def test_bytes_after_an_answers_end_are_not_taken_for_the_next_answer(new_proxy, method):
    proxy = new_proxy("shop.example")
    target = await proxy.target()
    client = await proxy.connect()
    target.answer = lambda _: response(b"12345")[: -5 if method == "HEAD" else None]
    await client.ask(f"{method} {SHOP}")
    target.all_peers[0].send(b"12345")
    await until(lambda: proxy.network.links[0]._chunks)
    target.answer = lambda _: response(b"second")
    assert (await client.ask(SHOP)).body == b"second"
    assert len(target.all_peers) == 2


NOISE = st.sampled_from([b"\r", b"\n", b"\r\n", b" ", b"\t", b"\0", b"\x0b", b"\x85", b":", b",", b"0", b"+"])


@st.composite
def nearly_heads(draw):
    wire = bytearray(draw(st.sampled_from([odd.wire for odd in ANSWERS if len(odd.wire) < 200])))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(wire) - 1))
        wire[at : at + draw(st.integers(0, 1))] = draw(NOISE)
    return bytes(wire)


def check_head(head):
    """Whatever is read is written so that both strict parsers take it, with the proxy's own framing."""
    try:
        parsed = parse_response(head)
        framing = parsed.framing("GET")
    except Malformed:
        return False
    if parsed.status >= 200 and parsed.status != 304 and framing < 1000:
        body = b"0\r\n\r\n" if framing == CHUNKED else b"a" * max(framing, 0)
        status, _, _, rest = read_strictly(parsed.encode() + body)
        assert (status, rest) == (parsed.status, b"")
        assert not parse_response(parsed.encode()).values(b"prelude-breach")
    return True


@settings(max_examples=300)
@given(nearly_heads())
def test_whatever_is_read_is_written_as_one_valid_message(head):
    event(f"read: {check_head(head)}")


CLIENTS = """
import json, subprocess, sys
from playwright.sync_api import sync_playwright

FETCH = '''async url => { try { const answer = await fetch(url, {cache: "no-store"});
    return [answer.status, await answer.text()] } catch { return null } }'''

def curl(url):
    done = subprocess.run(["curl", "-sm", "20", "-w", "%{stderr}%{http_code}", url], capture_output=True)
    return None if done.returncode else [int(done.stderr), done.stdout.decode(errors="replace")]

with sync_playwright() as playwright:
    page = playwright.chromium.launch().new_page()
    for origin in ("http://localhost:8001", "http://localhost:8000"):
        page.goto(origin)
        urls = [f"{origin}/{number}" for number in range(int(sys.argv[1]))]
        print(json.dumps([[curl(url), page.evaluate(FETCH, url)] for url in urls]))
"""


@pytest.mark.verify
async def test_what_the_real_curl_and_chromium_read_alike_they_read_so_through_the_proxy(
    new_proxy, runtime, image
):
    proxy = new_proxy(
        "localhost:8000",
        {"host": "tcp://localhost:8001", "allowed": ["destructive"]},
        limits={"max_rps": 1000},
    )

    async def answer(peer):
        with contextlib.suppress(asyncio.IncompleteReadError, OSError):
            number = (await peer.request()).head.target[1:]
            peer.send((ANSWERS[int(number)] if number.isdigit() else Odd(PLAIN)).wire)
        peer.writer.close()

    async def serve(target):
        async with asyncio.TaskGroup() as group:
            while peer := await target.peers.get():
                group.create_task(answer(peer))

    serving = asyncio.create_task(serve(await proxy.target(None, port=8000)))
    proxy.network.routes[8001], output = proxy.network.routes[8000], Capture(1 << 20)
    async with await runtime.start(image("tools"), Role.EXEC) as sandbox:
        await sandbox.set_up({}, proxy.egress.network(), proxy.host.handlers)
        await sandbox.run(["python3", "-c", CLIENTS, str(len(ANSWERS))], output.add, timeout=250)
    serving.cancel()
    assert str(output.stdout).count("\n") == 2, str(output.stderr)
    rows = list(zip(ANSWERS, *map(json.loads, str(output.stdout).splitlines()), strict=True))
    alike = [
        (str(odd), direct, proxied) for odd, direct, proxied in rows if direct[0] and direct[0] == direct[1]
    ]
    assert len(alike) > 70 and [row for row in alike if row[1] != row[2]] == []
    others = [odd for odd, direct, _ in rows if any(direct) and direct[0] != direct[1]]
    refused = [str(odd) for odd in others if isinstance(odd.status, str)]
    print(f"{len(rows)} answers, {len(alike)} read alike, {len(others)} by one or differently.", refused)
