"""Sessions that a sandbox starts itself, and those that a browser saved."""

import base64
import json
import re

import pytest

from prelude.role import Role
from prelude.scope import SAVED_SESSION
from prelude.signin.saved import State
from tests.signin.conftest import ANN
from tests.signin.sites import Api, Site, as_json, json_of, jwt, login_at

JSON = {"Content-Type": "application/json"}
SAVED = "prelude-SAVED_SESSION-placeholder"


async def sign_in(run, server, **named):
    body = json.dumps({"username": "ann", "password": ANN}).encode()
    return json.loads(
        (await run.send(f"POST {server.url}/token", JSON, body, user=None, **named)).response_body
    )


async def test_a_token_in_an_answer_is_an_alias_that_a_logout_ends(tester, serve):
    server = serve(api := Api())
    run = tester(server.url, login=login_at(server))
    token = (await sign_in(run, server))["access"]
    assert json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["sub"] == "ann"
    codes = [await run.code(server.url + path, user=f"Bearer {token}") for path in ("/me", "/logout", "/me")]
    assert codes == [200, 200, 401]
    assert api.issued[0][-20:].encode() not in run.received


@pytest.mark.parametrize("token", ["one-key-for-each-user-1", jwt(20)], ids=["opaque", "jwt"])
async def test_the_hosts_own_token_is_an_alias_too_when_a_sandbox_is_given_it(tester, serve, token):
    server = serve(Api(mint=lambda: token))
    run = tester(server.url, login=login_at(server))
    assert await run.code(f"{server.url}/me") == 200
    own = f"Bearer {(await sign_in(run, server))['access']}"
    assert [await run.code(server.url + path, user=own) for path in ("/me", "/logout", "/me")] == [
        200,
        200,
        401,
    ]


async def test_a_fresh_token_in_any_answer_is_hidden_and_the_targets_data_is_not(tester, serve):
    api, data = Api(), {"key": "3f2b8c1e-1111-2222-3333-444455556666", "next_page_token": "c2Vjb25kIHBhZ2U1"}

    def answer(request):
        if request.path == "/user":
            return as_json(200, {"user": {"token": api.issue()}}, **{"Access-Token": "r0tated-each-time"})
        return as_json(200, data) if request.path == "/authors" else api(request)

    server = serve(answer)
    run = tester(server.url, login=login_at(server))
    assert json.loads((await run.send(f"{server.url}/authors")).response_body) == data
    assert await run.code(f"{server.url}/user") == 200
    assert api.issued[-1][-20:].encode() not in run.received and b"r0tated" not in run.received


async def test_a_service_under_test_gets_real_tokens(tester, serve):
    server = serve(api := Api())
    run = tester(server.url, login=login_at(server))
    assert (await sign_in(run, server, role=Role.POSITIVE_CONTROL))["access"] not in api.issued
    gate = run.job.gate(Role.TARGET)
    assert await run.job.sign_ins.tickets(gate, run.job.scope.sign_in_places[0], None, b"") == ()


async def test_a_refresh_token_works_in_a_body_and_what_it_gets_is_hidden_too(tester, serve):
    api = Api(answer=lambda token: {"access": token, "refresh": "r3fresh-me-0123456789"})

    def answer(request):
        is_refresh = request.path == "/refresh" and json_of(request) == {"refresh": "r3fresh-me-0123456789"}
        return as_json(200, {"access": api.issue()}) if is_refresh else api(request)

    server = serve(answer)
    run = tester(server.url, login=login_at(server))
    body = json.dumps({"refresh": (await sign_in(run, server))["refresh"]}).encode()
    fresh = json.loads((await run.send(f"POST {server.url}/refresh", JSON, body, user=None)).response_body)
    assert await run.code(f"{server.url}/me", user=f"Bearer {fresh['access']}") == 200
    assert b"r3fresh" not in run.received and api.issued[1][-20:].encode() not in run.received


@pytest.mark.parametrize("named", [False, True])
async def test_an_alias_is_turned_back_only_where_its_session_may_go(tester, serve, named):
    server, other = serve(api := Api()), serve()
    run = tester(
        server.url, other.url, login=login_at(server), send={"to": [server.url, *[other.url] * named]}
    )
    token = (await sign_in(run, server))["access"]
    await run.send(f"{other.url}/?token={token}", {"Referer": token}, user=token)
    seen = other.seen[-1]
    assert (api.issued[0] in seen.path, seen.headers["Authorization"] == api.issued[0]) == (named, named)
    assert seen.headers["Referer"] == token


async def test_a_browsers_session_cookie_is_an_alias(tester, serve):
    server = serve(site := Site())
    run = tester(server.url, login=login_at(server, "/login"))
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": "csrftoken=in-the-cookie"}
    body = f"csrf=in%26form&login=ann&password={ANN}".encode()
    answer = await run.send(f"POST {server.url}/login", headers, body, user=None)
    cookie = dict(answer.response_headers)[b"Set-Cookie"].decode()
    assert re.fullmatch(r"sessionid=prelude_session_\w+; HttpOnly; Path=/", cookie)
    assert await run.code(f"{server.url}/home", {"Cookie": cookie.partition(";")[0]}, user=None) == 200
    assert site.issued[0].encode() not in run.received


async def test_a_saved_session_serves_the_api_tools_and_the_browser_and_stays_on_the_host(tester, serve):
    server = serve(site := Site())
    site.sessions.add("made-up-session")
    cookies = [
        {"name": "sessionid", "value": "made-up-session", "domain": "localhost", "sameSite": "Lax"},
        {"name": "csrftoken", "value": "in-the-cookie", "domain": "localhost"},
        {"name": "sid", "value": "for-another-host-1", "domain": "sso.example"},
    ]
    run = tester(server.url)
    run.job.add_saved_session(State(cookies=cookies))
    assert await run.code(f"POST {server.url}/orders", user=SAVED) == 200
    assert "for-another-host" not in server.seen[-1].headers["Cookie"]
    inside = json.loads(run.job.sign_ins.states[SAVED_SESSION])["cookies"]
    assert (inside[0]["sameSite"], inside[1]["value"]) == ("Lax", "in-the-cookie")
    assert (
        await run.code(f"{server.url}/home", {"Cookie": f"sessionid={inside[0]['value']}"}, user=None) == 200
    )
    assert not re.search(rb"made-up-session|another-host", run.received + json.dumps(inside).encode())


async def test_a_token_in_local_storage_is_sent_to_its_origin_alone(tester, serve):
    server, other = serve(api := Api()), serve()
    item = {"name": "auth", "value": json.dumps({"user": "ann", "accessToken": (token := api.issue())})}
    run = tester(server.url, other.url)
    run.job.add_saved_session(State(cookies=[], origins=[{"origin": server.url, "localStorage": [item]}]))
    assert await run.code(f"{server.url}/me", user=SAVED) == await run.code(other.url, user=SAVED) == 200
    assert "Authorization" not in other.seen[-1].headers
    assert token[-20:].encode() not in run.job.sign_ins.states[SAVED_SESSION]
