"""What each command does."""

import inspect
import json
import re
from pathlib import Path
from urllib.parse import urljoin

from playwright.async_api import Dialog, Locator, Page
from toolkit.scripts import freeze_imports
from visit import checks
from visit.addresses import local, origin
from visit.login import arrive, users
from visit.proof import script_source
from visit.site import Site
from visit.tab import Tab

from browser_session.client import USAGE
from browser_session.outline import shorten

_CHECKS = (
    checks.script_errors,
    checks.failing_requests,
    checks.garbled_text,
    checks.accessibility,
    checks.mouse_only,
)
_EVENTS = 8  # of each kind, after one command


class Mistake(Exception):
    """The message gives the fix."""


class Session:
    tab: Tab

    def __init__(self, site: Site) -> None:
        self._site = site
        self._events: list[str] = []
        self._told: set[object] = set()
        self._last_outline = ""

    async def run(self, arguments: list[str]) -> str:
        name, *rest = arguments
        command = getattr(self, f"do_{name}", None)
        if not command:
            raise Mistake(f"There is no command {name!r}.\n{USAGE}")
        try:
            inspect.signature(command).bind(*rest)
        except TypeError:
            usage = next(line for line in USAGE.splitlines() if line.startswith(f"browser {name}"))
            raise Mistake(f"Usage, with quotes around an argument that has spaces: {usage}") from None
        if name != "login" and not hasattr(self, "tab"):
            await self._arrive(next(iter(users(self._site)), None))
        return str(await command(*rest))

    async def do_login(self, name: str) -> str:
        known = {"nobody": None} | {user: user for user in users(self._site)}
        if name not in known:
            raise Mistake(f"Choose from: {', '.join(known)}.")
        await self._arrive(known[name])
        return await self.do_go(self._site.target)

    async def do_go(self, place: str) -> str:
        # An outline's links are relative to their page.
        url = urljoin(self.tab.page.url if self.tab.shows_the_site else self._site.target, place)
        self.tab.forget()
        self.tab.missing.clear()
        self._told.clear()
        await self.tab.go("/" + url.split("/", 3)[3] if url.startswith(self._site.origin + "/") else url)
        self._last_outline = ""
        return await self._report()

    async def do_click(self, reference: str) -> str:
        await self.tab.click(await self._selector(reference))
        return await self._report()

    async def do_type(self, reference: str, text: str) -> str:
        await self.tab.fill(await self._selector(reference), text)
        await self.tab.settle()
        return await self._report()

    async def do_press(self, reference: str, key: str) -> str:
        await self.tab.press(await self._selector(reference), key)
        return await self._report()

    async def do_outline(self, word: str = "") -> str:
        return shorten(await self.tab.page.aria_snapshot(mode="ai"), word) or "Nothing."

    async def do_text(self, reference: str = "body") -> str:
        return await (await self._element(reference)).inner_text()

    async def do_screenshot(self, file: str = "screenshot.png") -> str:
        await self.tab.page.screenshot(path=Path(file).resolve())
        return str(Path(file).resolve())

    async def do_size(self, width: str, height: str) -> str:
        if not all(each.isdecimal() and 100 <= int(each) <= 4000 for each in (width, height)):
            raise Mistake("Give a width and a height from 100 to 4000, such as `browser size 375 667`.")
        await self.tab.page.set_viewport_size({"width": int(width), "height": int(height)})
        await self.tab.settle()
        return await self._report()

    async def do_eval(self, script: str) -> str:
        return json.dumps(await self.tab.page.evaluate(script), ensure_ascii=False, default=str)

    async def do_check(self) -> str:
        if not self.tab.steps:
            raise Mistake("Open a page first, with `browser go /`.")
        size = self.tab.page.viewport_size
        found = {check.__name__: await check(self.tab) for check in _CHECKS}
        # The pilot's steps may write, so they are not repeated.
        found["overflow"] = await checks.overflow(self.tab, again=False)
        lines = [
            f"checks.{name}: {signature}\n    {' '.join(symptom.detail.split())[:300]}"
            for name, symptoms in found.items()
            for signature, symptom in checks.signed(symptoms).items()
        ]
        if size:
            await self.tab.page.set_viewport_size(size)
        return "\n".join(lines) or "The checks found nothing."

    async def do_repro(self, file: str) -> str:
        if not self.tab.steps:
            raise Mistake("There are no steps yet. Open a page first, with `browser go /`.")
        await self.tab.take_stock()
        source = script_source(
            self.tab, self.tab.steps, "checks.script_errors", "SAY WHAT IS WRONG", careful=False
        )
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        # The pilot may end it with a check from either module, so both are imported and go with it.
        Path(file).write_text(f"#!/usr/bin/env python3\nfrom visit import echoes\n{source}", encoding="utf-8")
        Path(file).chmod(0o755)
        files = freeze_imports(Path(file))
        return (
            f"Wrote {file}. Set SIGNATURE, and end `attempt` with a check from `browser check`, or with\n"
            '`return {SIGNATURE: "what was seen"} if wrong else {}`. `tab.page` is the Playwright page.\n'
            "If the mended site should answer 403 or ask for a password, remove `take_stock`.\n"
            f"Record it with these `files`: {json.dumps(files)}"
        )

    async def _arrive(self, user: str | None) -> None:
        visitor = await arrive(self._site, user)
        if hasattr(self, "tab"):
            await self.tab.visitor.context.close()
        self.tab = await Tab.open(visitor, careful=False)
        self.tab.page.on("dialog", self._on_dialog)
        self.tab.page.on("popup", self._on_popup)

    async def _on_dialog(self, dialog: Dialog) -> None:
        self._events.append(f"Dismissed a dialog ({dialog.type}): {dialog.message[:200]}")
        await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    async def _on_popup(self, page: Page) -> None:
        self._events.append(f"Closed a new window for {page.url[:200]}. Use `browser go` to see it.")
        await page.close()

    async def _element(self, reference: str) -> Locator:
        is_reference = re.fullmatch(r"(f\d+)?e\d+", reference)
        element = self.tab.page.locator(f"aria-ref={reference}" if is_reference else reference)
        if not await element.count():
            raise Mistake(f"The page has no {reference}. `browser outline` gives the current references.")
        return element.first

    async def _selector(self, reference: str) -> str:
        """A reference means nothing to a script, so a step keeps a selector, where one finds the element."""
        element = await self._element(reference)
        if not re.fullmatch(r"(f\d+)?e\d+", reference):
            return f"{reference} >> nth=0"
        selector = await self.tab.selector(element)
        finds_it = await self.tab.page.locator(selector).and_(element).count()
        return selector if finds_it else f"aria-ref={reference}"

    async def _report(self) -> str:
        """Where the tab is, what went wrong since the last command, and what is new on the page."""
        tab = self.tab
        where = local(tab.page.url) if origin(tab.page.url) == self._site.origin else tab.page.url
        status = f" ({tab.document.status})" if tab.document else ""
        lines = [f"{where}{status} {(await tab.page.title())[:100]}".strip(), *self._events[:_EVENTS]]
        self._events.clear()
        news: list[dict[object, str]] = [
            {each: f"Script error: {each.message[:200]}" for each in tab.errors},
            {
                each: f"{each.request.method} {local(each.url)[:200]} answered {each.status}"
                for each in tab.answers
                if each.status >= 400
            },
            {
                each: f"{each.method} {each.url[:200]} answered {each.status}"
                for each in tab.elsewhere
                if each.status >= 400
            },
            {each: f"The scope blocks {each}" for each in sorted(tab.refused)},
        ]
        for kind in news:
            lines += [text for each, text in kind.items() if each not in self._told][:_EVENTS]
            self._told.update(kind)
        if tab.document and not tab.shows_the_site and tab.page.url == "about:blank":
            return "\n".join(
                [*lines, f"It is {tab.document.headers.get('content-type')}: read it with curl."]
            )
        before, self._last_outline = self._last_outline.splitlines(), await self.do_outline()
        now = self._last_outline.splitlines()
        changed = [line for line in now if line not in before]
        if before and len(changed) < len(now) / 2:
            gone = len([line for line in before if line not in now])
            return "\n".join([*lines, f"New lines: {len(changed)}. Gone: {gone}.", *changed])
        return "\n".join([*lines, *now])
