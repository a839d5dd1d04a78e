"""Turns symptoms into findings: one for each cause, with its screenshot and its script."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from playwright.async_api import Error
from toolkit import output
from toolkit.finding import Finding, save_script, suggest
from visit import checks, echoes
from visit.addresses import route
from visit.checks import Symptom, Symptoms
from visit.script import copy_package, script_source
from visit.tab import Step, Tab

from web_crawl.coverage import is_served
from web_crawl.frontier import Journey

FOLDER = Path("web-crawl")
_ALL_PAGES = "Pages of the site"
_VERBS = {"go": "Open", "follow": "Follow the link to", "fill": "Fill", "click": "Click", "press": "In"}

Check = Callable[[Tab], Awaitable[Symptoms]]


@dataclass(frozen=True)
class Kind:
    severity: str
    expected: str
    of_a_form: bool = False  # otherwise one signature is one cause, on whichever page
    limit: int = 6  # more are likely to share a cause, and each costs four reruns


KINDS: dict[Check, Kind] = {
    checks.script_errors: Kind("medium", "No script ends with an uncaught error."),
    checks.failing_requests: Kind("high", "The requests that the site's own pages make succeed.", limit=10),
    checks.broken_link: Kind("low", "The site's own links lead somewhere."),
    checks.garbled_text: Kind("low", "Text is readable."),
    checks.overflow: Kind("low", "A page that declares a phone layout does not scroll sideways.", limit=3),
    checks.accessibility: Kind("low", "The page meets WCAG 2.1 AA, as far as axe can tell.", limit=12),
    checks.mouse_only: Kind("medium", "Whatever a mouse can operate, a keyboard can.", limit=3),
    echoes.forgotten: Kind("medium", "A form that is refused keeps what was typed.", True, limit=3),
    echoes.unescaped: Kind(
        "high", "Typed text stays text. Otherwise a user can run scripts in the page.", True
    ),
    echoes.garbled: Kind("medium", "Typed text reads back as it was typed.", True),
    echoes.double_submit: Kind("low", "A double click has the effect of one click.", True, limit=3),
}

_BLIND_SPOTS: dict[Check, tuple[str, str]] = {
    checks.failing_requests: ("errors", "Pages were watched for script errors and failing requests."),
    checks.accessibility: ("accessibility", "Pages were checked with axe, and for mouse-only controls."),
    echoes.garbled: ("encoding", "International text was typed into forms, and read back."),
    echoes.double_submit: ("concurrency", "Forms were sent with a double click."),
}


class Findings:
    def __init__(self) -> None:
        self._made: set[Check] = set()
        self._places: dict[tuple[str, str], list[str]] = {}
        self._counts: Counter[Check] = Counter()
        self._held: list[tuple[Finding, list[str]]] = []
        self._surplus: list[str] = []

    @property
    def count(self) -> int:
        return self._counts.total()

    async def check(self, check: Check, tab: Tab, journey: Journey) -> None:
        kind = KINDS[check]
        place = journey.what if kind.of_a_form or not tab.shows_the_site else f"GET {route(tab.path)}"
        # A form that sent nothing cannot send it twice.
        applies = bool(tab.writes) or check is not echoes.double_submit
        symptoms = checks.signed(await check(tab))
        if applies and is_served(tab):
            self._made.add(check)
        for signature, symptom in symptoms.items():
            places = self._places.setdefault((place if kind.of_a_form else "", signature), [])
            if place not in places and len(places) < 30:
                places.append(place)
                if len(places) == 1:
                    await self._add(check, tab, journey, signature, symptom, places)

    def conclude(self) -> None:
        output.looked_at(
            **{spot: said for check, (spot, said) in _BLIND_SPOTS.items() if check in self._made}
        )
        for finding, places in self._held:
            replace(finding, actual=f"{finding.actual}\nPages: {', '.join(sorted(places))}").report()
        if self._surplus:
            expected = "They go when the reported ones are mended. Crawl again then."
            suggest(
                "More failures of the kinds that were reported", _ALL_PAGES, expected, sorted(self._surplus)
            )

    async def _add(
        self, check: Check, tab: Tab, journey: Journey, signature: str, symptom: Symptom, places: list[str]
    ) -> None:
        kind, place = KINDS[check], places[0]
        self._counts[check] += 1
        if self._counts[check] > kind.limit:
            self._surplus += [f"{place}: {signature}"][: 50 - len(self._surplus)]
            return
        module = check.__module__.removeprefix("visit.")
        source = script_source(tab, list(journey.steps), f"{module}.{check.__name__}", signature)
        script = save_script(FOLDER.name, check.__name__, place, signature, source)
        cause = (
            f" after {journey.filling} in {journey.what}" if journey.filling and not kind.of_a_form else ""
        )
        finding = Finding(
            title=f"{signature}{cause}" if place in signature else f"{signature}{cause} ({place})",
            severity=symptom.severity or kind.severity,
            # Which page shows a shared fault first varies, and a fingerprint must not.
            where=place if kind.of_a_form else _ALL_PAGES,
            expected=kind.expected,
            actual=output.clip(symptom.detail, 2000),
            steps=[
                *([f"Log in as {journey.user}"] if journey.user else []),
                *map(_in_words, journey.steps[-45:]),
            ],
            repro=script,
            signature=signature,
            files=copy_package(FOLDER),
            timeout_s=240,  # several reruns start their browsers at once
            evidence=await _screenshot(tab, symptom, script.with_suffix(".png")),
        )
        if check is checks.accessibility:
            self._held.append((replace(finding, title=signature), places))
        else:
            finding.report()


def _in_words(step: Step) -> str:
    target, *rest = step.arguments
    then = f" with {rest[0]!r}" if step.action == "fill" else f", press {rest[0]}" if rest else ""
    return output.line(f"{_VERBS[step.action]} {target}{then}", 400)


async def _screenshot(tab: Tab, symptom: Symptom, path: Path) -> list[str]:
    """A finding is worth having without one."""
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(8):
            marked = tab.page.locator(symptom.selector or "html").first
            with suppress(Error):
                if symptom.selector:
                    await marked.scroll_into_view_if_needed(timeout=500)
                    await marked.evaluate("element => element.style.outline = '3px solid #e00'", timeout=500)
                elif symptom.text:
                    await tab.ask("markText", symptom.text)
            await tab.page.screenshot(path=path)
            with suppress(Error):
                await marked.evaluate("element => element.style.outline = ''", timeout=500)
            return [str(path)]
    return []
