"""Logins that give only a cookie, whose refusal can look like their success."""

import secrets

import pytest

from tests.signin.conftest import ANN
from tests.signin.sites import HTML, PASSWORD, Site, as_json, cookies_of, json_of, login_at

FORM = "<form><input name=email><input type=password name=password></form>"


def new_cookie():
    return {"Set-Cookie": f"sid={secrets.token_hex(16)}; HttpOnly; Path=/"}


class CookieApi:
    def __init__(self, refusal):
        self.refusal, self.users, self.sign_ins = refusal, {}, 0

    def start(self, user):
        self.users[(cookie := new_cookie())["Set-Cookie"][4:36]] = user
        return as_json(200, {}, **cookie)

    def __call__(self, request):
        if (request.method, request.path) == ("POST", "/token"):
            self.sign_ins += (is_right := json_of(request).get("password") == PASSWORD)
            return self.start("ann") if is_right else as_json(400, {})
        if request.path == "/register":
            return self.start("a newcomer")
        user = self.users.get(cookies_of(request).get("sid"))
        return as_json(200, user) if user and "staff" not in request.path else as_json(self.refusal, {})


@pytest.mark.parametrize("refusal", [401, 403])
async def test_only_a_session_that_has_ended_costs_a_sign_in(tester, serve, wait, monkeypatch, refusal):
    monkeypatch.setattr("prelude.signin.session.LIVES_SECONDS", 0)
    server = serve(api := CookieApi(refusal))
    run = tester(server.url, login=login_at(server))
    assert await run.code(f"{server.url}/me") == 200
    assert {await run.code(f"{server.url}/staff/{name}") for name in "abcde"} == {refusal}
    assert api.sign_ins == 1
    api.users.clear()
    assert (await run.code(f"POST {server.url}/never-seen"), api.sign_ins) == (200, 2)


async def test_signing_up_does_not_turn_the_user_into_the_new_account(tester, serve):
    server = serve(CookieApi(401))
    run = tester(server.url, login=login_at(server))
    assert await run.code(f"POST {server.url}/register") == 200
    assert (await run.send(f"{server.url}/me")).response_body == b'"ann"'


@pytest.mark.parametrize("then", ["/login", "/"])
async def test_a_refusal_that_redirects_and_sets_a_cookie_is_tried_three_times_at_most(tester, serve, then):
    def answer(request):
        if request.method == "POST":
            return 302, "", {"Location": then} | new_cookie()
        if request.path in ("/login", "/"):
            return 200, FORM * (request.path == "/login"), HTML | new_cookie()
        return 302, "", {"Location": "/login"}

    server = serve(answer)
    run = tester(server.url, login=login_at(server, "/login"))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for name in "abcdef":
        await run.send(f"{server.url}/{name}")
    for _ in range(6):
        await run.send(f"POST {server.url}/login", form, f"email=ann&password={ANN}".encode(), user=None)
    assert sum(each.method == "POST" for each in server.seen) == 3


async def test_an_api_that_takes_no_cookie_does_not_use_up_the_tries_of_a_form_that_works(tester, serve):
    site = Site()
    server = serve(lambda request: as_json(401, {}) if request.path.startswith("/api/") else site(request))
    run = tester(server.url, login=login_at(server, "/login"))
    assert {await run.code(f"{server.url}/api/{name}") for name in "abcde"} == {401}
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": "csrftoken=in-the-cookie"}
    body = f"csrf=in%26form&login=ann&password={ANN}".encode()
    assert await run.code(f"POST {server.url}/login", headers, body, user=None) == 302


async def test_a_redirect_to_the_forms_own_page_ends_a_session_too(tester, serve):
    site = Site()

    def answer(request):
        status, content, headers = site.form() if request.path == "/session/new" else site(request)
        return (
            status,
            content,
            {"Location": "/session/new"} if "next" in headers.get("Location", "") else headers,
        )

    server = serve(answer)
    run = tester(server.url, login=login_at(server, "/login", page=f"{server.url}/session/new"))
    assert [await run.code(server.url + path) for path in ("/home", "/logout", "/home")] == [200] * 3


async def test_the_csrf_token_is_the_one_from_after_the_sign_in(tester, serve):
    def answer(request):
        if request.path == "/login" and request.method == "GET":
            return (
                200,
                f'<meta name="csrf-token" content="old">{FORM}',
                HTML | {"Set-Cookie": "XSRF-TOKEN=old"},
            )
        return (204, "", {"Set-Cookie": "XSRF-TOKEN=new"}) if request.path == "/login" else as_json(200, {})

    server = serve(answer)
    await tester(server.url, login=login_at(server, "/login")).send(f"{server.url}/orders")
    assert (server.seen[-1].headers["X-XSRF-TOKEN"], server.seen[-1].headers["Referer"]) == (
        "new",
        f"{server.url}/",
    )
