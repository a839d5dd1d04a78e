"""A breach of HTTP becomes one low finding, whose script runs here with the real curl and proxy."""

import asyncio
import itertools
import json
import os
import sys

import pytest

from prelude.egress import Gate
from prelude.egress.probe import probe
from prelude.project.redaction import Redactor
from prelude.role import Role
from prelude.scope import parse_url
from prelude.traffic.answers import read_answer
from prelude.traffic.breaches import Breaches
from tests.egress.odd_answers import CHUNKED, OK, PLAIN, header
from tests.egress.rig import SHOP, Proxy, response

WRITING = {"host": "shop.example", "allowed": ["functional", "destructive"]}
CREDENTIAL = {
    "credentials": [{"name": "A", "host": "shop.example", "header": "Authorization", "allow_http": True}],
    "environ": {"PRELUDE_SECRET_A": "marked-secret"},
}
SPACED = header(b"X-Shop : 1").wire


class Run:
    def __init__(self, proxy, folder):
        self.proxy, self.script = proxy, folder / "repro.py"
        self.breaches = Breaches(proxy.egress.scope, parse_url(SHOP), proxy.egress.vault.environment)

    async def send(self, line, *headers, body=b""):
        method, path = line.split()
        url = parse_url(path if "://" in path else SHOP + path)
        exchange = await probe(Gate(self.proxy.egress, Role.PILOT, keep=True), method, url, headers, body, 30)
        self.breaches.add(exchange, read_answer(exchange))

    def claim(self, *secrets):
        [(claim, script)] = self.breaches.take(Redactor(secrets))
        self.script.write_bytes(script)
        return claim

    async def rerun(self, scope=WRITING):
        env = {"PATH": os.environ["PATH"], "PRELUDE_TARGET": SHOP, **self.proxy.egress.vault.environment}
        env["http_proxy"] = f"http://127.0.0.1:{await self.proxy.listen()}"
        env |= {"PRELUDE_SCOPE": json.dumps(scope)} if scope else {}
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec(sys.executable, "-S", self.script, env=env, **pipes)
        lines = (await process.communicate())[0].decode().splitlines()
        return lines[-1] if process.returncode else "mended"


@pytest.fixture
async def start(tmp_path):
    proxies = []

    async def start(answer, *others, **keys):
        proxies.append(proxy := Proxy(WRITING, *others, **keys))
        return Run(proxy, tmp_path), await proxy.target(answer)

    yield start
    for proxy in proxies:
        await proxy.close()


@pytest.mark.parametrize(
    ("wire", "breach"),
    [(SPACED, "space-before-colon"), (OK + CHUNKED + b"\r\n2 \r\nok\r\n0\r\n\r\n", "chunk-syntax")],
)
async def test_many_answers_give_one_finding_whose_script_follows_the_target(start, wire, breach):
    run, target = await start(lambda _: wire)
    for line in ("DELETE /notes/7", "GET /notes/7", "GET /notes?limit=1", "GET /notes", "GET /tags"):
        await run.send(line)
    claim = run.claim()
    assert (claim.kind, claim.severity, claim.steps) == ("defect", "low", ["GET /notes"])
    assert "5 answers" in claim.actual and run.breaches.take(Redactor()) == []
    assert await run.rerun() == claim.signature == f"BREAKS HTTP: {breach}"
    assert "prelude replay" in await run.rerun(scope=None)
    target.answer = lambda _: response(status=503)
    assert "Could not tell" in await run.rerun()
    target.answer = lambda _: PLAIN
    assert await run.rerun() == "mended"


@pytest.mark.parametrize("method", ["DELETE", "PUT"])
async def test_a_script_writes_only_to_an_object_that_it_made_and_removes_that(start, method):
    numbers = itertools.count(7)

    def answer(seen):
        if seen.head.method == b"POST":
            return response(b'{"id": %d}' % next(numbers), status=201)
        return response(b"done" * (seen.head.method.decode() == method), status=204)

    run, target = await start(answer)
    await run.send("POST /notes", (b"Content-Type", b"application/json"), body=b'{"a": "\xc3\xa9"}')
    await run.send(f"{method} /notes/7")
    signature = run.claim().signature
    target.seen.clear()
    assert await run.rerun() == signature
    sent = [b"%b %b" % (seen.head.method, seen.head.target) for seen in target.seen]
    assert sent == [b"POST /notes", *[b"PUT /notes/8"] * (method == "PUT"), b"DELETE /notes/8"]
    assert (target.seen[0].body, target.seen[0].header("content-type")) == (
        '{"a": "é"}'.encode(),
        "application/json",
    )


@pytest.mark.parametrize(
    "line", ["DELETE /notes/7", "POST /orders/7/pay", "GET /logout", "GET /a?k=the-secret"]
)
async def test_what_cannot_safely_be_sent_again_is_a_suggestion_until_something_can(start, line):
    run, _ = await start(lambda _: SPACED)
    await run.send(line)
    suggestion = run.claim("the-secret")
    assert (suggestion.kind, run.script.read_bytes()) == ("suggestion", b"")
    await run.send("GET /notes")
    defect = run.claim("the-secret")
    assert (defect.kind, defect.identity) == ("defect", suggestion.identity)


async def test_a_script_names_its_credential_and_holds_no_session(start):
    def answer(seen):
        return SPACED if seen.header("authorization") == "Bearer marked-secret" else response(status=401)

    run, _ = await start(answer, **CREDENTIAL)
    placeholder = run.proxy.egress.vault.environment["PRELUDE_SECRET_A"].encode()
    await run.send("GET /me", (b"Authorization", b"Bearer " + placeholder), (b"Cookie", b"sid=a1b2c3"))
    assert run.claim().signature == await run.rerun()
    script = run.script.read_text()
    assert "${PRELUDE_SECRET_A}" in script and "marked" not in script and "a1b2c3" not in script


async def test_only_a_target_of_the_scope_gets_a_finding(start):
    run, _ = await start(lambda _: SPACED, "api.example", egress_allowlist=["cdn.example"])
    await run.send("GET http://cdn.example/a")
    await run.send("GET http://api.example/a")
    claim = run.claim()
    assert (claim.where, await run.rerun()) == ("HTTP answers of http://api.example", claim.signature)
