"""The sweep writes only what the scope allows, and only to what it made."""

import itertools
import json

import pytest

pytestmark = pytest.mark.slow

ID = [{"in": "path", "name": "id", "schema": {"type": "integer"}}]
NOTE = {"required": ["text"], "properties": {"id": {"type": "integer"}, "text": {"type": "string"}}}
BODY = {"requestBody": {"content": {"application/json": {"schema": NOTE}}}}
PATHS = {
    "/notes": {"get": {}, "post": BODY, "delete": {}},
    "/notes/{id}": {"parameters": ID, "get": {}, "put": BODY, "delete": {}},
    "/notes/{id}/archive": {"parameters": ID, "post": {}},
    "/users/{id}": {"parameters": ID, "patch": BODY, "delete": {}},
    "/settings": {"put": BODY},
    "/cache/flush": {"post": {}},
}
THEIRS = {str(n): {"id": n, "text": "theirs"} for n in (0, 1, 2)}
EVERYTHING = ["functional", "destructive"]


class Notes:
    """Like many stores, it lets an id in the body choose the row that is written."""

    def __init__(self):
        self.rows = dict(THEIRS)
        self.ids = itertools.count(500)

    def __call__(self, seen):
        _, collection, key, *_ = [*seen.path.split("/"), ""]
        if collection != "notes" or (key and key not in self.rows):
            return 404, {}
        if seen.method == "GET":
            return 200, self.rows.get(key, list(THEIRS.values()))
        if seen.method == "DELETE" or seen.path.endswith("archive"):
            return 200, self.rows.pop(key) if seen.method == "DELETE" else {}
        try:
            note = json.loads(seen.body)
            row = {"id": note.get("id", int(key or next(self.ids))), "text": note["text"] + ""}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return 422, {}
        self.rows[str(row["id"])] = row
        return 201, row


def writes(api):
    return {(seen.method, seen.path) for seen in api.log if seen.method not in ("GET", "HEAD", "OPTIONS")}


def test_it_changes_and_deletes_only_its_own_objects(serve, sweep):
    api = serve(notes := Notes())
    result = sweep(api.url, PATHS, allowed=EVERYTHING)

    assert (result.code, result.defects) == (0, {})
    assert notes.rows == THEIRS
    assert {method for method, _ in writes(api)} == {"POST", "PUT", "DELETE"}
    assert "POST /notes/{id}/archive" in result.progress("tested")
    for method, path in writes(api) - {("POST", "/notes")}:
        assert path.startswith("/notes/") and int(path.split("/")[2]) >= 500, (method, path)
    assert not any(what.startswith("Schemathesis") for what in result.not_tested)
    for left_out in ("DELETE /notes", "PATCH /users/{id}", "PUT /settings"):
        assert "did not create" in result.not_tested[left_out]
        assert "state" not in result.units[left_out]
    assert "by its name" in result.not_tested["POST /cache/flush"]
    assert result.units["POST /cache/flush"]["state"] == "out_of_scope"


def test_without_destructive_it_says_what_it_left_behind(serve, sweep):
    api = serve(notes := Notes())
    paths = {"/notes": {"post": {}}, "/notes/{id}": {"delete": {}}}
    api.answer = lambda seen: (201, {"id": next(notes.ids)}) if seen.method == "POST" else (404, {})
    result = sweep(api.url, paths, allowed=["functional"], env={"PRELUDE_NONCE": "abcdef01"})

    assert writes(api) == {("POST", "/notes")}
    assert "`destructive`" in result.not_tested["DELETE /notes/{id}"]
    made = sum(seen.method == "POST" for seen in api.log)
    assert f"{made} from POST /notes" in result.not_tested["Clean-up of the sweep's data"]
    assert "preludeabcde" in result.not_tested["Clean-up of the sweep's data"]


def test_without_a_scope_it_only_reads(serve, sweep):
    api = serve(Notes())
    result = sweep(api.url, {path: PATHS[path] for path in ("/notes", "/settings")})

    assert result.progress("tested") == ["GET /notes"]
    assert writes(api) == set()
    assert "`functional`" in result.not_tested["POST /notes"]


@pytest.mark.parametrize(
    ("created", "is_deleted"),
    [
        ((201, {"id": 77}), True),
        ((201, {"id": 1}), False),  # it was in the list before
        ((200, {"id": 77}), False),  # the same every time, so nothing shows that it is new
        ((201, {"id": ".."}), False),
        ((201, {"id": ""}), False),
    ],
)
def test_an_id_is_trusted_only_if_it_is_new_and_plain(serve, sweep, created, is_deleted):
    api = serve(lambda seen: created if seen.method == "POST" else (200, [{"id": 1}]))
    sweep(api.url, {"/notes": {"get": {}, "post": {}}, "/notes/{id}": {"delete": {}}}, allowed=EVERYTHING)

    assert writes(api) == {("POST", "/notes")} | ({("DELETE", "/notes/77")} if is_deleted else set())


def test_it_follows_no_link_or_redirect_to_another_server(serve, sweep):
    other = serve(lambda seen: (200, {}))
    pages = {"/": (200, {"next": "/here", "elsewhere": other.url + "/there"}), "/here": (200, {})}
    api = serve(lambda seen: pages.get(seen.path, (302, {}, {"Location": other.url + "/openapi.json"})))
    result = sweep(api.url)

    assert sorted(result.progress("tested")) == ["GET /", "GET /here"]
    assert other.log == []


def test_logins_and_refused_operations_are_left_alone(serve, sweep):
    refusal = 403, {}, {"Prelude-Refusal": "excluded"}
    api = serve(lambda seen: refusal if seen.path == "/admin" else (200, {}))
    paths = {"/signin": {"post": BODY}, "/admin": {"get": {}}, "/open": {"get": {}}}
    result = sweep(api.url, paths, allowed=EVERYTHING, never=[api.url + "/signin/"])

    paths_seen = [seen.path for seen in api.log]
    assert (paths_seen.count("/signin"), paths_seen.count("/admin")) == (0, 1)
    assert result.progress("tested") == ["GET /open"]
    assert "excluded" in result.not_tested["GET /admin"]
    assert "login" in result.not_tested["POST /signin"]
