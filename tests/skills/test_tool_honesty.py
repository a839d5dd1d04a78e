"""What the HTTP tools declare and claim, how they take being turned away, and when a script may exit 0."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from toolkit.throttle import asked_wait

from tests.command import wait_until

pytestmark = pytest.mark.slow

OPEN = {"/open": {"get": {}}}
HTML = {"Content-Type": "text/html"}
KEY = {"credentials": [{"name": "ANN", "variable": "PRELUDE_SECRET_ANN", "header": "X-Key"}]}
SECRET = {"PRELUDE_SECRET_ANN": "placeholder"}
LOGIN = {"name": "ANN", "variable": "PRELUDE_SECRET_ANN", "url": "/in", "user": "ann", "field": "password"}
WALLS = {
    "401": (401, {}),
    "403": (403, {}),
    "429": (429, {}),
    "503": (503, {}),
    "a redirect": (302, b"", {"Location": "/accounts/login/?next=/"}),
    "a page": (200, b'<form><input name="p" type="password"></form>', HTML),
}
BODY = {
    "requestBody": {"content": {"application/json": {"schema": {"properties": {"text": {"type": "string"}}}}}}
}
NOTES = {"/notes": {"get": {}, "post": BODY}, "/notes/{id}": {"get": {}, "delete": {}}}


def test_map_declares_a_specs_operations_and_sends_nothing(serve, execute, tool, tmp_path):
    api = serve(lambda seen: (200, {}))
    spec = {"openapi": "3.0.3", "servers": [{"url": "/v1"}], "paths": NOTES | {"/healthz": {"get": {}}}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    done = execute([tool / "run", "--map", "--spec", "spec.json"], api.url)
    units = {each["name"]: each for each in json.loads(done.stderr)["units"]}

    assert (done.returncode, done.stdout, api.log) == (0, "", [])
    assert len(units) == 5
    assert units["DELETE /notes/{id}"]["url"] == api.url + "/v1/notes/{id}"
    assert [name for name, each in units.items() if each["incidental"]] == ["GET /healthz"]


def test_without_a_spec_the_operations_are_the_linked_paths_that_answer_with_data(serve, sweep):
    answers = {
        "/": (200, b'<a href="/cars">Cars</a> <a href="/a.css"></a>', HTML),
        "/cars": (200, [{"id": 7, "links": [{"rel": "delete", "href": "/c/7"}]}]),
        "/cars/7": (200, {}),
    }
    units = sweep(serve(lambda seen: answers.get(seen.path, (404, {}))).url, tool="api-logic").units

    assert {name: each.get("state") for name, each in units.items()} == {
        "GET /cars": None,
        "GET /cars/{id}": None,
        "GET /c/{id}": "out_of_scope",
    }


@pytest.mark.parametrize("wall", WALLS)
def test_a_sweep_that_is_turned_away_claims_nothing_and_leaves_the_verdict_to_the_host(serve, sweep, wall):
    result = sweep(serve(lambda seen: WALLS[wall]).url, OPEN, env=SECRET, **KEY)
    why = result.not_tested["GET /open"]

    assert (result.code, result.progress("tested"), result.progress("blind_spots")) == (0, [], [])
    assert (wall if wall.isdecimal() else "sign-in page") in why
    assert ("ANN was sent" in why) == (wall not in ("429", "503"))
    assert result.units["GET /open"]["why"] == why


@pytest.mark.parametrize("tool", ["api-logic", "graphql-sweep", "security-check"])
def test_the_other_tools_claim_nothing_either(serve, sweep, tool):
    scope = {"graphql": "/graphql", "allowed": ["security-check"], **KEY}
    result = sweep(serve(lambda seen: WALLS["401"]).url, OPEN, tool=tool, env=SECRET, **scope)

    assert (result.code, result.progress("tested"), result.progress("blind_spots")) == (0, [], [])
    assert any("401, although the credential ANN" in why for why in result.not_tested.values())


@pytest.mark.parametrize(
    ("scope", "words"),
    [
        ({}, "the scope has no credential"),
        ({"logins": [LOGIN]}, "the login of ANN"),
        ({"failed": {"ANN": "answered 400"}}, "the sign-in of ANN answered 400"),
    ],
)
def test_a_credential_is_called_missing_only_when_it_is(serve, sweep, scope, words):
    result = sweep(serve(lambda seen: WALLS["401"]).url, OPEN, env=SECRET, **scope)

    assert words in result.not_tested["GET /open"]


def test_retry_after_is_read_in_both_forms():
    assert asked_wait(503, {"retry-after": "30"}) == 30
    assert 500 < asked_wait(429, {"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert asked_wait(429, {"retry-after": "soon"}) == asked_wait(429, {}) < 1
    assert asked_wait(503, {}) is asked_wait(200, {"retry-after": "30"}) is None


def test_a_request_is_sent_again_once_the_pause_that_was_asked_for_is_over(serve, client):
    arrivals = []

    def answer(seen):
        arrivals.append(time.monotonic())
        return (429, {}, {"Retry-After": "1"}) if len(arrivals) == 1 else (200, {})

    assert client(serve(answer).url).get("/").status == 200
    assert arrivals[1] - arrivals[0] >= 1


@pytest.mark.parametrize("throttled", ["/p0", "/p"])
def test_a_pause_that_outlasts_the_tool_holds_for_one_path_or_for_all(serve, sweep, throttled):
    api = serve(lambda seen: (429, {}, {"Retry-After": "3600"}) if throttled in seen.path else (200, {}))
    result = sweep(
        api.url, {f"/p{n}": {"get": {}} for n in range(20)}, tool="api-sweep", seconds=20, max_rps=2000
    )
    paths = [seen.path for seen in api.log]

    assert (result.code, paths.count("/p0")) == (0, 1)
    assert len(result.progress("tested")) == (19 if throttled == "/p0" else 0)
    assert any("3600 s" in why for why in result.not_tested.values()) == (throttled == "/p")


class Breakable:
    """An API with a defect, which can be mended or put behind a wall."""

    def __init__(self, defective, mended):
        self.answer, self._mended = defective, mended

    def __call__(self, seen):
        return self.answer(seen)

    def endings(self, run):
        """How a script ends behind each wall, and once the defect is mended."""
        endings = {}
        for name, answer in {
            **{n: (lambda _, a=a: a) for n, a in WALLS.items()},
            "mended": self._mended,
        }.items():
            self.answer = answer
            done = run()
            endings[name] = done.returncode != 0, done.stdout
        return endings


UNDECIDED = dict.fromkeys(WALLS, (True, "")) | {"mended": (False, "")}


def listing(total):
    return lambda seen: (200, {"total": total, "items": [{"id": n} for n in (1, 2, 3)]})


def crash(status):
    return lambda seen: (status, {}) if "seed=x" in seen.target else (200, {})


def cors(origin):
    headers = {"Access-Control-Allow-Credentials": "true"}
    return lambda seen: (
        200,
        {},
        headers | {"Access-Control-Allow-Origin": origin or seen.headers.get("Origin", "")},
    )


@pytest.mark.parametrize(
    ("tool", "defective", "mended"),
    [
        ("api-sweep", crash(500), crash(400)),
        ("api-sweep", crash(500), crash(403)),
        ("api-logic", listing(7), listing(3)),
        ("security-check", cors(None), cors("https://shop.example")),
    ],
)
def test_a_script_exits_0_only_when_it_saw_the_right_behaviour(
    serve, sweep, execute, tool, defective, mended
):
    api = serve(target := Breakable(defective, mended))
    [finding] = sweep(
        api.url, OPEN, tool=tool, env=SECRET, allowed=["security-check"], **KEY
    ).defects.values()

    assert finding["signature"] in execute([finding["repro"]], api.url, **SECRET).stdout.splitlines()
    assert target.endings(lambda: execute([finding["repro"]], api.url, **SECRET)) == UNDECIDED


@pytest.mark.parametrize("name", ["api-sweep", "api-logic"])
@pytest.mark.parametrize("ending", ["SIGTERM", "a lost target"])
def test_a_tool_that_is_cut_short_lists_what_it_could_not_remove(serve, tool, tmp_path, name, ending):
    ids, rows = itertools.count(500), {}

    def answer(seen):
        if len(rows) >= 3 and ending == "a lost target":
            return 502, {}, {"Prelude-Error": "connect-failed"}
        if seen.method == "POST":
            row = {"id": next(ids), "text": seen.body.decode("latin-1")[:99]}
            rows[f"/notes/{row['id']}"] = row
            return 201, row
        return (503, {}) if seen.method == "DELETE" else (200, rows.get(seen.path, []))

    (tmp_path / "spec.json").write_text(json.dumps({"openapi": "3.0.3", "paths": NOTES}))
    scope = json.dumps({"allowed": ["functional", "destructive"], "max_rps": 30})
    environment = os.environ | {"PRELUDE_TARGET": serve(answer).url, "PRELUDE_SCOPE": scope}
    command = [sys.executable, tool.with_name(name) / "run", "--spec", "spec.json", "--max-time", "60"]
    with subprocess.Popen(
        command, env=environment, cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as running:
        wait_until(lambda: len(rows) >= 3 or running.poll() is not None)
        made = list(rows)[:2]
        if ending == "SIGTERM":
            running.send_signal(signal.SIGTERM)
        _, said = running.communicate()
    lists = [line for line in said.splitlines() if '"Clean-up of' in line]

    assert len(made) == 2 and all(path in " ".join(lists) for path in made), said
