"""Takes journeys in several tabs, checks where each one ends, and plans more from what it finds there."""

import asyncio
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from playwright.async_api import Error
from toolkit import caution, output
from toolkit.errors import TargetError
from toolkit.obstacles import is_incidental
from toolkit.throttle import Throttle, asked_wait
from visit import checks, echoes
from visit.addresses import TAG_PATTERN, family, local, origin, route
from visit.login import LoginFailed, arrive, users
from visit.site import Site, Unreachable
from visit.tab import Step, Tab, Visitor

from web_crawl.calls import Calls
from web_crawl.coverage import Coverage, is_served
from web_crawl.findings import Check, Findings
from web_crawl.frontier import Frontier, Journey
from web_crawl.offers import Control, Form
from web_crawl.values import fillings

TABS = 3
_JOURNEY_SECONDS = 90
_JOURNEYS_A_TAB = 40  # a page may leak, and Playwright keeps what each one requested
_MAX_CLICKS = 4  # in one journey
_LOST_AFTER = 6
_LISTED = 200
_OF_A_TURN = ("_site", "_throttle", "_end", "_visitors", "_idle")
_ECHOES: dict[str, Check] = {
    "ordinary values": echoes.double_submit,
    "markup": echoes.unescaped,
    "international text": echoes.garbled,
}
# How wikis mark a link to a page that nobody has written yet.
_UNWRITTEN = re.compile(r"\b(new|missing|nonexistent|\w*notfound|redlink|wikilink\d)\b", re.I)


class Crawl:
    def __init__(self, site_base: str) -> None:
        self.frontier, self.findings = Frontier(), Findings()
        self.coverage, self.calls = Coverage(), Calls()
        self.under_way: list[Journey] = []
        self.gaps: dict[str, str] = {}
        self.refused: set[str] = set()
        self.journeys = 0
        self.waiting_users: list[str | None] = [None]
        self._admitted: list[str | None] = []
        self._planned_forms: set[str] = set()
        self._action_links = caution.ActionLinks(site_base)

    def __getstate__(self) -> object:
        """What the next turn goes on from: all but the browser and the clock."""
        return {name: value for name, value in vars(self).items() if name not in _OF_A_TURN}

    async def run(self, site: Site, throttle: Throttle, end: float) -> None:
        self._site, self._throttle, self._end, self.coverage.origin = site, throttle, end, site.origin
        self._visitors: dict[str | None, Visitor] = {}
        self._idle: dict[str | None, list[Tab]] = defaultdict(list)
        self._unanswered, self._arriving = 0, False
        self._functional = "functional" in site.scope.get("allowed", [])
        self.coverage.plan_page(local(site.target))
        self.coverage.flush()
        self.waiting_users = [user for user in (*users(site), None) if user not in self._admitted]
        while self.under_way:
            self.frontier.add_urgent(self.under_way.pop())
        for user in self._admitted:
            await self._admit(user)
        await asyncio.gather(*(self._work() for _ in range(TABS)))

    async def _work(self) -> None:
        while True:
            if self._throttle.unmet:
                return
            if (pause := self._throttle.not_before - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            elif self._is_next_users_turn():
                await self._admit(self.waiting_users[0])
                self._admitted.append(self.waiting_users.pop(0))
            # Our own concurrency must never be what a finding shows, so one journey writes at a time.
            elif journey := self.frontier.take(may_write=not any(each.writes for each in self.under_way)):
                await self._attempt(journey)
            elif self.under_way or self._arriving:
                await asyncio.sleep(0.05)
            else:
                return

    def _is_next_users_turn(self) -> bool:
        """Each user gets the pages that the ones before could not see."""
        reading = any(journey.steps[-1].action == "go" for journey in self.under_way)
        return bool(self.waiting_users) and not (self._arriving or reading or self.frontier.has_new_kinds)

    async def _admit(self, user: str | None) -> None:
        self._arriving = True
        try:
            visitor = self._visitors[user] = await arrive(self._site, user)
            # A window that a page opens has no tab to guard it.
            await visitor.context.route("**/*", lambda route: route.abort())
            home = [visitor.home] if visitor.home and origin(visitor.home) == self._site.origin else []
            starts = [] if user in self._admitted else [self._site.target, *home]
            for path in dict.fromkeys(map(local, starts)):
                self.frontier.is_new("page", path)
                self.frontier.add_urgent(Journey(user, (Step("go", (path,)),), f"GET {route(path)}"))
        except (LoginFailed, Error) as error:
            self.coverage.turned_away |= isinstance(error, LoginFailed)
            self._gap(f"The site as {user}", f"the login failed: {str(error).splitlines()[0]}")
        finally:
            self._arriving = False

    async def _attempt(self, journey: Journey) -> None:
        if journey.user not in self._visitors:
            return  # the login worked in an earlier turn, and is among the gaps now
        self.under_way.append(journey)
        idle = self._idle[journey.user]
        tab = idle.pop() if idle else await Tab.open(self._visitors[journey.user])
        is_sound = False
        try:
            async with asyncio.timeout(_JOURNEY_SECONDS):
                await tab.start_over()
                await self._travel(tab, journey)
            self._unanswered, is_sound = 0, True
        except Unreachable as error:
            self._gap(journey.what, f"it got no answer ({error})")
            self._unanswered += 1
            if self._unanswered >= _LOST_AFTER:
                raise TargetError("The site stopped answering. Start it again, and see its log.") from None
        except (Error, TimeoutError, KeyError, TypeError, ValueError) as error:
            # The last three come from a page that has replaced what page.js relies on.
            self._gap(journey.what, f"the browser could not finish: {error!r:.150}")
        finally:
            self.coverage.count_writes(tab)
            self.calls.tell(tab)
            self.coverage.flush()
        self.refused.update(sorted(tab.refused)[: _LISTED - len(self.refused)])
        if is_sound and tab.starts < _JOURNEYS_A_TAB:
            idle.append(tab)
        else:
            with suppress(Error):
                await tab.page.close()
        self.journeys += 1
        self.under_way.remove(journey)

    async def _travel(self, tab: Tab, journey: Journey) -> None:
        *way, last = journey.steps
        for step in way:
            await tab.take(step)
        # What went wrong on the way belongs to an earlier journey.
        tab.forget()
        await tab.take(last)
        await tab.take_stock()
        for path in tab.avoided:
            self._gap(f"The redirect to {self.coverage.leave_link(path)}", caution.WHY)
        if self._must_wait(tab) and not journey.is_retry:
            self.frontier.add_urgent(replace(journey, is_retry=True))
            return

        status = tab.document.status if tab.document else 0
        if status and not is_served(tab):
            self._note_refusal(tab, journey, status)
        await self.findings.check(checks.failing_requests, tab, journey)
        await self.findings.check(checks.broken_link, tab, journey)
        if last.action == "go" and status in (404, 410) and journey.referrer:
            # Only a click tells: a script may handle the link.
            steps = (*journey.referrer, Step("follow", last.arguments))
            self.frontier.add_urgent(Journey(journey.user, steps, journey.what))
        if last.action == "go" and (status in (401, 403) or tab.path != last.arguments[0]):
            self.frontier.forget(last.arguments[0])
        if not tab.shows_the_site or status >= 500 or status in (404, 410, 429):
            return
        await self.findings.check(checks.script_errors, tab, journey)
        if journey.filling in ("", "ordinary values"):
            await self._survey(tab, journey)
        if journey.filling:
            self.coverage.sent_form(tab, journey.what)
            if journey.filling == "ordinary values":
                await self.findings.check(echoes.forgotten, tab, journey)
            if check := _ECHOES.get(journey.filling):
                await self.findings.check(check, tab, journey)

    def _must_wait(self, tab: Tab) -> bool:
        """Honour the longest Retry-After among the answers."""
        waits = [wait for each in tab.answers if (wait := asked_wait(each.status, each.headers))]
        if not waits:
            return False
        is_for_the_page = tab.document is not None and tab.document.status in (429, 503)
        return self._throttle.pause(
            max(waits), self._end, is_for_all=is_for_the_page and not self.coverage.pages
        )

    def _note_refusal(self, tab: Tab, journey: Journey, status: int) -> None:
        if status < 400 and is_incidental(journey.what):
            return  # the sign-in page itself
        how = f"answered {status}" if status >= 400 else "led to a sign-in page"
        if status in (429, 503):
            who = ""
        elif journey.user:
            who = f" for {journey.user}"
        else:
            who = (
                " for a visitor" if users(self._site) else ", and the scope has no credential for the target"
            )
        self.coverage.turned_away = True
        self._gap(
            journey.what + (f", as {journey.user or 'a visitor'}" if users(self._site) else ""),
            f"it {how}{who}",
        )
        self.coverage.explain(journey.what, f"it {how}{who}")

    async def _survey(self, tab: Tab, journey: Journey) -> None:
        path = tab.path
        offers = await tab.ask("offers")
        if not journey.filling:
            self.coverage.saw_page(tab, len(offers["links"]))
        self._plan(offers, tab, journey)
        self.coverage.flush()
        await self.findings.check(checks.garbled_text, tab, journey)
        if journey.filling:
            return
        # axe takes longer than all the rest.
        if self.frontier.is_new("axe", f"{route(path)} {journey.what}") and self.frontier.is_new(
            "axes", family(path), 6
        ):
            await self.findings.check(checks.mouse_only, tab, journey)
            await self.findings.check(checks.accessibility, tab, journey)
        await self.findings.check(checks.overflow, tab, journey)

    def _plan(self, offers: dict[str, Any], tab: Tab, journey: Journey) -> None:
        links = [Control(**link) for link in offers["links"]]
        for link in links:
            if not self.frontier.knows(link.path):  # "Cancel" often leads back to where we have been
                self._action_links.note(link.path, link.label, hints=link.hints)
        for link in links:
            self._plan_link(link, tab, journey)
        clicks = sum(step.action in ("click", "press", "follow") for step in journey.steps)
        # On a page named after what was typed, selectors hold that name, which a rerun does not have.
        if clicks < _MAX_CLICKS and not re.search(TAG_PATTERN, tab.path.partition("?")[0]):
            for form in offers["forms"]:
                self._plan_form(Form.read(form), journey)
            for button in offers["buttons"]:
                self._plan_click(Control(**button), tab, journey)

    def _plan_link(self, link: Control, tab: Tab, journey: Journey) -> None:
        # What the crawl made is not there when a script is rerun.
        if not link.path.startswith(self._site.base + "/") or re.search(TAG_PATTERN, link.path + link.label):
            return
        if self.frontier.knows(link.path):
            return
        if self._action_links.covers(link.path, link.label, hints=link.hints):
            self._gap(f"The link to {self.coverage.leave_link(link.path)}", caution.WHY)
            return
        referrer = () if _UNWRITTEN.search(link.hints) else journey.steps
        steps = (*(journey.steps if journey.writes else ()), Step("go", (link.path,)))
        planned = Journey(journey.user, steps, f"GET {route(link.path)}", "", referrer)
        if self.frontier.add_page(link.path, planned):
            self.coverage.plan_page(link.path)

    def _plan_click(self, button: Control, tab: Tab, journey: Journey) -> None:
        what = f"The button {re.sub(r'[0-9]+', 'N', button.label) or button.kind!r}"
        if button.is_drastic:
            self._gap(what, caution.WHY)
        elif (
            not re.search(TAG_PATTERN, button.label)
            and self.frontier.is_new("button", f"{what} {button.kind} {family(tab.path)}")
            and self.frontier.is_new("label", what, 2)
            and self.frontier.is_new("buttons", f"{button.kind} {family(tab.path)}", 8)
        ):
            click = Step("click", (button.selector,), self._functional and button.makes_something)
            self.frontier.add_action(Journey(journey.user, (*journey.steps, click), what), 2)

    def _plan_form(self, form: Form, journey: Journey) -> None:
        if not (form.button or form.fields):
            return
        why = form.why_left_alone(self._functional)
        self.coverage.plan_form(form, why)
        if why:
            self._gap(f"The form {form.name}", why)
            return
        layout = f"{form.method} {[field.name for field in form.fields] or form.buttons[0].label}"
        if not (
            self.frontier.is_new("form", f"{form.name} {layout}") and self.frontier.is_new("forms", layout, 2)
        ):
            if form.name not in self._planned_forms:
                self.coverage.explain(form.name, "other forms with the same fields were sent in its place")
            return
        self._planned_forms.add(form.name)
        # A script may post a form that calls itself GET.
        writes = self._functional and form.only_adds
        send = (
            Step("click", (form.button.selector,), writes)
            if form.button
            else Step("press", (form.fields[0].selector, "Enter"), writes)
        )
        for filling in fillings(form, writes):
            steps = (*journey.steps, *(Step("fill", each) for each in filling.values.items()), send)
            self.frontier.add_action(Journey(journey.user, steps, form.name, filling.name), filling.rank)

    def _gap(self, what: str, why: str) -> None:
        if len(self.gaps) < _LISTED:
            self.gaps.setdefault(output.line(what), why)
        self.coverage.explain(what, why)
