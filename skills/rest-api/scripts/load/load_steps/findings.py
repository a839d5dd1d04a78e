"""Writes a script for a failure or a slowdown, and reports it if the script shows it.

A rerun is not marked as load, so a script keeps within the scope's ordinary rate.
"""

import subprocess
import sys

from toolkit import output
from toolkit.client import Client
from toolkit.exchange import Request
from toolkit.finding import Finding, save_script
from toolkit.scripts import SERVED

from load_steps.wrk import Failures, Step

NOTHING = "/prelude-no-such-page"
_STARVED = "(?i)database|pool"  # as in step.lua
_HEAD = '''#!/usr/bin/env python3
"""Prints the signature and exits 1 while the API at PRELUDE_TARGET has this defect."""
import http.client, os, re, statistics, sys, time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

SIGNATURE = {signature!r}
PATH = {path!r}
TARGET = urlsplit(os.environ["PRELUDE_TARGET"])


def get(path, alone=False):
    """The status, the milliseconds that were not spent at Prelude's rate limit, and the body."""
    connect = http.client.HTTPSConnection if TARGET.scheme == "https" else http.client.HTTPConnection
    connection, started = connect(TARGET.netloc, timeout=15), time.monotonic()
    connection.request("GET", path, headers={headers})
    response = connection.getresponse()
    body = response.read()
    if alone:
        served(response, body, usual={usual!r})
        assert response.status < 400, f"it is answered {{response.status}} without load"
    waited = int(response.getheader("Prelude-Waited-Ms", 0))
    return response.status, (time.monotonic() - started) * 1000 - waited, body.decode(errors="replace")

'''
_FAILS = """
for _ in range(5):
    get(PATH, alone=True)
for _ in range(5):
    with ThreadPoolExecutor({crowd}) as pool:
        answers = list(pool.map(get, [PATH] * {crowd}))
    for status, _, body in answers:
        if status == {status} and re.search({words!r}, body):
            print(status, ascii(body[:300]), SIGNATURE, sep="\\n")
            sys.exit(1)
    time.sleep(1.1)  # so that the rate limit lets the next through together
assert any(status < 400 for status, _, _ in answers), "no request of the crowd was accepted"
"""
_SLOWER = """
# A request for nothing shows what the network and a busy machine add.
own = statistics.median(get(PATH, alone=True)[1] - get({nothing!r})[1] for _ in range(9))
print(f"It takes {{own:.0f}} ms of its own; in the earlier run, {earlier:.0f}.")
if own > {limit}:
    print(SIGNATURE)
    sys.exit(1)
"""


def fails_under_load(client: Client, where: str, path: str, step: Step, failures: Failures) -> bool:
    """Any other error may be the target shedding load on purpose."""
    if failures.crashed:
        status, words, signature = 500, "", "answers 500 when requests come at once"
        seen = f"{failures.crashed} answers were 500"
    elif failures.starved:
        status, words, signature = 503, _STARVED, "runs out of connections when requests come at once"
        seen = f"{failures.starved} answers were a 503 that blames a database or a pool"
    else:
        return False
    crowd = max(2, min(step.connections * 2, 32, int(client.settings.scope.max_rps)))
    return _report(
        client,
        path,
        _FAILS.format(crowd=crowd, status=status, words=words),
        where=where,
        signature=signature,
        severity="high" if failures.crashed else "medium",
        expected="The same answer as for a single request, or a 429 or 503 that sheds the load on purpose.",
        actual=f"With {step.connections} connections at {step.rps:g} requests/s, {seen}.",
        basis="The server says that it failed, under a load that the scope allows. Single requests succeed.",
    )


def is_slower(client: Client, where: str, path: str, earlier: float, now: float, limit: float) -> bool:
    return _report(
        client,
        path,
        _SLOWER.format(nothing=NOTHING, earlier=earlier, limit=limit),
        where=where,
        signature="is slower than in the earlier run",
        severity="low",
        expected=f"At most {limit:g} ms more than a request for nothing.",
        actual=f"A single request takes {now:.0f} ms more than one for nothing; earlier, {earlier:.0f} ms.",
        basis="The project's earlier run, in notes/sweep/load.json. Remove its entry to accept this.",
    )


def _report(
    client: Client,
    path: str,
    body: str,
    *,
    where: str,
    signature: str,
    severity: str,
    expected: str,
    actual: str,
    basis: str,
) -> bool:
    where = output.line(where, 150)
    credential = client.settings.credential
    headers = f"{{{credential.header!r}: os.environ[{credential.variable!r}]}}" if credential else "{}"
    ordinary = client.send(Request("GET", path, cleared=path))  # a page may have a place to sign in
    usual = ordinary.obstacle if ordinary.succeeded else None
    head = _HEAD.format(signature=signature, path=path, headers=headers, usual=usual)
    script = save_script("load", " ".join(signature.split()[:2]), where, signature, head + SERVED + body)
    try:
        done = subprocess.run(
            [sys.executable, script], capture_output=True, text=True, timeout=client.remaining - 0.2
        )
        shown = signature in done.stdout.splitlines()
    except subprocess.TimeoutExpired:
        shown = True  # it was measured once, and the reruns will tell
    if shown:
        Finding(
            title=f"{where} {signature}",
            severity=severity,
            where=where,
            expected=expected,
            actual=actual,
            basis=basis,
            repro=script,
            signature=signature,
        ).report()
    return shown
