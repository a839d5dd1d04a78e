"""A POST's body is searched for `_method` before the target sees any of it."""

import gzip
import random
import zlib

import pytest

from prelude.egress import reading, uploads
from prelude.egress.http import chunk
from tests.egress.rig import FUNCTIONAL, SHOP, request

POST = f"POST {SHOP}/orders/7"
EVERYTHING = {"host": "shop.example", "allowed": ["functional", "destructive"]}
GZIP, EXPECT = "Content-Encoding: gzip", "Expect: 100-continue"
FILE = random.Random(1).randbytes(600_000)


def large(field):
    return b"note=" + b"a" * 600_000 + b"&" + field


def multipart(field):
    name, _, value = field.partition(b"=")
    part = b'--x\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
    return part % (b"file", FILE) + part % (name, value) + b"--x--\r\n"


BODIES = {
    "gzip": ([GZIP], gzip.compress),
    "two gzip members": ([GZIP], lambda field: gzip.compress(field[:3]) + gzip.compress(field[3:])),
    "deflate": (["Content-Encoding: deflate"], zlib.compress),
    "identity": (["Content-Encoding: identity"], bytes),
    "large": ([], large),
    "large gzip": ([GZIP], lambda field: gzip.compress(large(field))),
    "multipart": (["Content-Type: multipart/form-data; boundary=x"], multipart),
    "expect": ([EXPECT], bytes),
    "chunked": (["Transfer-Encoding: chunked"], large),
}


async def post(proxy, headers, body):
    client, chunked = await proxy.connect(), "Transfer-Encoding: chunked" in headers
    client.send(request(POST, *headers, *([] if chunked else [f"Content-Length: {len(body)}"])))
    if EXPECT in headers:
        assert (await client.head()).startswith(b"HTTP/1.1 100 ")
    client.send(chunk(body[:-9]) + chunk(body[-9:]) + chunk(b"") if chunked else body)
    return await client.answer()


@pytest.mark.parametrize("kind", BODIES)
async def test_a_method_field_in_any_body_is_read_before_the_target_sees_a_byte(new_proxy, kind):
    headers, encode = BODIES[kind]
    proxy = new_proxy(FUNCTIONAL)
    target = await proxy.target()
    assert (await post(proxy, headers, encode(b"_method=DELETE"))).code == "method"
    assert proxy.network.dialled == []
    assert (await post(proxy, headers, body := encode(b"_method=PATCH"))).code == 200
    assert [seen.body for seen in target.seen] == [body]
    assert await proxy.outcome() and proxy.egress.room.left == uploads.MAX_HELD_BYTES


async def test_a_slow_body_is_waited_for(new_proxy, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0)
    proxy = new_proxy(FUNCTIONAL)
    await proxy.target()
    client = await proxy.connect()
    client.send(request(POST, body=b"_method=DELETE")[:-3])
    await proxy.ask(SHOP)
    client.send(b"ETE")
    assert (await client.answer()).code == "method"


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("Content-Encoding: br", b"abc"),
        ("Content-Encoding: gzip, gzip", gzip.compress(gzip.compress(b"a=1"))),
        (GZIP, b"not gzip"),
        (GZIP, gzip.compress(b"a=1")[:-4]),
        (GZIP, gzip.compress(b"a" * 2_000_000)),
        ("A: b", b"a" * 2_000_000),
    ],
    ids=["brotli", "twice", "corrupt", "cut", "bomb", "too large"],
)
async def test_a_body_that_cannot_be_searched_is_refused_unless_any_method_would_pass(
    new_proxy, monkeypatch, header, body
):
    monkeypatch.setattr(uploads, "MAX_HELD_BYTES", 1 << 20)
    monkeypatch.setattr(uploads, "MAX_INFLATED_BYTES", 1 << 20)
    for entry, code in ((FUNCTIONAL, "unreadable-body"), (EVERYTHING, 200)):
        proxy = new_proxy(entry)
        target = await proxy.target()
        assert (await post(proxy, [header], body)).code == code
        assert len(target.seen) == (code == 200)


async def test_a_login_takes_no_hidden_method_and_a_refused_post_is_not_asked_for_its_body(new_proxy):
    login = {"name": "A", "login": {"url": f"{SHOP}/orders/7", "field": "p"}}
    proxy = new_proxy("shop.example", credentials=[login], environ={"PRELUDE_SECRET_A": "made-up"})
    await proxy.target()
    assert (await post(proxy, [GZIP], gzip.compress(b"_method=PUT"))).code == "method"
    assert (await post(proxy, [GZIP], gzip.compress(b"p=1"))).code == 200
    assert (await proxy.ask(f"POST {SHOP}/other", EXPECT, "Content-Length: 9")).code == "method"
