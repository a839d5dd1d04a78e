"""What the GraphQL sweep may send, where it gets a schema, and what it takes for a crash."""

import json

import pytest
from graphql import build_schema, graphql_sync, introspection_from_schema
from graphql_sweep.oracles import crash_in
from graphql_sweep.practice import PLANTED, SDL, Garden
from toolkit.exchange import Ending, Request, Response

pytestmark = pytest.mark.slow

SHOWN_BY_QUERIES = {(where, signature) for where, signature in PLANTED if where.startswith("query")}


def test_behind_a_read_only_scope_it_proves_what_queries_show_and_sends_no_mutation(prelude):
    garden = Garden(defective=True)
    with garden:
        url = garden.url
        scope = prelude.scope({"host": url, "graphql": "/graphql"}, limits={"max_rps": 500})
        report = prelude.json("test", f"{url}/graphql", "--scope", scope, "--reruns", 1)

    proved = {each["title"] for each in report["findings"] if each["verdict"] == "reproduced"}
    assert proved == {" ".join(each) for each in SHOWN_BY_QUERIES}
    assert not [query for query in garden.asked if query.startswith("mutation")]
    assert "mutation createPlant" in [gap["what"] for gap in report["not_tested"]]


def test_it_changes_only_what_it_made(sweep):
    garden = Garden(defective=False)
    before = json.dumps(garden.plants)

    with garden:
        url = garden.url
        result = sweep(url, seconds=200, tool="graphql-sweep", allowed=["functional", "destructive"])

    assert (result.code, result.defects) == (0, {})
    assert "mutation deletePlant" in " ".join(result.progress("tested"))
    assert "mutation deleteAllPlants" in result.not_tested
    assert json.dumps(garden.plants) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("schema.graphql", SDL.replace("\n", "\r\n").encode("utf-8-sig")),
        ("schema.json", json.dumps({"data": introspection_from_schema(build_schema(SDL))}).encode()),
    ],
    ids=["SDL", "introspection"],
)
def test_a_schema_file_stands_in_for_introspection(sweep, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)

    with Garden(defective=True, introspection=False) as garden:
        url = garden.url
        blind, told = (sweep(url, spec, tool="graphql-sweep", graphql="/graphql") for spec in (None, name))

    assert "--spec" in blind.not_tested["The GraphQL API"]
    assert told.defects.keys() == SHOWN_BY_QUERIES


def test_a_schema_that_does_not_parse_is_the_users_fault(serve, sweep, tmp_path):
    (tmp_path / "schema.graphql").write_text("type Query {")

    result = sweep(serve(lambda seen: (200, {})).url, "schema.graphql", tool="graphql-sweep", graphql="/")

    assert result.code == 2
    assert result.stderr[-1].startswith("Cannot read the schema schema.graphql: Syntax Error")


@pytest.mark.parametrize(
    ("error", "is_crash"),
    [
        ({"message": "'NoneType' object has no attribute 'name'"}, True),
        ({"message": "Cannot read properties of undefined (reading 'id')"}, True),
        ({"message": "'rows'"}, True),
        ({"message": "'rows' must be positive"}, False),
        ({"message": "Internal server error"}, True),
        ({"message": "There is no such book."}, False),
        ({"message": "Variable '$n' got invalid value; TypeError"}, False),
        ({"message": "RangeError: at most 100", "extensions": {"code": "BAD_USER_INPUT"}}, False),
    ],
)
def test_a_refusal_is_not_a_crash(error, is_crash):
    answer = Response(Request("POST", "/"), Ending.WHOLE, 200, body=json.dumps({"errors": [error]}).encode())
    assert bool(crash_in(answer)) is is_crash


def test_a_nested_field_that_crashes_is_one_finding_whatever_leads_to_it(serve, sweep, tmp_path):
    sdl = "type Book {rating: Float} type Query {books(first: Int): [Book] search(words: String): [Book]}"
    (tmp_path / "schema.graphql").write_text(sdl)

    def unrated(_):
        raise RuntimeError("Internal error")

    def answer(seen):
        asked = json.loads(seen.body or '{"query": "{__typename}"}')
        root = dict.fromkeys(("books", "search"), lambda *_, **__: [{"rating": unrated}])
        result = graphql_sync(build_schema(sdl), asked["query"], root, variable_values=asked.get("variables"))
        return 200, result.formatted

    result = sweep(serve(answer).url, tmp_path / "schema.graphql", tool="graphql-sweep", graphql="/graphql")

    assert [signature for _, signature in result.defects] == [
        "crashes at Book.rating for an ordinary request"
    ]
