import asyncio
import base64
import gzip
import html
import json
import zlib
from urllib.parse import parse_qs, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.egress import Vault, policy, reading
from prelude.egress.credentials import MAX_BASIC_PAIRS
from prelude.egress.echoes import PIECE_BYTES, Echoes, Scrubber
from prelude.egress.http import Head, chunk
from prelude.errors import UsageError
from tests.egress.rig import SECURE, SHOP, SWITCHING, WEBSOCKET, request, response
from tests.scope.asking import scope_of

SECRET, PLACEHOLDER = 'marked s3cret/"&é', "prelude-ALICE-placeholder"
ENVIRON = {"PRELUDE_SECRET_ALICE": SECRET}
LOCAL = "http://localhost"
HEADER = {"name": "ALICE", "host": "localhost/api", "header": "Authorization"}
FORM, JSON = "Content-Type: application/x-www-form-urlencoded", "Content-Type: application/json"


@pytest.fixture
def with_credential(new_proxy):
    def make(credential=HEADER, *targets):
        local = {"host": "localhost", "allowed": ["functional"]}
        return new_proxy(local, *targets, credentials=[credential], environ=ENVIRON)

    return make


def login(field):
    return {"name": "ALICE", "login": {"url": f"{LOCAL}/login", "field": field}}


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def test_a_sandbox_sees_a_placeholder_unless_the_scope_exposes_the_value():
    for keys, seen in (({}, PLACEHOLDER), ({"expose": True}, SECRET)):
        vault = Vault(scope_of(credentials=[HEADER | keys]), ENVIRON | {"OTHER": "x"})
        assert vault.environment == {"PRELUDE_SECRET_ALICE": seen}


@pytest.mark.parametrize("environ", [{}, {"PRELUDE_SECRET_ALICE": "one\r\nX-Injected: two"}])
def test_a_missing_or_multi_line_value_is_an_error_that_names_its_variable(environ):
    with pytest.raises(UsageError, match="PRELUDE_SECRET_ALICE"):
        Vault(scope_of(credentials=[HEADER]), environ)


async def test_a_value_goes_only_in_the_declared_header_to_the_declared_place(with_credential):
    proxy = with_credential(HEADER, "shop.example")
    target = await proxy.target()
    bearer = f"authorization: Bearer {PLACEHOLDER}"
    await proxy.ask(f"POST {LOCAL}/api?{PLACEHOLDER}", bearer, f"X: {PLACEHOLDER}", body=PLACEHOLDER.encode())
    await proxy.ask(f"{LOCAL}/other", bearer), await proxy.ask(f"{SHOP}/api", bearer)
    await proxy.ask(f"{LOCAL}/api")
    carried = [seen.header("authorization") for seen in target.seen]
    assert carried == [f"Bearer {SECRET}", f"Bearer {PLACEHOLDER}", f"Bearer {PLACEHOLDER}", None]
    assert str(target.seen).count("s3cret") == 1
    assert "s3cret" not in str(proxy.log)


async def test_basic_authentication_is_swapped_inside_its_encoding_and_back(with_credential):
    proxy = with_credential()
    target = await proxy.target(lambda seen: response(seen.header("authorization").encode()))
    answer = await proxy.ask(f"{LOCAL}/api", f"Authorization: {basic(f'al:{PLACEHOLDER}')}")
    assert target.seen[0].header("authorization") == basic(f"al:{SECRET}")
    assert answer.body.decode() == basic(f"al:{PLACEHOLDER}")


async def test_basic_pairs_are_bounded_and_the_known_ones_go_on_working(with_credential):
    proxy = with_credential()
    await proxy.target()
    client = await proxy.connect()
    codes = [
        (await client.ask(f"{LOCAL}/api", f"Authorization: {basic(f'{user}:{PLACEHOLDER}')}")).code
        for user in ("u" * 600, *range(MAX_BASIC_PAIRS + 1), 0)
    ]
    assert codes == ["credential-spread", *[200] * MAX_BASIC_PAIRS, "credential-spread", 200]


async def test_a_form_login_gets_the_value_only_in_its_field_at_its_url(with_credential):
    proxy = with_credential(login("user[password]"))
    target = await proxy.target()
    body = f"note={PLACEHOLDER}&user%5Bpassword%5D={PLACEHOLDER}".encode()
    for line in (f"POST {LOCAL}/login", f"POST {LOCAL}/comments", f"PUT {LOCAL}/login"):
        await proxy.ask(line, FORM, body=body)
    assert parse_qs(target.seen[0].body.decode()) == {"note": [PLACEHOLDER], "user[password]": [SECRET]}
    assert [seen.body for seen in target.seen[1:]] == [body, body]


async def test_a_json_login_gets_the_value_even_in_slow_chunks(with_credential, monkeypatch):
    monkeypatch.setattr(reading, "PATIENCE_SECONDS", 0)
    proxy = with_credential(login("user.password"))
    target = await proxy.target()
    client = await proxy.connect()
    client.send(request(f"POST {LOCAL}/login", JSON, "Transfer-Encoding: chunked"))
    await asyncio.sleep(0.05)
    sent = {"password": PLACEHOLDER, "user": {"password": PLACEHOLDER}}
    client.send(chunk(json.dumps(sent).encode()) + chunk(b""))
    await client.answer()
    assert json.loads(target.seen[0].body) == sent | {"user": {"password": SECRET}}


@pytest.mark.parametrize("body", [b"[1]", b'"password"', b"7", b"{", b"\xff", b"[" * 9999], ids=range(6))
async def test_a_login_that_is_not_the_declared_shape_passes_unchanged(with_credential, body):
    proxy = with_credential(login("password"))
    target = await proxy.target()
    await proxy.ask(f"POST {LOCAL}/login", JSON, body=body)
    assert target.seen[0].body == body


async def test_a_value_crosses_plain_http_only_where_the_scope_says_so(with_credential):
    remote, header = HEADER | {"host": "shop.example"}, f"Authorization: {PLACEHOLDER}"
    strict = with_credential(remote, "http://shop.example", SECURE)
    plain, secure = await strict.target(), await strict.target(port=443, certificate_for="shop.example")
    assert (await strict.ask(SHOP, header)).code == "credential-over-http" and plain.all_peers == []
    await strict.ask("https://shop.example/", header)
    lenient = with_credential(remote | {"allow_http": True}, "shop.example")
    allowed = await lenient.target()
    await lenient.ask(SHOP, header)
    assert secure.seen[0].header("authorization") == allowed.seen[0].header("authorization") == SECRET


@pytest.mark.parametrize(
    "echo", [SECRET, quote_plus(SECRET), html.escape(SECRET), json.dumps(SECRET)[1:-1], basic(SECRET)[6:]]
)
@pytest.mark.parametrize("coding", ["identity", "gzip", "deflate"])
async def test_an_echo_comes_back_as_the_placeholder_in_compressed_bodies_too(with_credential, echo, coding):
    proxy = with_credential()
    body = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress}[coding](f"<{echo}>".encode())
    target = await proxy.target(lambda _: response(body, f"Content-Encoding: {coding}", f"X-Echo: {echo}"))
    answer = await proxy.ask(f"{LOCAL}/", "Accept-Encoding: br, gzip, zstd")
    assert (answer.body.decode(), answer.header("x-echo")) == (f"<{PLACEHOLDER}>", PLACEHOLDER)
    assert (answer.header("content-encoding"), target.seen[0].header("accept-encoding")) == (None, "gzip")


@pytest.mark.parametrize(
    "body",
    [gzip.compress(b"clean"), gzip.compress(b"clean")[:-4], b"not gzip"],
    ids=["whole", "cut short", "not gzip"],
)
async def test_a_body_with_no_echo_passes_byte_for_byte_even_when_corrupt(with_credential, body):
    proxy = with_credential()
    await proxy.target(lambda _: response(body, "Content-Encoding: gzip"))
    answer = await proxy.ask(f"{LOCAL}/")
    assert (answer.body, answer.header("content-encoding")) == (body, "gzip")


async def test_a_compressed_stream_that_ends_early_is_not_made_whole(with_credential):
    proxy = with_credential()
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    await proxy.target(lambda _: head + chunk(gzip.compress(b"text")[:-4]) + chunk(b""))
    client = await proxy.connect()
    client.send(request(f"{LOCAL}/"))
    assert await proxy.outcome() == "cut"
    assert (await client.reader.read()).endswith(chunk(b"text"))


async def test_an_answer_that_cannot_be_searched_is_withheld(with_credential):
    proxy = with_credential()
    await proxy.target(lambda _: response(b"opaque", "Content-Encoding: br"))
    assert (await proxy.ask(f"{LOCAL}/")).code == "unreadable-encoding"


async def test_an_echo_in_a_websocket_frame_is_masked(with_credential):
    proxy, echo = with_credential(), SECRET.encode()
    target = await proxy.target(lambda _: SWITCHING + bytes([0x81, len(echo)]) + echo)
    client = await proxy.connect()
    client.send(request(f"{LOCAL}/", *WEBSOCKET, "Sec-WebSocket-Extensions: permessage-deflate"))
    await client.head()
    assert (await client.reader.readexactly(2 + len(echo)))[2:] == b"*" * len(echo)
    assert target.seen[0].header("sec-websocket-extensions") is None


async def test_kept_exchanges_are_bounded_and_hold_what_the_sandbox_sent_and_saw(new_proxy, monkeypatch):
    monkeypatch.setattr(policy, "KEPT_EXCHANGES", 2)
    local = {"host": "localhost", "allowed": ["functional"]}
    proxy = new_proxy(local, credentials=[login("p")], environ=ENVIRON, gate={"keep": True})
    await proxy.target(lambda seen: response(seen.body))
    small, large = f"p={PLACEHOLDER}".encode(), b"x" * 300_000
    for body in (small, large, small):
        await proxy.ask(f"POST {LOCAL}/login", FORM, body=body)
    kept = [(each.request_body, each.response_body) for each in proxy.gate.kept]
    assert kept == [(small, small), (large[: policy.KEPT_BODY_BYTES],) * 2]
    assert (len(proxy.log), len(proxy.gate.latest)) == (3, 2)


def scrubber_for(secrets, *headers):
    echoes = Echoes()
    for secret in secrets:
        echoes.add(secret, b"#")
    return echoes, Scrubber(echoes, Head(1, list(headers)))


letters = st.text("ab", min_size=1, max_size=5).map(str.encode)


@given(st.lists(letters, min_size=1, max_size=3), st.lists(letters, max_size=8))
def test_an_echo_is_found_wherever_the_body_is_split(secrets, pieces):
    echoes, scrubber = scrubber_for(secrets)
    clean = b"".join(part for piece in (*pieces, b"") for part in scrubber.feed(piece))
    assert clean == echoes.replace(b"".join(pieces))


def test_a_compression_bomb_is_inflated_in_bounded_pieces():
    _, scrubber = scrubber_for([b"secret"], (b"Content-Encoding", b"gzip"))
    sizes = [len(piece) for piece in scrubber.feed(gzip.compress(bytes(8 << 20)) * 2)]
    assert sum(sizes) == 16 << 20 and max(sizes) <= PIECE_BYTES
