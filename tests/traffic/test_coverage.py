"""What the host makes of a target's traffic, whatever a pilot says."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.egress import Exchange
from prelude.project.coverage import Declared, Unit, merge
from prelude.role import Role
from prelude.scope import Url, parse_url
from prelude.traffic import http_units
from prelude.traffic.answers import read_answer
from tests.traffic.shop import HTML, JSON, SIGN_IN, Shop, credentials

OPERATIONS = ("GET /health", "GET /me", "GET /notes", "GET /orders", "GET /orders/{id}")
PATHS = ("/health", "/me", "/notes", "/orders", "/orders/1")


async def test_each_unit_gets_the_state_that_the_traffic_and_the_scope_give_it(job, serve):
    shop = Shop()
    target = serve(lambda request: (403, "") if request.path == "/admin" else shop(request))
    run = job(target.url, credentials(target.url), allowed=["functional"])
    for path, user in [
        ("/orders/1", "ALICE"),
        ("/orders/1", "BOB"),
        ("/notes", "ALICE"),
        ("/admin", "ALICE"),
    ]:
        await run.send(path, user)
    await run.send("/me")
    await run.send("/gone", "ALICE")
    names = (
        "GET /orders/{id}",
        "GET /orders/new",
        "GET /admin",
        "GET /me",
        "GET /gone",
        "DELETE /notes/{id}",
    )
    units = run.units(*names, state="exercised")
    assert {name: (each.state, each.users) for name, each in units.items()} == {
        "GET /orders/{id}": ("exercised", ["ALICE", "BOB"]),
        "GET /orders/new": ("not_reached", []),
        "GET /admin": ("turned_away", ["ALICE"]),
        "GET /me": ("not_reached", []),
        "GET /gone": ("not_reached", []),
        "DELETE /notes/{id}": ("out_of_scope", []),
        "GET /notes": ("exercised", ["ALICE"]),
    }
    assert "404" in units["GET /gone"].why
    assert "destructive" in units["DELETE /notes/{id}"].why


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (None, None),
        ("401", "for want of a login"),
        ("login page", "answered with a sign-in page"),
        ("redirect", "redirected to a sign-in page"),
        ("429", "by throttling"),
        ("503", "by an outage"),
        ("single sign-on", "answered with a sign-in page"),
        ("maintenance page", "answered with a maintenance page"),
        ("401 in the body", "answered that it needs a login"),
    ],
)
@pytest.mark.parametrize("declared", [OPERATIONS, ()], ids=["declared", "seen"])
async def test_a_target_that_takes_only_its_health_check_was_not_tested(job, serve, failure, cause, declared):
    shop = Shop(public=True)
    shop.fail(failure, spared=["/health"])
    run = job(serve(shop).url)
    for path in PATHS:
        await run.send(path)
    reason = run.shortfall(*declared)
    assert (cause in reason and "Nothing was exercised but GET /health" in reason) if cause else not reason


async def test_a_reason_never_asks_for_a_credential_that_the_scope_has(job, serve):
    url = serve(Shop()).url
    without, wrong = (
        job(url),
        job(url, credentials(url, ["ALICE"]), {"PRELUDE_SECRET_ALICE": "not-her-token"}),
    )
    for path in PATHS:
        await without.send(path)
        await wrong.send(path, "ALICE")
    assert "Add a credential" in without.shortfall(*OPERATIONS)
    assert "Check that ALICE can sign in" in wrong.shortfall(*OPERATIONS)
    assert "credential" not in wrong.shortfall(*OPERATIONS)


@pytest.mark.parametrize(("failure", "waived"), [("401", True), ("429", False), ("503", False)])
async def test_no_minimum_waives_a_missing_login_and_nothing_else(job, serve, failure, waived):
    shop = Shop(public=True)
    shop.fail(failure, spared=["/notes"])
    run = job(serve(shop).url)
    for path in PATHS[1:]:
        await run.send(path)
    assert "turned away more than it accepted" in run.shortfall(*OPERATIONS)
    assert (run.shortfall(*OPERATIONS, min_coverage=0) is None) == waived


async def test_a_minimum_counts_only_what_the_scope_allows(job, serve):
    run = job(serve(Shop(public=True)).url, allowed=[])
    await run.send("/notes")
    known = ("GET /notes", "GET /orders", "POST /notes", "DELETE /notes/{id}")
    assert run.shortfall(*known, min_coverage=50) is None
    assert "Only 50%" in run.shortfall(*known, min_coverage=51)


async def test_a_429_that_later_passed_and_a_probe_in_the_wrong_role_turn_nothing_away(job, serve):
    shop = Shop(mended=True)
    url = serve(shop).url
    run = job(url, credentials(url))
    shop.fail("429")
    await run.send("/notes", "ALICE")
    assert run.units("GET /notes")["GET /notes"].state == "turned_away"
    shop.fail(None)
    for path, user in [("/notes", "ALICE"), ("/orders/1", "BOB"), ("/me", None), ("/orders", None)]:
        await run.send(path, user)
    assert "turned_away" not in {each.state for each in run.units(*OPERATIONS).values()}
    assert run.shortfall(*OPERATIONS) is run.shortfall() is None


@pytest.mark.parametrize(("page", "walled"), [("/gate", True), ("/", False)])
async def test_a_page_to_which_everything_leads_is_a_wall_whatever_it_is_called(job, serve, page, walled):
    def answer(request):
        return (
            (200, "<button>Go on</button>", HTML) if request.path == page else (302, "", {"Location": page})
        )

    run = job(serve(answer).url)
    for path in ("/", "/a", "/b", "/c", page):
        await run.send(path)
    assert bool(run.shortfall()) == walled


async def test_a_graphql_field_is_exercised_by_its_data_and_not_by_status_200(job, serve):
    answers = {
        "books": {"data": {"mine": []}},
        "me": {"data": {"me": None}, "errors": [{"message": "Not authenticated"}]},
        "author": {"errors": [{"message": "Unknown argument"}]},
    }
    target = serve(
        lambda seen: (200, json.dumps(next(v for k, v in answers.items() if k.encode() in seen.body)), JSON)
    )
    run = job(target.url, graphql="/graphql")
    for query in (
        "query Q($a: In = {b: 1}) { mine: books { id } }",
        "{ me { id } }",
        "{ author(x: 1) { id } }",
    ):
        await run.send("POST /graphql", headers=JSON, body=json.dumps({"query": query}).encode())
    declared = [
        Declared(unit="operations", name=name, method="POST", url=f"{target.url}/graphql", field=name)
        for name in answers
    ]
    units = http_units(run.watch.routes, declared, run.scope, parse_url(target.url))
    assert [each.state for each in units] == ["exercised", "turned_away", "not_reached"]


@pytest.mark.parametrize(
    ("path", "page", "result"),
    [
        ("/orders", SIGN_IN, "login"),
        ("/login", SIGN_IN, "accepted"),
        ("/orders", SIGN_IN + "<p>An order of many lines. </p>" * 100, "accepted"),
        ("/orders", SIGN_IN + f"<script>{'let a = 1; ' * 500}</script>", "login"),
        ("/account", SIGN_IN * 2, "accepted"),
    ],
    ids=["in its place", "itself", "in a corner", "with a script", "a new password"],
)
def test_a_sign_in_page_is_told_from_a_page_that_has_a_password_field(path, page, result):
    headers = [(b"Content-Type", b"text/html"), (b"Content-Encoding", b"gzip")]
    exchange = Exchange(
        Role.PILOT, "GET", Url("http", "a.example", 80, path), "answered", 200, response_headers=headers
    )
    exchange.response_body = gzip.compress(page.encode())
    assert read_answer(exchange).result == result


NAVIGATION = '<a href="/">Home</a>' * 9


@pytest.mark.parametrize(
    ("body", "result"),
    [
        (f"<title>Log in · Shop</title>{SIGN_IN}{'<p>Terms in many words. </p>' * 100}", "login"),
        ("<h2><b>Sign in to Shop</b></h2><input type=email>", "login"),
        ("<title>用户登录</title><div id=app></div>", "login"),
        ('<meta http-equiv="refresh" content="0; url=/sso?next=/orders">', "login"),
        ("<script>window.location.href = '/login'</script>", "login"),
        ("<script>window.location.href = '/home'</script>", "accepted"),
        ("<div id=app></div><script>if (!user) location = '/login'</script>", "accepted"),
        ("<h1>Login attempts</h1>", "accepted"),
        (f"<h1>Single sign-on</h1>{NAVIGATION}", "accepted"),
        ("<title>Shop - Down for maintenance</title>", "outage"),
        ("<h1>系统维护中</h1>", "outage"),
        (f"<h1>Maintenance</h1>{NAVIGATION}", "accepted"),
        ("<h1>Orders</h1><p>We are down for maintenance on Sunday.</p>", "accepted"),
        ('{"ok": false, "error": "invalid_auth"}', "login"),
        ('{"status": "error", "message": "Token has expired"}', "login"),
        ('{"errcode": 40014, "errmsg": "access_token invalid"}', "login"),
        ('{"success": false, "message": "Rate limit exceeded"}', "throttling"),
        ('{"statusCode": "503"}', "outage"),
        ('{"code": 500, "msg": "No such order"}', "rejected"),
        ('{"code": 0, "msg": "Logged in", "data": null}', "accepted"),
        ('{"status": "ok", "error": null}', "accepted"),
        ('{"status": 401, "path": "/admin", "id": 7}', "accepted"),
        ('{"code": 403, "data": {"id": 7}}', "accepted"),
        ("{}", "accepted"),
    ],
)
def test_a_no_with_status_200_is_told_from_content_that_is_like_one(body, result):
    url, headers = Url("http", "a.example", 80, "/orders"), [(b"Content-Type", b"text/html")]
    exchange = Exchange(Role.PILOT, "GET", url, "answered", 200, response_headers=headers)
    exchange.response_body = body.encode()
    assert read_answer(exchange).result == result


@pytest.mark.parametrize("shared", [True, False])
async def test_an_operation_is_not_exercised_by_the_page_that_every_path_gives(job, serve, shared):
    run = job(serve(lambda seen: (200, f"<div id=app>{'' if shared else seen.path}</div>", HTML)).url)
    for path in PATHS:
        await run.send(path)
    assert bool(run.shortfall(*OPERATIONS)) == shared
    assert ("may not be at this address" in (run.shortfall(*OPERATIONS) or "")) == shared


@given(
    st.sampled_from([200, 201, 302, 401, 429, 500]),
    st.dictionaries(
        st.sampled_from([b"location", b"content-type", b"content-encoding", b"retry-after"]),
        st.binary(max_size=30) | st.sampled_from([b"text/html", b"gzip", b"http://[", b"\xb2"]),
    ),
    st.binary(max_size=200)
    | st.sampled_from([b'{"errors": 1, "data": 2}', b"[" * 5000, b'{"query": "{a}"}']),
)
def test_whatever_a_target_sends_is_read_without_an_error(status, headers, body):
    exchange = Exchange(Role.PILOT, "POST", Url("http", "a.example", 80), "answered", status)
    exchange.response_headers, exchange.request_body, exchange.response_body = [*headers.items()], body, body
    assert read_answer(exchange).status == status


async def test_what_was_made_and_not_deleted_is_listed(job, serve):
    run = job(serve(Shop(public=True)).url)
    for line in ("POST /notes", "POST /notes", "DELETE /notes/101"):
        await run.send(line)
    assert run.watch.leftovers.describe() == ["1 from POST /notes (ids 102)"]


def test_a_resumed_run_keeps_what_it_had_exercised():
    def units(*states):
        return [Unit(unit="pages", name=str(at), state=state) for at, state in enumerate(states)]

    before, now = units("exercised", "turned_away", "not_reached"), units("turned_away", "exercised")
    assert merge(before, now) == units("exercised", "exercised", "not_reached")
