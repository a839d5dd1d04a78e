"""The API tools on what the host draws from recorded requests."""

import json
from urllib.parse import parse_qsl

import pytest
from rest.cases import render
from rest.mapping import map_spec
from rest.samples import Sampler

from prelude.job.specs import Specs
from prelude.project.redaction import Redactor
from prelude.scope import Scope
from tests.recordings import collection, request, save

ORDER = {"title": "Milk", "sku": "A-100", "lines": [{"unit": "kg"}], "tags": []}
RECORDED = collection(
    request("GET {{base}}/notes?shelf=dairy&limit=5&offset=0"),
    request("POST {{base}}/notes", ORDER, {"X-Region": "eu"}),
    base="https://api.shop.example",
)


@pytest.fixture
def given(tmp_path):
    """The files that a sandbox would get."""

    def convert(*documents):
        specs = Specs(save(tmp_path, *documents), tmp_path, None, Scope.empty(), Redactor())
        for name, file in specs.files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(file.content)
        return [path.replace("/workspace", str(tmp_path)) for path in specs.paths]

    return convert


def notes(seen):
    """It takes only what the recording knows. It fails on a limit of 0 and a long title, and skips a row."""
    if seen.path != "/notes":
        return 404, {}
    try:
        if seen.method == "GET":
            query = dict(parse_qsl(seen.target.partition("?")[2]))
            limit, offset = int(query.get("limit", 50)), int(query.get("offset", 0))
            assert query["shelf"] == "dairy" and limit >= 0 and offset >= 0
            rows = [{"id": n} for n in range(1, 13)][offset + bool(offset) :][:limit]
            return (200, {"total": 12, "items": rows}) if limit else (500, {})
        sent = json.loads(seen.body)
        assert sent | {"title": "Milk"} == ORDER and seen.headers["X-Region"] == "eu"
        return 500 if len(sent["title"] + "") > 200 else 200, {}
    except (AssertionError, KeyError, TypeError, ValueError, RecursionError):
        return 400, {}


@pytest.mark.slow
def test_recorded_values_seed_the_probes_and_the_logic_checks(serve, sweep, given):
    url, [spec] = serve(notes).url, given(RECORDED)

    assert set(sweep(url, spec, seconds=6, allowed=["functional"]).defects) == {
        ("GET /notes", "answers 500 when query parameter limit is zero"),
        ("POST /notes", "answers 500 when field title is long"),
    }
    assert {where for where, _ in sweep(url, spec, seconds=10, tool="api-logic").defects} == {"GET /notes"}


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["api-sweep", "api-logic"])
def test_a_finding_on_another_target_names_it_and_its_script_goes_there(serve, sweep, given, execute, tool):
    site, api = serve(lambda seen: (200, {})), serve(notes)
    result = sweep(api.url, given(RECORDED)[0], seconds=5, tool=tool, env={"PRELUDE_RUN_TARGET": site.url})
    (where, signature), finding = next(iter(result.defects.items()))
    rerun = execute([finding["repro"]], site.url)

    assert where == f"GET {api.url}/notes" and where in result.units
    assert (rerun.returncode, rerun.stdout.splitlines()[-1], site.log) == (1, signature, [])


def test_a_recorded_request_becomes_an_example_of_the_specs_operation(client, given):
    body = {"properties": {"sku": {"type": "string", "maxLength": 20}, "gift": {"type": "boolean"}}}
    paths = {
        "/users/{name}/orders": {
            "post": {"requestBody": {"content": {"application/json": {"schema": body}}}}
        },
        "/users/{name}": {"get": {}},
        "/users/me": {"get": {}},
    }
    recorded = collection(
        request("GET /v1/users/ann?full=true"),
        request("GET /v1/users/me"),
        request("POST /v1/users/7/orders", {"sku": "A-100"}),
        request("GET /v1/unlisted"),
    )
    spec = {"openapi": "3.0.3", "servers": [{"url": "/v1"}], "paths": paths}
    found = {o.label: o for o in map_spec(client("http://localhost:9"), *given(recorded, spec)).operations}
    sent = {label: render(Sampler(each, recorded=True).case()) for label, each in found.items()}

    assert list(found) == [
        "POST /users/{name}/orders",
        "GET /users/{name}",
        "GET /users/me",
        "GET /v1/unlisted",
    ]
    assert sent["GET /users/{name}"].path == "/v1/users/ann?full=true"
    assert sent["POST /users/{name}/orders"].body == b'{"sku": "A-100"}'
    assert found["POST /users/{name}/orders"].body["properties"]["sku"]["maxLength"] == 20


def test_two_specs_with_one_path_under_two_servers_keep_both(client, given):
    specs = [
        {"openapi": "3.0.3", "servers": [{"url": v}], "paths": {"/a": {"get": {}}}}
        for v in ("/v1", "/v2", "/v2")
    ]
    api = map_spec(client("http://localhost:9"), *given(*specs))

    assert [each.label for each in api.operations] == ["GET /v1/a", "GET /v2/a"]
