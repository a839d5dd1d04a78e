"""An API with 1,000 operations: the sweep keeps to its time and memory, and says what it did not reach."""

import itertools
import json
import re
import time
from datetime import datetime

import pytest

COLLECTIONS = [f"/things{n}" for n in range(200)]
MAX_MEGABYTES = 250
# What the host grants a tool before it ends it.
OVERRUN_SECONDS = 10

FIELDS = {"name": {"type": "string"}, "size": {"type": "integer", "minimum": 0}}
BODY = {"requestBody": {"content": {"application/json": {"schema": {"properties": FIELDS}}}}}
ID = [{"in": "path", "name": "id", "schema": {"type": "integer"}}]
PATHS = {path: {"get": {}, "post": BODY} for path in COLLECTIONS} | {
    path + "/{id}": {
        "get": {"parameters": ID},
        "patch": {"parameters": ID} | BODY,
        "delete": {"parameters": ID},
    }
    for path in COLLECTIONS
}
OPERATIONS = {f"{method.upper()} {path}" for path, methods in PATHS.items() for method in methods}
WRITING = ["functional", "destructive"]


@pytest.fixture
def api(serve):
    ids, tables = itertools.count(1), {path: {} for path in COLLECTIONS}

    def answer(seen):
        if seen.path == "/openapi.json":
            return 200, {"openapi": "3.0.3", "paths": PATHS}
        route = re.fullmatch(r"(/\w+)(?:/(\d{1,9}))?", seen.path)
        rows, key = tables.get(route and route[1]), route and route[2] and int(route[2])
        if rows is None or (key is not None and key not in rows):
            return 404, {}
        if seen.method == "GET":
            return 200, rows.get(key, {}) if key else list(rows.values())
        if seen.method == "DELETE":
            return 200, rows.pop(key, {})
        try:
            fields = {name: value for name, value in json.loads(seen.body).items() if name in FIELDS}
            if json.dumps(fields, allow_nan=False) and fields.get("size", 0) < 0:
                return 422, {}
        except (ValueError, TypeError, AttributeError, RecursionError):
            return 422, {}
        key = key or next(ids)
        rows[key] = rows.get(key, {"id": key}) | fields
        return 201 if seen.method == "POST" else 200, rows[key]

    return serve(answer)


def named(lines):
    return {label for line in lines for label in re.findall(r"[A-Z]+ /things\d+(?:/\{id\})?", line)}


@pytest.mark.parametrize("tool", ["api-sweep", "api-logic"])
@pytest.mark.slow
def test_a_tool_ends_in_time_and_memory_and_accounts_for_every_collection(api, sweep, tool):
    began = time.monotonic()
    result = sweep(api.url, PATHS, seconds=10, tool=tool, max_rps=50, allowed=WRITING)

    assert time.monotonic() - began < 10 + OVERRUN_SECONDS
    assert result.megabytes < MAX_MEGABYTES
    assert (result.code, result.defects) == (0, {})
    accounted = named([*result.progress("tested"), *result.not_tested])
    assert accounted >= (OPERATIONS if tool == "api-sweep" else {f"POST {path}" for path in COLLECTIONS})
    assert len(named(result.not_tested)) > len(OPERATIONS) / 2


@pytest.mark.verify
@pytest.mark.timeout(600)
def test_a_whole_run_ends_in_time_and_its_report_accounts_for_every_operation(prelude, api):
    scope = prelude.scope({"host": api.url, "allowed": WRITING})

    report = prelude.json("test", api.url, "--scope", scope, "--max-time", "2m")

    started, ended = (datetime.fromisoformat(report[key]) for key in ("started", "ended"))
    gaps = [gap["what"] for gap in report["not_tested"]]
    assert (ended - started).total_seconds() <= 120
    assert report["status"] == "complete"
    assert {each["verdict"] for each in report["findings"]} <= {"suggestion"}
    assert report["tested"] and gaps
    assert named([*report["tested"], *gaps]) == OPERATIONS
