"""The real sweep gets into an API by a login or a saved session, and proves what it finds there."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.signin.sites import PASSWORD, Api, as_json, cookies_of, form_of, json_of, login_at

NOTE = {"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}}
ANY = {"200": {"description": "Done"}}
PATHS = {
    "/notes": {
        "get": {
            "parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer"}}],
            "responses": ANY,
        },
        "post": {"requestBody": {"content": {"application/json": {"schema": NOTE}}}, "responses": ANY},
    }
}
CRASHES = {"GET /notes", "POST /notes"}


def notes(request):
    if request.method == "GET":
        return as_json(500 if ("limit", "0") in parse_qsl(urlsplit(request.path).query) else 200, [])
    try:
        return as_json(500 if len(json_of(request)["title"].strip()) > 200 else 200, {})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return as_json(400, {})


def sweep(prelude, server, *arguments, env=None, **scope):
    path = prelude.scope({"host": server.url, "allowed": ["functional"]}, limits={"max_rps": 200}, **scope)
    report = prelude.json("test", server.url, "--scope", path, "--reruns", "1", *arguments, env=env)
    proved = {each["where"]: each for each in report["findings"] if each["verdict"] == "reproduced"}
    assert (report["status"], set(proved)) == ("complete", CRASHES)
    return path, proved["GET /notes"]["id"]


@pytest.mark.timeout(600)
def test_a_token_from_a_login_is_in_no_file_and_its_defect_replays_once_it_has_expired(prelude, serve):
    api = Api(
        form_of, spec={"paths": PATHS}, answer=lambda token: {"access_token": token, "token_type": "bearer"}
    )

    def answer(request):
        if not request.path.startswith("/notes"):
            return api(request)
        is_known = request.headers.get("Authorization", "").removeprefix("Bearer ") in api.live
        return notes(request) if is_known else as_json(401, {})

    server, env = serve(answer), {"PRELUDE_SECRET_ANN": PASSWORD}
    scope, finding = sweep(prelude, server, env=env, credentials=[{"name": "ANN", "login": login_at(server)}])
    api.live.clear()
    assert prelude.run("replay", finding, "--scope", scope, env=env).returncode == 1
    assert (
        prelude.run("replay", finding, "--scope", scope, env={"PRELUDE_SECRET_ANN": "wrong"}).returncode == 3
    )
    assert '-H "$PRELUDE_SESSION_ANN"' in prelude.run("export", "ticket", finding).stdout
    login = f"""curl -s -d username=ann -d password=$PRELUDE_SECRET_ANN {server.url}/token; env"""
    inside = prelude.run("exec", "--scope", scope, "--", "sh", "-c", login, env=env).stdout
    seen = b"".join(prelude.stored().values()) + inside.encode()
    assert "access_token" in inside and not any(each[-20:].encode() in seen for each in api.issued)


@pytest.mark.timeout(600)
def test_a_saved_session_gets_the_api_tools_in_with_its_csrf_header(prelude, serve):
    def answer(request):
        if request.path == "/openapi.json":
            return as_json(200, {"openapi": "3.0.3", "paths": PATHS})
        if not request.path.startswith("/notes"):
            return as_json(404, {})
        is_checked = request.method == "GET" or request.headers["X-CSRFToken"] == "c5rf-t0ken"
        return (
            notes(request)
            if cookies_of(request).get("sid") == "s3ssion-id" and is_checked
            else as_json(403, {})
        )

    pairs = {"sid": "s3ssion-id", "csrftoken": "c5rf-t0ken"}.items()
    cookies = [{"name": name, "value": value, "domain": "localhost", "path": "/"} for name, value in pairs]
    (prelude.root / "state.json").write_text(json.dumps({"cookies": cookies, "origins": []}))
    sweep(prelude, serve(answer), "--storage-state", "state.json")
    assert not any(b"s3ssion-id" in each for each in prelude.stored().values())
