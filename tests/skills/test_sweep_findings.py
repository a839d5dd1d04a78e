"""What the sweep reports, how it ends, and whether its scripts hold."""

import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

OPEN = {"/open": {"get": {}}}


def test_it_works_from_links_when_there_is_no_spec(serve, sweep):
    def answer(seen):
        if seen.path == "/v2":
            return (
                200,
                b'<a href="/v2/cars">Cars</a> <a href="/v2/logout">Out</a>',
                {"Content-Type": "text/html"},
            )
        if seen.path == "/v2/cars":
            return 200, {"cars": [{"id": 7}], "brochure": "/elsewhere"}
        if seen.path.startswith("/v2/cars/"):
            return (500, {}) if seen.path.endswith("/-1") else (200, {})
        return 404, {}

    api = serve(answer)
    result = sweep(api.url + "/v2")

    assert list(result.defects) == [("GET /v2/cars/{id}", "answers 500 when path parameter id is negative")]
    assert {"/v2/logout", "/elsewhere"}.isdisjoint(seen.path for seen in api.log)
    assert "GET /v2/logout" in result.not_tested


def test_schemathesis_reaches_a_combination_and_it_is_shrunk(serve, sweep):
    fields = {name: {"type": "boolean"} for name in "abcd"}
    schema = {"type": "object", "properties": fields, "required": list(fields)}

    def answer(seen):
        return (500, {}) if b'"b": false' in seen.body and b'"d": false' in seen.body else (200, {})

    paths = {"/flags": {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}}
    result = sweep(serve(answer).url, paths, seconds=240, allowed=["functional"])

    assert list(result.defects) == [("POST /flags", "answers 500 when field b and field d are combined")]


def test_a_script_takes_its_credential_from_the_environment_and_spec_text_as_text(
    serve, sweep, execute, tmp_path
):
    path = '/a"""\'\nopen("escaped", "w")#\\'
    broken = True

    def answer(seen):
        if seen.headers.get("X-Key") != "placeholder-1":
            return 401, {}
        return (500, {}) if broken and "seed=x" in seen.target else (200, {})

    api = serve(answer)
    secret = {"PRELUDE_SECRET_ALICE": "placeholder-1"}
    credentials = [{"name": "ALICE", "variable": "PRELUDE_SECRET_ALICE", "header": "X-Key"}]
    [finding] = sweep(api.url, {path: {"get": {}}}, env=secret, credentials=credentials).defects.values()

    assert "\n" not in finding["where"] + finding["title"]
    assert not any(b"placeholder-1" in file.read_bytes() for file in (tmp_path / "api-sweep").rglob("*.*"))
    shown = execute([finding["repro"]], api.url, **secret)
    assert (shown.returncode, shown.stdout) == (1, finding["signature"] + "\n")
    broken = False
    assert execute([finding["repro"]], api.url, **secret).returncode == 0
    assert not (tmp_path / "escaped").exists()


def test_the_proxys_failures_and_rare_crashes_are_not_defects(serve, sweep):
    rare = iter([(500, {})])

    def answer(seen):
        if seen.path == "/proxied" and "?" in seen.target:
            return 502, {}, {"Prelude-Error": "bad-response"}
        if seen.path == "/gateway" and "?limit=x" in seen.target:
            return 502, {}
        return next(rare, (200, {})) if seen.target.startswith("/rare?") else (200, {})

    result = sweep(serve(answer).url, {path: {"get": {}} for path in ("/proxied", "/gateway", "/rare")})

    assert [where for where, _ in result.defects] == ["GET /gateway"]
    assert "GET /rare" in next(r["actual"] for r in result.records if r.get("kind") == "suggestion")


def test_spec_mismatches_are_one_suggestion(serve, sweep):
    documented = {"responses": {"200": {"content": {"application/json": {"schema": {"type": "array"}}}}}}
    answers = {"/right": (200, []), "/shape": (200, {}), "/status": (202, [])}
    api = serve(lambda seen: answers.get(seen.path, (404, {})))
    [record] = sweep(api.url, {path: {"get": documented} for path in answers}).records

    assert record["kind"] == "suggestion" and "repro" not in record
    assert [line.split()[2] for line in record["actual"].splitlines()] == ["/shape", "/status"]


def test_a_target_that_never_finishes_its_headers_cannot_hold_the_sweep(serve, sweep):
    over = threading.Event()

    def answer(seen):
        seen.wire.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not over.wait(0.1):
            seen.wire.write(b"a")

    result = sweep(serve(answer).url, OPEN, seconds=2)
    over.set()

    assert (result.code, result.stderr[-1]) == (0, '{"work_left": true}')
    assert result.not_tested == {"The API": "the time ran out before it was mapped"}


def test_a_machine_that_stalls_past_the_deadline_does_not_hide_that_nothing_was_tested(serve, tool, tmp_path):
    asked, over = threading.Event(), threading.Event()

    def answer(seen):
        asked.set()
        seen.wire.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not over.wait(0.1):
            seen.wire.write(b"a")

    command = [sys.executable, tool / "run", "--max-time", "3"]
    environment = os.environ | {"PRELUDE_TARGET": serve(answer).url}
    with subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as sweep:
        assert asked.wait(30)
        sweep.send_signal(signal.SIGSTOP)
        time.sleep(3)
        sweep.send_signal(signal.SIGCONT)
        _, said = sweep.communicate()
    over.set()

    assert "before it was mapped" in said
    assert said.splitlines()[-1] == '{"work_left": true}'


def test_a_dead_target_is_exit_3(sweep):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = sweep(f"http://127.0.0.1:{closed.getsockname()[1]}")

    assert result.code == 3
    assert result.stderr[-1].startswith("Cannot reach")


def test_a_target_that_is_lost_is_exit_3_and_no_finding(serve, sweep):
    lost = 502, {}, {"Prelude-Error": "connect-failed"}
    api = serve(lambda seen: lost if len(api.log) > 5 else (200, {}))
    result = sweep(api.url, OPEN)

    assert (result.code, result.records) == (3, [])
    assert "stopped answering" in result.stderr[-1]


def test_an_api_that_knows_no_operation_of_its_spec_is_exit_3(serve, sweep):
    result = sweep(serve(lambda seen: (404, {})).url, OPEN)

    assert result.code == 3
    assert "path" in result.stderr[-1]


@pytest.mark.parametrize("content", [None, "{not: [yaml", json.dumps({"some": "json"})])
def test_an_unreadable_spec_is_exit_2(serve, sweep, tmp_path: Path, content):
    if content:
        (tmp_path / "bad.yaml").write_text(content)
    result = sweep(serve(lambda seen: (200, {})).url, "bad.yaml")

    assert result.code == 2
    assert result.stderr == [result.stderr[-1]] and "bad.yaml" in result.stderr[-1]


def test_failing_only_under_the_sweeps_own_concurrency_is_no_defect(serve, sweep):
    database = threading.Lock()

    def answer(seen):
        if seen.path == "/t0" and seen.body == b"[]":
            return 500, {}
        if not database.acquire(blocking=False):
            return 500, {"error": "database is locked"}
        threading.Event().wait(0.004)
        database.release()
        return 200, {}

    post = {"post": {"requestBody": {"content": {"application/json": {}}}}}
    result = sweep(serve(answer).url, {f"/t{n}": post for n in range(3)}, allowed=["functional"])

    assert [where for where, _ in result.defects] == ["POST /t0"]


def test_a_resumed_sweep_sends_what_is_left_and_repeats_no_sound_probe(serve, sweep):
    limit = [{"in": "query", "name": "limit", "schema": {"type": "integer"}}]
    paths = {f"/t{n}": {"get": {"parameters": limit}} for n in range(4)}
    api = serve(lambda seen: (500 if seen.target == "/t0?limit=x" else 200, {}))

    def turn(**options):
        del api.log[:]
        result = sweep(api.url, paths, **options)
        probes = {seen.target for seen in api.log if re.fullmatch(r"/t[123]\?limit=[^&]*", seen.target)}
        return result, probes

    first, early = turn(seconds=4, max_rps=20)
    second, late = turn(resume=True)
    _, afresh = turn()

    assert (first.work_left, second.work_left) == (True, False)
    assert early and late
    assert len(early & late) <= 3  # those in flight when the time ended
    assert early | late == afresh
    assert list(second.defects) == [("GET /t0", "answers 500 when query parameter limit is not a number")]
    assert second.not_tested == {}


def test_a_resumed_sweep_still_lists_and_limits_what_it_left_behind(serve, sweep):
    ids = itertools.count(500)
    api = serve(lambda seen: (201, {"id": next(ids)}) if seen.method == "POST" else (200, {}))
    schema = {"properties": {name: {"type": "string"} for name in "abcdefgh"}}
    paths = {"/notes": {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}}

    first = sweep(api.url, paths, seconds=4, max_rps=20, allowed=["functional"])
    second = sweep(api.url, paths, resume=True, allowed=["functional"])

    [earlier] = [gap for gap in first.progress("not_tested") if gap["what"].startswith("Clean-up")]
    assert earlier in second.progress("not_tested")
    assert 100 <= sum(seen.method == "POST" for seen in api.log) <= 110
