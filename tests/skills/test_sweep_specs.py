"""Specs load, however odd, and never lead out of the scope."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rest.cases import render
from rest.documents import Unreadable, parse
from rest.mapping import NothingFound, map_api
from rest.samples import Sampler
from toolkit.errors import OutOfTime, UsageError

pytestmark = pytest.mark.slow


def with_body(schema, **rest):
    post = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    return json.dumps({"openapi": "3.0.3", "paths": {"/a": {"post": post}}, **rest})


@pytest.fixture
def load(serve, client, tmp_path):
    def read(text):
        (tmp_path / "spec").write_text(text)
        return map_api(client(serve(lambda seen: (200, {})).url), str(tmp_path / "spec"))

    return read


@pytest.mark.parametrize(
    ("name", "count", "request_line"),
    [
        ("petstore-separate/spec/swagger.yaml", 4, "GET /api/pets?limit=-1"),
        ("uspto.yaml", 3, "GET /ds-api/oa_citations/v1/fields"),
        ("tictactoe.yaml", 3, "GET /board/1/4"),
    ],
)
def test_published_specs_are_swept_on_the_target(serve, sweep, inputs, name, count, request_line):
    """The OpenAPI Initiative's examples."""
    api = serve(lambda seen: (200, {}))
    result = sweep(api.url, inputs / "openapi" / name, seconds=4, allowed=["functional", "destructive"])

    assert result.code == 0
    assert f"has {count} operations" in result.stderr[0]
    assert request_line in {f"{seen.method} {seen.target}" for seen in api.log}
    assert {seen.headers["Host"] for seen in api.log} == {api.url.removeprefix("http://")}
    assert not any("$ref" in record["actual"] for record in result.records)


def test_references_are_fetched_from_the_target_and_nowhere_else(serve, client, tmp_path):
    other = serve(lambda seen: (200, {"type": "integer"}))
    (local := tmp_path / "local.json").write_text('{"type": "integer"}')
    references = {"near": "parts/near.json", "far": other.url + "/far.json", "file": local.as_uri()}
    spec = with_body({"properties": {name: {"$ref": url} for name, url in references.items()}})
    pages = {"/openapi.json": (200, spec.encode()), "/parts/near.json": (200, {"type": "integer"})}
    api = map_api(client(serve(lambda seen: pages.get(seen.path, (404, {}))).url))

    assert api.operations[0].body["properties"] == {"near": {"type": ["integer"]}, "far": {}, "file": {}}
    assert other.log == []
    assert len(api.flaws) == 2


def test_a_reference_to_another_target_of_the_scope_is_fetched_as_nobody(serve, client, monkeypatch):
    monkeypatch.setenv("PRELUDE_SECRET_ANN", "placeholder")
    parts = {"/far.json": (200, {"items": {"$ref": "item.json"}}), "/item.json": (200, {"type": "integer"})}
    inside, outside = (serve(lambda seen: parts.get(seen.path, (404, {}))) for _ in range(2))
    references = {"in": f"{inside.url}/far.json", "out": f"{outside.url}/far.json"}
    references["acts"] = f"{inside.url}/users/1/delete"
    spec = with_body({"properties": {name: {"$ref": url} for name, url in references.items()}})
    target = serve(lambda seen: (200, spec.encode()))
    credentials = [{"variable": "PRELUDE_SECRET_ANN", "header": "X-Key"}]

    api = map_api(client(target.url, targets=[{"origin": inside.url}], credentials=credentials))

    assert api.operations[0].body["properties"]["in"] == {"items": {"type": ["integer"]}}
    assert [(seen.path, "X-Key" in seen.headers) for seen in inside.log] == [(path, False) for path in parts]
    assert "X-Key" in target.log[0].headers
    assert outside.log == []
    assert api.flaws[0] == f"$ref {references['out']} was not followed: its host is not in the scope"


def test_an_operation_that_is_a_reference_keeps_its_parameters_and_its_body(serve, sweep, tmp_path):
    (tmp_path / "parts").mkdir()
    files = {
        "api.yaml": "openapi: 3.0.3\npaths:\n"
        "  /notes: {post: {$ref: parts/add.yaml}}\n  /notes/{id}: {get: {$ref: parts/read.yaml}}",
        "parts/add.yaml": "requestBody: {content: {application/json: {schema: {$ref: note.yaml}}}}",
        "parts/note.yaml": "{type: object, required: [title], properties: {title: {type: string}}}",
        "parts/read.yaml": "parameters: [{name: id, in: path, required: true, schema: {type: integer}}]",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    api = serve(lambda seen: (500 if b'{"title": "' + b"a" * 201 in seen.body else 200, {}))

    [finding] = sweep(api.url, "api.yaml", seconds=5, allowed=["functional"]).records

    assert finding["title"] == "POST /notes answers 500 when field title is long"


def test_a_path_item_that_is_a_reference_keeps_what_it_names_and_what_stands_beside_it(load):
    named = {name: [{"in": "query", "name": name}] for name in ("shared", "own")}
    item = {"$ref": "#/item", "parameters": {"$ref": "#/named/shared"}, "post": {}}
    get = {"$ref": "#/operation", "parameters": named["own"]}
    spec = {"openapi": "3.0.3", "paths": {"/a": item}, "item": {"get": get}, "operation": {}, "named": named}

    found = {o.label: [p.name for p in o.parameters] for o in load(json.dumps(spec)).operations}

    assert found == {"GET /a": ["shared", "own"], "POST /a": ["shared"]}


@pytest.mark.parametrize(("version", "kept"), [("3.0.3", {}), ("3.1.0", {"maximum": 5})])
@pytest.mark.parametrize("reference", ["#/count", "#whole"])
def test_what_stands_beside_a_schemas_reference_counts_from_openapi_3_1(load, version, kept, reference):
    count = {"$anchor": "whole", "type": "integer"}
    api = load(with_body({"$ref": reference, "maximum": 5}, openapi=version, count=count))

    assert api.operations[0].body == {"type": ["integer"]} | kept


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(
            (text, text)
            for text in ("no", "On", "y", "12:30", "2024-01-02", "1_000", "0b1", "=", "<<", "1.2.3")
        ),
        *[("010", 10), ("0o10", 8), ("0x1F", 31), ("1e3", 1000.0), ("-.5", -0.5), ("True", True)],
        *[("~", None), ("", None), ("'1'", "1"), ("!!str 1", "1"), ("{<<: {a: 1}}", {"a": 1})],
        ("{200: a, true: b, null: c, 1.10: d}", {"200": "a", "true": "b", "null": "c", "1.10": "d"}),
    ],
)
@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_is_read_as_version_1_2(text, value, saved):
    read = parse(f"%YAML 1.2\r\n---\r\nkey: {text}\r\n".encode(saved))

    assert repr(read) == repr({"key": value})


PIECES = [*"-?:,[]{}#|>'\" \n", ": ", "&a ", "*a", "<<", "a", "1", "0x", ".", "\x00", "$ref"]
TAGS = [f"!!{name} " for name in ("int", "float", "bool", "timestamp", "binary", "set", "omap", "map", "x")]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES + TAGS), max_size=12))
def test_any_text_is_read_or_refused_with_a_reason(pieces):
    try:
        parse("".join(pieces).encode())
    except Unreadable as error:
        assert str(error).startswith("it is not usable")


def test_a_documentation_page_leads_to_the_spec(serve, client):
    page = 200, b'<script>SwaggerUIBundle({url: "/x/openapi-7.json"})</script>', {"Content-Type": "text/html"}
    pages = {"/docs": page, "/x/openapi-7.json": (200, with_body({}).encode())}
    api = map_api(client(serve(lambda seen: pages.get(seen.path, (404, {}))).url))

    assert [operation.label for operation in api.operations] == ["POST /a"]


@pytest.mark.parametrize(
    ("given", "declared", "served"),
    [
        ("", "/v1", "/v1"),
        ("/v1", "/v1", "/v1"),
        ("/app", "/v1", "/app/v1"),
        ("", "/v1", ""),
        ("/beta", "/v1", "/beta"),
    ],
)
def test_the_prefix_is_the_one_that_the_target_answers(serve, client, tmp_path, given, declared, served):
    spec = {"swagger": "2.0", "host": "api.invalid", "basePath": declared, "paths": {"/a": {"get": {}}}}
    (tmp_path / "spec").write_text(json.dumps(spec))
    api = serve(lambda seen: (200 if seen.path == served + "/a" else 404, {}))

    assert map_api(client(api.url + given), str(tmp_path / "spec")).operations[0].prefix == served


def test_a_search_that_time_cut_short_does_not_say_that_there_is_no_spec(serve, client):
    def stop_the_clock(seen):
        hurried.deadline = 0
        return 404, {}

    hurried = client(serve(stop_the_clock).url)
    with pytest.raises(OutOfTime):
        map_api(hurried)
    with pytest.raises(NothingFound, match="Found no spec"):
        map_api(client(serve(lambda seen: (404, {})).url))


def test_recursive_references_end(load):
    node = {"properties": {name: {"$ref": "#/node"} for name in "ab"} | {"c": {"$ref": "#/loop"}}}
    api = load(with_body({"$ref": "#/node"}, node=node, loop={"$ref": "#/loop"}))

    assert api.operations[0].body == {"properties": {"a": {}, "b": {}, "c": {}}}


def test_an_alias_bomb_stays_small(load):
    levels = "".join(
        f"l{n + 1}: &l{n + 1} {{properties: {{a: *l{n}, b: *l{n}, c: *l{n}}}}}\n" for n in range(40)
    )
    parameter = "{in: body, name: b, schema: *l40, example: *l40}"
    api = load(
        f"swagger: '2.0'\nl0: &l0 {{}}\n{levels}paths: {{/a: {{post: {{parameters: [{parameter}]}}}}}}"
    )

    assert 1000 < len(json.dumps(api.operations[0].body)) < 50_000


@pytest.mark.parametrize(
    "text",
    [
        "l0: &l0 {a: 1}\n" + "".join(f"l{n + 1}: &l{n + 1} {{<<: *l{n}, k{n}: 1}}\n" for n in range(2000)),
        "deep: " + "[" * 100_000,
        "deep: " + "{a: " * 100_000,
    ],
    ids=["merges", "lists", "mappings"],
)
def test_other_bombs_are_the_users_error(load, text):
    harmless = "openapi: 3.0.0\npaths: {/a: {get: {}}}\n"

    assert len(load(harmless).operations) == 1
    with pytest.raises(UsageError, match="not usable"):
        load(harmless + text)


def test_slips_and_dialects_are_evened_out(load):
    schema = {"allOf": [{"type": "int", "minimum": 1, "exclusiveMinimum": True}], "nullable": True}
    api = load(with_body(schema))

    assert api.operations[0].body == {"type": ["integer", "null"], "exclusiveMinimum": 1}
    assert api.flaws == ["'int' is not a JSON Schema type"]


def test_nonsense_in_any_place_does_not_stop_the_rest(load):
    nonsense = {
        "parameters": [1, {"in": [], "name": {}}, {"in": "query", "name": "q", "type": {}}],
        "responses": [],
    }
    paths = {"/a": 1, "/b": {"get": [], "post": nonsense | {"requestBody": {"content": {"x": None}}}}}

    assert [o.label for o in load(json.dumps({"openapi": 3, "servers": "x", "paths": paths})).operations] == [
        "POST /b"
    ]


def ordinary(load, paths, **rest):
    """The fullest ordinary request of each operation."""
    operations = load(json.dumps({"openapi": "3.1.0", "paths": paths, **rest})).operations
    return [render(Sampler(each, everything=True, literal=True).case()) for each in operations]


@pytest.mark.parametrize("spelt", ["{id}", "{id:int}", "{id?}", "{*id}", r"{id:\d{1,3}}", ":id", "<int:id>"])
def test_a_routers_own_spelling_of_a_variable_is_read(load, spelt):
    get = {"parameters": [{"in": "path", "name": "id", "example": 7}]}

    assert ordinary(load, {f"/a/{spelt}/:b": {"get": get}})[0].path == "/a/7/:b"


def test_a_path_or_an_operation_may_have_a_server_of_its_own(load):
    servers = [{"url": "api.shop.example/v{n}", "variables": {"n": {"default": 1}}}]
    paths = {
        "/a": {"get": {}},
        "/b": {"servers": [{"url": "/old"}], "get": {}, "post": {"servers": [{"url": "/"}]}},
    }

    assert [each.path for each in ordinary(load, paths, servers=servers)] == ["/v1/a", "/old/b", "/b"]


@pytest.mark.parametrize(
    ("parameter", "query"),
    [
        ({"schema": {"type": "array", "minItems": 2, "items": {"const": 1}}}, "q=1&q=1"),
        (
            {"style": "pipeDelimited", "schema": {"type": "array", "minItems": 2, "items": {"const": 1}}},
            "q=1%7C1",
        ),
        (
            {"content": {"application/json": {"schema": {"properties": {"a": {"const": 1}}}}}},
            "q=%7B%22a%22%3A%201%7D",
        ),
    ],
)
def test_a_query_parameter_is_written_in_its_style(load, parameter, query):
    get = {"parameters": [{"in": "query", "name": "q"} | parameter]}

    assert ordinary(load, {"/a": {"get": get}})[0].path == f"/a?{query}"


@pytest.mark.parametrize(("mapping", "value"), [({}, "Cat"), ({"cat": "#/Cat"}, "cat")])
def test_a_discriminator_gets_the_value_that_selects_its_alternative(load, mapping, value):
    schema = {"oneOf": [{"$ref": "#/Cat"}], "discriminator": {"propertyName": "kind", "mapping": mapping}}
    # ASP.NET lists these types, in this order.
    content = {name: {"schema": schema} for name in ("application/json-patch+json", "application/json")}
    cat = {"properties": {"kind": {"type": "string"}}}
    [sent] = ordinary(load, {"/a": {"post": {"requestBody": {"content": content}}}}, Cat=cat)

    assert (sent.headers["Content-Type"], json.loads(sent.body)) == ("application/json", {"kind": value})


def test_all_of_keeps_what_each_part_says_of_a_property(load):
    parts = [{"properties": {"n": rule}} for rule in ({"type": "integer", "maximum": 5}, {"maximum": 9})]

    assert load(with_body({"allOf": parts})).operations[0].body == parts[0] | {
        "properties": {"n": {"type": ["integer"], "maximum": 5}}
    }


def test_what_cannot_be_read_or_sent_is_named_and_the_allowlist_is_read(serve, client):
    listed, unlisted = (serve(lambda seen: (200, {"get": {}})) for _ in range(2))
    paths = {
        "/a": {"$ref": f"{listed.url}/a.json"},
        "/b": {"$ref": f"{unlisted.url}/b.json"},
        "/c": {"trace": {}},
    }
    target = serve(lambda seen: (200, {"openapi": "3.1.0", "paths": paths}))
    api = map_api(client(target.url, allowlist=[listed.url]))

    assert ([each.label for each in api.operations], unlisted.log) == (["GET /a"], [])
    assert api.gaps == [
        (f"What the spec keeps in {unlisted.url}/b.json", "its host is not in the scope"),
        ("TRACE /c", "no tool sends that method"),
    ]
