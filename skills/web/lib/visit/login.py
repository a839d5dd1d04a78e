"""Makes a visitor: someone who logged in by the scope's credentials or a saved state, or nobody."""

import asyncio
import os
import re
from contextlib import suppress
from typing import Any

from playwright.async_api import Cookie, Error, Locator
from toolkit.wire import Wire

from visit.site import Site, Unreachable, open_site
from visit.tab import DESKTOP, Tab, Visitor

SAVED = "the saved session"
_BUSY = (429, 502, 503, 504)
_LOGIN_LINK = re.compile(r"(log|sign) ?(in|on)|登录|anmelden|connexion", re.I)
_USER_FIELD = "input:is([type=text], [type=email], [type=tel], :not([type])):visible"
# A real one's requests would pass by our routes, and the request for its script would never be seen to end.
_IDLE_SHARED_WORKER = "window.SharedWorker = class extends EventTarget { port = new MessageChannel().port1 }"


class LoginFailed(Exception):
    """The message says at which step."""


def users(site: Site) -> list[str]:
    """Whom the run lets us be."""
    named = [each["name"] for each in site.scope.get("logins", [])] + list(_sessions(site))
    named = [each for each in named if each != SAVED] or [
        each["name"] for each in site.scope.get("credentials", [])[:1] if not each.get("session")
    ]
    return list(dict.fromkeys([SAVED] * bool(os.environ.get("PRELUDE_STORAGE_STATE")) + named))


def _sessions(site: Site) -> dict[str, dict[str, Any]]:
    """Those whom the host keeps signed in."""
    sessions = [each for each in site.scope.get("credentials", []) if each.get("session")]
    return {SAVED if each["name"] == "SAVED_SESSION" else each["name"]: each for each in sessions}


async def arrive(site: Site, user: str | None) -> Visitor:
    session = _sessions(site).get(user or "", {})
    state = os.environ["PRELUDE_STORAGE_STATE"] if user == SAVED else session.get("state")
    context = await site.browser.new_context(
        storage_state=state,
        viewport=DESKTOP,
        locale="en-US",
        reduced_motion="reduce",
        accept_downloads=False,
        # Their requests would pass by our routes.
        service_workers="block",
    )
    await context.add_init_script(_IDLE_SHARED_WORKER)
    logins = {each["name"]: each for each in site.scope.get("logins", [])}
    # A header that belongs to no login is a gate in front of the site, which every user needs.
    headers = [
        each
        for each in site.scope.get("credentials", [])
        if each["name"] not in logins.keys() - {user} and (not each.get("session") or each.get("gate"))
    ]
    headers.sort(key=lambda each: each["name"] != user)
    gate = Wire([(each["header"].lower(), each["variable"]) for each in headers if user]).signed_in()
    visitor = Visitor(site, context, user, gate)
    by_host = Wire([("authorization", session["variable"])] if session else []).signed_in()
    if user not in logins and not state:
        visitor.headers = gate | by_host
    if user in logins:
        tab = await Tab.open(visitor, careful=False)
        try:
            await _log_in(tab, logins[user])
        except LoginFailed:
            if not session:
                raise
            visitor.headers = gate | by_host
        except (Error, Unreachable) as error:
            raise LoginFailed(str(error).splitlines()[0]) from error
        finally:
            visitor.refused = tab.refused - {site.name(logins[user]["url"])}
            await tab.page.close()
    return visitor


def session_cookies(user: str, hosts: list[str] | None) -> tuple[list[Cookie], list[str]]:
    """Log in, to go on without a browser. With the other origins that the login used."""

    async def visit() -> tuple[list[Cookie], list[str]]:
        async with open_site(hosts) as site:
            return await (await arrive(site, user)).context.cookies(site.target), sorted(site.answering)

    return asyncio.run(visit())


async def _log_in(tab: Tab, login: dict[str, Any]) -> None:
    password = await _find_form(tab, login.get("page") or login["url"])
    form = password.locator("xpath=ancestor::*[.//input[@type='text' or @type='email' or not(@type)]][1]")
    if login["user"]:
        await form.locator(_USER_FIELD).first.fill(login["user"])
    await password.fill(os.environ[login["variable"]])
    await password.press("Enter")
    with suppress(Error):
        await password.wait_for(state="hidden", timeout=tab.site.patience * 500)
    await tab.settle()
    if tab.site.name(login["url"]) in tab.refused:
        raise LoginFailed("the proxy refused to send the password")
    busy = next((each.status for each in tab.answers if each.status in _BUSY), None)
    if busy and (await password.count() or (tab.document and tab.document.status in _BUSY)):
        raise LoginFailed(f"the site answered {busy}")
    if tab.document and tab.document.status in (401, 403) and tab.document.request.method == "POST":
        raise LoginFailed(f"the site answered {tab.document.status} to the password")
    if await password.count():
        raise LoginFailed(
            "the form came back: check the user, the password, and `url` and `field` of the login"
        )
    tab.visitor.home = tab.page.url


async def _find_form(tab: Tab, url: str) -> Locator:
    """The scope names where the password is posted, which need not be the page with the form."""
    password = tab.page.locator("input[type=password]:visible").first
    for place in (url, tab.site.target):
        await tab.go(place)
        if await password.count():
            return password
    links = tab.page.locator("a:visible, button:visible").filter(has_text=_LOGIN_LINK)
    if await links.count():
        await links.first.click()
        await tab.settle()
    if tab.document and tab.document.status in _BUSY:
        raise LoginFailed(f"the site answered {tab.document.status}")
    if not await password.count():
        raise LoginFailed("neither the login's `url` nor the target shows a password field")
    return password
