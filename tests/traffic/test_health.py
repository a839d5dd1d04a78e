"""Telling a target or a credential that has failed from one that is well, and from a mended defect."""

import json
import random

import pytest

from prelude.traffic import Patience
from tests.traffic.shop import FAILURES, HTML, JSON, SIGN_IN, Shop, credentials

WORK = [("/me", "ALICE"), ("/notes", "ALICE"), ("/orders", "ALICE"), ("/me", "BOB"), ("/orders/1", "ALICE")]
CRASH, LEAK = ("/notes?limit=0", "ALICE"), ("/orders/1", "BOB")


@pytest.fixture
def shop(job, serve):
    made = []

    async def start(work=WORK, **options):
        made.append(shop := Shop(**options))
        url = serve(shop).url
        run = job(url, credentials(url))
        for request in work:
            await run.send(*request)
        return shop, run

    yield start
    for each in made:
        each.released.set()


def impatient(run):
    run.patience = Patience(answer=0.3, recovery=0)
    run.restart()


@pytest.mark.parametrize("seed", range(40))
async def test_a_target_that_fails_before_the_last_request_is_always_noticed(shop, seed):
    chance, failure = random.Random(seed), list(FAILURES)[seed % len(FAILURES)]
    public = chance.random() < 0.5
    target, run = await shop([], public=public)
    if failure == "hang":
        impatient(run)
    work = [(path, None if public else user) for path, user in chance.sample(WORK, chance.randint(1, 5))]
    target.fail(failure, after=chance.randint(1, len(work)))
    for request in work:
        await run.send(*request)
    assert await run.watch.health.check()


async def test_a_target_that_is_well_is_asked_a_few_times_and_only_read(shop):
    target, run = await shop([*WORK, ("POST /notes", "ALICE"), ("/me", None), ("/nothing", "BOB")])
    before = target.requests
    assert await run.watch.health.check() is None
    assert target.requests - before == 4


async def test_a_token_that_expires_is_named_with_the_time_and_the_other_is_not(shop):
    target, run = await shop()
    del target.tokens["BOB"]
    refused = await run.send("/me", "BOB")
    fault = await run.watch.health.check()
    assert (fault.user, fault.since) == ("BOB", refused.started)
    assert "The credential BOB stopped working at" in str(fault)


async def test_a_target_that_comes_back_in_time_is_no_fault(job, serve):
    statuses = iter([200, 503, 429, 200])
    target = serve(lambda request: (next(statuses), ""))
    run = job(target.url)
    run.patience = Patience(answer=10, recovery=60)
    run.restart()
    await run.send("/notes")
    assert (await run.watch.health.check(), len(target.seen)) == (None, 4)


async def test_one_request_that_has_changed_is_no_fault_of_the_targets(job, serve):
    statuses = dict.fromkeys(["/a", "/b", "/c", "/items/7"], 200)
    run = job(serve(lambda request: (statuses[request.path], "{}", JSON)).url)
    for path in statuses:
        await run.send(path)
    statuses |= {"/a": 503, "/items/7": 404}
    assert await run.watch.health.check() is None
    statuses |= {"/b": 503, "/c": 503}
    assert await run.watch.health.check()


async def test_a_link_that_acts_is_never_followed_again(job, serve):
    target = serve()
    run = job(target.url)
    paths = ["/orders/5/cancel", "/?do=logout", "/list"]
    for path in paths:
        await run.send(path)
    await run.watch.health.check()
    assert [each.path for each in target.seen] == [*paths, "/list"]


class Site:
    """Sessions in a cookie, from a form."""

    def __init__(self):
        self.password, self.sessions, self.sign_ins = "right-password", set(), 0

    def __call__(self, request):
        if request.method == "POST":
            self.sign_ins += 1
            if not request.body.endswith(self.password.encode()):
                return 200, SIGN_IN, HTML
            self.sessions.add(cookie := f"sid=s{self.sign_ins}")
            return 302, "", {"Location": "/home", "Set-Cookie": f"{cookie}; Path=/"}
        if request.headers.get("Cookie") in self.sessions:
            return 200, f"<h1>{request.path}</h1>", HTML
        return 302, "", {"Location": "/login"}


async def signed_in(job, serve, password="right-password"):
    url = serve(site := Site()).url
    login = {"name": "ANN", "login": {"url": f"{url}/login", "user": "ann", "field": "password"}}
    run = job(url, [login], {"PRELUDE_SECRET_ANN": password})
    body = f"user=ann&password={run.vault.environment['PRELUDE_SECRET_ANN']}".encode()
    await run.send("POST /login", headers={"Content-Type": "application/x-www-form-urlencoded"}, body=body)
    await run.send("/home", headers={"Cookie": "sid=s1"})
    return site, run


async def test_a_session_that_ended_is_a_fault_only_when_its_user_cannot_sign_in_again(job, serve):
    site, run = await signed_in(job, serve)
    assert run.units()["GET /home"].users == ["ANN"]
    site.sessions.clear()
    assert (await run.watch.health.check(), site.sign_ins) == (None, 2)
    site.sessions.clear()
    site.password = "changed"
    assert (await run.watch.health.check()).user == "ANN"
    # No account is locked by Prelude's own tries.
    assert site.sign_ins == 3


@pytest.mark.parametrize(("password", "reasons"), [("right-password", 0), ("wrong-password", 1)])
async def test_a_wrong_password_never_worked(job, serve, password, reasons):
    _, run = await signed_in(job, serve, password)
    found = await run.watch.credentials.never_worked()
    assert len(found) == reasons
    assert all("ANN never worked: its sign-in answered with a sign-in page" in each for each in found)


@pytest.mark.parametrize("fresh", [True, False])
async def test_a_saved_session_that_is_stale_never_worked(job, serve, fresh):
    site = Site()
    site.sessions = {"sid=saved"} if fresh else set()
    run = job(serve(site).url, saved=json.dumps({"cookies": [{"name": "sid", "value": "saved"}]}).encode())
    await run.send("/home", headers={"Cookie": "sid=saved"})
    found = await run.watch.credentials.never_worked()
    assert ["The saved session never worked" in each for each in found] == ([] if fresh else [True])


@pytest.mark.parametrize("used", [True, False])
@pytest.mark.parametrize("right", [True, False])
async def test_a_wrong_token_is_found_even_where_no_tool_sent_it(shop, used, right):
    target, run = await shop([], mended=True)
    target.tokens["BOB"] += "" if right else "-new"
    for request in [("/me", "ALICE"), *[("/health", "BOB"), LEAK] * used]:
        await run.send(*request)
    found = await run.watch.credentials.never_worked()
    assert ["BOB never worked" in each for each in found] == ([] if right else [True])


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("request_", [CRASH, LEAK, ("/notes?limit=0", None)], ids=["crash", "leak", "public"])
@pytest.mark.parametrize("work", [WORK, []], ids=["with checks", "with none"])
async def test_exit_0_is_not_believed_on_a_target_that_has_failed(shop, failure, request_, work):
    target, run = await shop([(path, request_[1] and user) for path, user in work], public=not request_[1])
    stored = run.watch.reproduced(await run.script(request_))
    assert bool(stored) == bool(work)
    impatient(run) if failure == "hang" else run.restart()
    target.fail(failure, spared=["/health", "/openapi.json"])
    assert await run.watch.doubt(await run.script(request_), stored)


@pytest.mark.parametrize("stranger", [401, 403])
@pytest.mark.parametrize("request_", [CRASH, LEAK], ids=["crash", "leak"])
@pytest.mark.parametrize("work", [WORK, []], ids=["with checks", "with none"])
async def test_a_real_fix_is_believed_until_its_token_expires(shop, stranger, request_, work):
    target, run = await shop(work, stranger=stranger)
    stored = run.watch.reproduced(await run.script(request_))
    run.restart()
    target.mended = True
    assert await run.watch.doubt(await run.script(request_), stored) is None
    del target.tokens[request_[1]]
    doubt = await run.watch.doubt(await run.script(request_), stored)
    assert f"The credential {request_[1]} could not be shown to work" in doubt


async def test_putting_all_that_was_open_behind_a_login_is_a_fix_where_a_user_gets_in(shop):
    target, run = await shop([("/notes", None), ("/orders", None)], public=True)
    stored = run.watch.reproduced(await run.script(("/orders/1", None)))
    run.restart()
    target.public = False
    assert await run.watch.doubt(await run.script(("/orders/1", None)), stored) is None
    target.tokens.clear()
    assert await run.watch.doubt(await run.script(("/orders/1", None)), stored)


async def test_a_signature_is_not_believed_from_a_script_that_met_an_outage(shop):
    target, run = await shop()
    target.fail("503", spared=["/me", "/orders"])
    assert await run.watch.objection(await run.script(CRASH), []) is None
    target.fail("503")
    assert await run.watch.objection(await run.script(CRASH), [])


async def test_a_script_that_asks_nothing_shows_nothing(shop):
    _, run = await shop()
    assert "no request" in await run.watch.doubt(await run.script(), [])


class Pages:
    """Each page has its own words, until one page is put in place of all, or of those that exist."""

    def __init__(self):
        self.instead, self.everywhere = None, True

    def __call__(self, request):
        exists = request.path.partition("?")[0] in ("/", "/open", "/done", "/report")
        if self.instead and (exists or self.everywhere):
            return 200, f"<p>{self.instead}</p>", HTML
        return (200, f"<p>The page {request.path}</p>", HTML) if exists else (404, "")


@pytest.mark.parametrize("everywhere", [True, False], ids=["a wall", "lists that are now empty"])
async def test_one_page_in_place_of_all_is_a_failure_whatever_it_says(job, serve, everywhere):
    run = job(serve(site := Pages()).url)
    for path in ("/", "/open", "/done"):
        await run.send(path)
    stored = run.watch.reproduced(await run.script(("/report?of=x",)))
    site.instead, site.everywhere = "Niets te zien", everywhere
    assert bool(await run.watch.health.check()) == everywhere
    run.restart()
    assert bool(await run.watch.doubt(await run.script(("/report?of=x",)), stored)) == everywhere


async def test_an_apis_only_operation_may_not_turn_into_a_page(job, serve):
    answer = 200, "[]", JSON
    run = job(serve(lambda request: answer).url)
    await run.send("/notes")
    assert await run.watch.health.check() is None
    answer = 200, "<p>Niets te zien</p>", HTML
    assert await run.watch.health.check()
