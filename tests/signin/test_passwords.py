import asyncio
import json
import secrets

import pyotp
import pytest

from prelude.errors import UsageError
from tests.signin.conftest import ANN
from tests.signin.sites import HTML, PASSWORD, Api, Site, as_json, form_of, json_of, login_at


def opaque():
    return secrets.token_hex(20)


def scheme(**fields):
    return {"components": {"securitySchemes": {"only": fields}}}


APIS = {
    "simplejwt": lambda: Api(),
    "a form": lambda: Api(form_of, answer=lambda token: {"access_token": token, "token_type": "bearer"}),
    "Token, unannounced": lambda: Api(prefix="Token ", mint=opaque, answer=lambda token: {"key": token}),
    "another user field": lambda: Api(user_field="identifier", answer=lambda token: {"jwt": token}),
    "a nested token": lambda: Api(prefix="", answer=lambda token: {"code": 0, "data": {"token": token}}),
    "the spec's header": lambda: Api(
        header="X-Shop", prefix="", spec=scheme(type="apiKey", name="X-Shop", **{"in": "header"})
    ),
}


@pytest.mark.parametrize("kind", APIS)
async def test_a_login_that_returns_a_token_just_works(tester, serve, kind):
    server = serve(api := APIS[kind]())
    run = tester(server.url, login=login_at(server))
    assert [await run.code(f"{method} {server.url}/me") for method in ("POST", "GET")] == [200, 200]
    assert await run.code(f"{server.url}/admin") == 403
    assert (len(api.issued), api.failures) == (1, 0)
    assert api.issued[0][-20:].encode() not in run.received and ANN.encode() in run.received


async def test_the_scope_says_how_where_nothing_else_does(tester, serve):
    server = serve(Api(header="X-Odd", prefix="Key ", mint=opaque, answer=lambda token: {"a": {"b": token}}))
    assert await tester(server.url, login=login_at(server)).code(f"{server.url}/me") == "sign-in-failed"
    send = {"token": "a.b", "header": "X-Odd", "prefix": "Key"}
    assert await tester(server.url, login=login_at(server), send=send).code(f"{server.url}/me") == 200


async def test_the_users_own_spec_names_the_header_and_a_script_remembers_it(tester, serve):
    server = serve(Api(header="X-Shop", prefix=""))
    spec = {"openapi": "3.0.3"} | scheme(type="apiKey", name="X-Shop", **{"in": "header"})
    (run := tester(server.url, login=login_at(server))).job.add_specs([json.dumps(spec).encode()])
    assert await run.code(f"{server.url}/me") == 200
    assert run.job.sign_ins.standing(run.job.scope.credentials[0]).header == "X-Shop"
    replay = tester(server.url, login=login_at(server))
    assert await replay.code(f"{server.url}/me") == 401
    assert await replay.code(f"{server.url}/me", {"X-Shop": ANN}, user=None) == 200


async def test_a_nested_password_has_its_user_beside_it(tester, serve):
    server = serve(Api(read=lambda request: json_of(request).get("user", {})))
    run = tester(server.url, login=login_at(server, field="user.password"))
    assert await run.code(f"{server.url}/me") == 200


async def test_a_request_without_the_placeholder_stays_anonymous(tester, serve):
    server = serve(Api())
    run = tester(server.url, login=login_at(server))
    users = (ANN, None, "prelude-BOB-placeholder", f"Bearer {ANN}")
    assert [await run.code(f"{server.url}/me", user=each) for each in users] == [200, 401, 401, 200]


async def test_a_token_is_renewed_before_it_expires(tester, serve, wait):
    server = serve(api := Api())
    run = tester(server.url, login=login_at(server))
    for _ in range(6):
        assert await run.code(f"{server.url}/me") == 200
        wait(19)
    assert len(api.issued) == 6
    assert sum(each.path == "/me" for each in server.seen) == 6


async def test_a_token_that_dies_unannounced_is_replaced_once_for_all_who_wait(tester, serve):
    server = serve(api := Api(mint=opaque))
    run = tester(server.url, login=login_at(server))
    assert await run.code(f"{server.url}/me") == 200
    api.live.clear()
    assert (
        await asyncio.gather(*(run.code(f"POST {server.url}/me", body=b"{}") for _ in range(8))) == [200] * 8
    )
    assert len(api.issued) == 2


async def test_a_refusal_that_is_the_users_due_costs_few_sign_ins(tester, serve):
    api = Api()
    server = serve(lambda request: as_json(401, {}) if "staff" in request.path else api(request))
    run = tester(server.url, login=login_at(server))
    assert {await run.code(f"{server.url}/staff/{name}") for name in "abcdefghij"} == {401}
    assert len(api.issued) <= 4


async def test_a_dead_token_on_a_public_route_does_not_turn_the_user_into_nobody(tester, serve):
    api = Api(mint=opaque)

    def answer(request):
        if request.path != "/public":
            return api(request)
        word, _, token = request.headers.get("Authorization", "").partition(" ")
        return as_json(401 if word == "Bearer" and token not in api.live else 200, {})

    server = serve(answer)
    run = tester(server.url, login=login_at(server))
    assert await run.code(f"{server.url}/me") == 200
    api.live.clear()
    assert [await run.code(server.url + path) for path in ("/public", "/me")] == [200, 200]


async def test_a_test_of_a_wrong_password_is_sent_once(tester, serve):
    api = Api()
    server = serve(lambda request: api.sign_in(request) if request.path == "/v2/login" else api(request))
    run = tester(server.url, login=login_at(server))
    wrong = {"headers": {"Content-Type": "application/json"}, "body": b'{"username": "ann", "password": "x"}'}
    assert [await run.code(f"POST {server.url}{path}", **wrong) for path in ("/token", "/v2/login")] == [
        401,
        401,
    ]
    assert api.failures == 2


async def test_a_wrong_password_is_tried_once_and_never_repeated_back(tester, serve):
    server = serve(api := Api())
    run = tester(server.url, login=login_at(server), environ={"PRELUDE_SECRET_ANN": "wrong"})
    answers = [await run.send(f"{server.url}/me") for _ in range(10)]
    assert {each.denied.code for each in answers} == {"sign-in-failed"}
    assert 'answered 401 "No account has the password ..."' in answers[0].denied.reason
    assert api.failures == 1


@pytest.mark.parametrize(("password", "codes"), [("wrong", {401, "too-many-logins"}), (PASSWORD, {200})])
async def test_a_sandbox_cannot_lock_the_account_with_the_placeholder(tester, serve, password, codes):
    server = serve(api := Api())
    run = tester(server.url, login=login_at(server), environ={"PRELUDE_SECRET_ANN": password})
    body, headers = json.dumps({"username": "ann", "password": ANN}), {"Content-Type": "application/json"}
    tries = (run.code(f"POST {server.url}/token", headers, body.encode(), user=None) for _ in range(10))
    assert set(await asyncio.gather(*tries)) == codes
    assert api.failures <= 3


async def test_a_form_gives_cookies_and_its_csrf_header(tester, serve):
    server = serve(site := Site())
    run = tester(server.url, login=login_at(server, "/login"))
    assert await run.code(f"POST {server.url}/orders") == 200
    assert await run.code(f"POST {server.url}/orders", user=None) == 302
    assert await run.code(f"POST {server.url}/orders", {"Origin": "https://elsewhere.example"}) == 403
    assert await run.code(f"{server.url}/logout") == await run.code(f"{server.url}/home") == 200
    assert len(site.issued) == 2 and not any(each.encode() in run.received for each in site.issued)


async def test_a_form_that_comes_back_is_a_failure(tester, serve):
    server = serve(site := Site())
    run = tester(server.url, login=login_at(server, "/login"), environ={"PRELUDE_SECRET_ANN": "wrong"})
    assert "gave the form again" in (await run.send(f"{server.url}/home")).denied.reason
    assert site.failures == 1


async def test_a_gate_in_front_of_the_form_gets_its_header(tester, serve):
    site = Site()
    server = serve(lambda request: site(request) if request.headers["X-Gate"] == "open-sesame" else (401, ""))
    gate = {"name": "GATE", "host": server.url, "header": "X-Gate"}
    environ = {"PRELUDE_SECRET_GATE": "open-sesame"}
    run = tester(server.url, login=login_at(server, "/login"), more=[gate], environ=environ)
    assert await run.code(f"{server.url}/home") == 200


async def test_no_spec_form_or_redirect_chooses_where_a_password_goes(tester, serve):
    other = serve(Api())
    flows = {"password": {"tokenUrl": f"{other.url}/token", "scopes": {}}}
    by_spec = serve(Api(spec=scheme(type="oauth2", flows=flows) | {"servers": [{"url": other.url}]}))
    by_form = serve(Site(action=f"{other.url}/token"))
    by_redirect = serve(lambda request: (307, "", {"Location": f"{other.url}/token"}))
    for server, path, code in (
        (by_spec, "/token", 200),
        (by_form, "/login", 200),
        (by_redirect, "/in", "sign-in-failed"),
    ):
        run = tester(server.url, other.url, login=login_at(server, path))
        assert await run.code(f"{server.url}/me") == code
    assert not other.seen
    assert await tester(other.url, login=login_at(other)).code(f"{other.url}/me") == 200


@pytest.mark.parametrize("named", [False, True])
async def test_a_session_goes_only_where_the_scope_lets_it(tester, serve, named):
    other = serve()
    server = serve(api := Api())
    own = {"name": "BOB", "login": login_at(other)}
    send = {"send": {"to": [server.url, other.url]}} if named else {}
    environ = {"PRELUDE_SECRET_BOB": "another-password"}
    run = tester(server.url, other.url, login=login_at(server), more=[own], environ=environ, **send)
    assert await run.code(f"{server.url}/me") == await run.code(f"{other.url}/me") == 200
    assert other.seen[-1].headers["Authorization"] == (f"Bearer {api.issued[0]}" if named else ANN)


async def test_a_refused_request_starts_no_sign_in_and_the_hosts_requests_are_logged(tester, serve):
    server = serve(Api())
    run = tester(server.url, login=login_at(server))
    assert (await run.code(f"DELETE {server.url}/me"), server.seen) == ("method", [])
    assert await run.code(f"{server.url}/me") == 200
    assert sum(run.job.journal.traffic.outcomes.values()) == len(server.seen) + 1


KEY = "JBSWY3DPEHPK3PXP" * 2


@pytest.mark.parametrize(
    "key", ["jbsw y3dp ehpk 3pxp " * 2, f"otpauth://totp/Shop:ann?secret={KEY}&issuer=Shop"]
)
@pytest.mark.parametrize("second_step", [False, True])
async def test_a_one_time_code_is_made_on_the_host(tester, serve, key, second_step):
    api = Api()

    def answer(request):
        fields = json_of(request) if request.method == "POST" else {}
        is_right = pyotp.TOTP(KEY).verify(fields.get("otp", ""), valid_window=1)
        if request.path == "/code":
            is_right &= fields.get("mfa_token") == "half-way-1234"
            return as_json(200, {"access": api.issue()}) if is_right else as_json(401, {})
        if fields.get("password") == PASSWORD and not is_right:
            return as_json(200, {"mfa_token": "half-way-1234"}) if second_step else as_json(401, {})
        return api(request)

    server = serve(answer)
    totp = {"secret": "PRELUDE_SECRET_KEY", "field": "otp"} | (
        {"url": f"{server.url}/code"} if second_step else {}
    )
    run = tester(server.url, login=login_at(server, totp=totp), environ={"PRELUDE_SECRET_KEY": key})
    assert await run.code(f"{server.url}/me") == 200
    assert list(run.job.egress.vault.environment) == ["PRELUDE_SECRET_ANN"]
    with pytest.raises(UsageError, match="Set PRELUDE_SECRET_KEY to the key"):
        tester(server.url, login=login_at(server, totp=totp), environ={"PRELUDE_SECRET_KEY": "not a key!"})


async def test_basic_is_encoded_by_the_host(tester, serve):
    real = "Basic YW5uOmNvcnJlY3QgaG9yc2UmYmF0dGVyeQ=="
    server = serve(
        lambda request: (200, real, HTML) if request.headers["Authorization"] == real else (401, "")
    )
    run = tester(server.url, basic={"user": "ann"})
    by_curl = "Basic YW5uOnByZWx1ZGUtQU5OLXBsYWNlaG9sZGVy"
    assert [await run.code(server.url, user=each) for each in (ANN, by_curl, None)] == [200, 200, 401]
    assert real[6:-2].encode() not in run.received
