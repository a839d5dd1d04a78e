"""What became of the text that a tab typed into a form. For a tab whose last step sent that form."""

import itertools
import re
from collections.abc import AsyncIterator

from toolkit import caution

from visit.addresses import route
from visit.checks import ENTITY, MOJIBAKE, Symptom, Symptoms
from visit.tab import Step, Tab, new_tag

INTERNATIONAL = "{tag} Zoë 测试 😀 O'Neil & Co"
# No sanitiser lets an event handler through, and this one never fires.
MARKUP = "{tag}'\"><b onreset={tag}>x</b>"


async def unescaped(tab: Tab) -> Symptoms:
    async for place in _places(tab):
        if html := await tab.ask("injected", tab.tag):
            detail = f"On {tab.path}, {place}, the typed <b onreset=…> is an element: {html}"
            return {"Typed markup becomes part of the page": Symptom(detail, f"[onreset^={tab.tag}]")}
    return {}


async def garbled(tab: Tab) -> Symptoms:
    """Only sure signs count. A site may shorten a text, or make a slug of it."""
    async for place in _places(tab):
        for text in await tab.ask("texts"):
            echo = text.partition(f"{tab.tag} ")[2][:70].partition(" Co")[0]
            if (
                MOJIBAKE.search(echo)
                or ENTITY.search(echo)
                or re.search(r"Zo\?| \?+ |\\[ux][0-9a-f]{2}|\\'N", echo)
            ):
                detail = f"On {tab.path}, {place}, {INTERNATIONAL.removeprefix('{tag} ')!r} reads {echo!r}."
                return {"Typed text comes back garbled": Symptom(detail, text=tab.tag)}
    return {}


async def forgotten(tab: Tab) -> Symptoms:
    """A form that was refused, and came back without any of what was typed."""
    if not tab.document or tab.document.request.method != "POST":
        return {}
    status = tab.document.status
    if status not in (400, 422) and not (status == 200 and await tab.ask("fieldErrors")):
        return {}
    # Only the last form's fields: a journey may have passed through others.
    filled = itertools.takewhile(lambda step: step.action == "fill", reversed(tab.steps[:-1]))
    fields = [tab.page.locator(step.arguments[0]) for step in filled if "{tag}" in step.arguments[1]]
    for field in fields:
        if await field.count() != 1 or await field.input_value():
            return {}
    detail = f"The form was refused with status {status}, and all {len(fields)} filled fields are empty."
    # Emptying the one field that was wrong loses nothing.
    return {"A refused form loses what was typed": Symptom(detail)} if len(fields) > 1 else {}


async def double_submit(tab: Tab) -> Symptoms:
    """Takes the steps again with a double click, and compares how often the text then shows."""
    *preparation, last = tab.steps
    if not tab.writes or last.action != "click":
        return {}
    once = {
        (place, route(tab.path)): await tab.ask("count", tab.tag)
        async for place in _places(tab, neighbour=True)
    }
    if not any(once.values()):
        return {}
    tab.tag = new_tag()
    for step in preparation:
        await tab.take(step)
    tab.writes.clear()
    await tab.take(Step("double_click", last.arguments, last.write))
    sent = [request.url for request in tab.writes]
    if len(sent) == len(set(sent)):
        return {}
    async for place in _places(tab, neighbour=True):
        # A second submission that is refused may lead elsewhere, and only like pages compare.
        before, twice = once.get((place, route(tab.path))), await tab.ask("count", tab.tag)
        if before is not None and twice > before:
            detail = f"On {tab.path}, {place}, the text shows {twice} times, and after one click {before}."
            return {"A double click submits twice": Symptom(detail, text=tab.tag)}
    return {}


async def _places(tab: Tab, neighbour: bool = False) -> AsyncIterator[str]:
    """Shows each page on which the text may be. For counting, the answer's passing notices are left out."""
    if not tab.shows_the_site:
        return
    landing = tab.path
    links = {path: text for path, text in await tab.ask("links") if not caution.acts(path, text)}
    if not neighbour:
        yield "the answer"
    if not tab.writes:
        return
    parent = landing.partition("?")[0].rstrip("/").rpartition("/")[0]
    number = re.fullmatch(r"(.*\D)(\d{1,15})(/?)", landing.partition("?")[0])
    places = {
        "the page that the form led to": tab.document and tab.document.request.method == "GET" and landing,
        "the form's page": tab.form_page != landing and tab.form_page,
        "the list above it": next((path for path in (parent, parent + "/") if path in links), None),
        "the new item's page": not neighbour
        and next((path for path in links if tab.tag in links[path]), None),
        "the item before it": neighbour and number and f"{number[1]}{int(number[2]) - 1}{number[3]}",
    }
    for place, path in places.items():
        if path and not tab.site.acts(tab.site.origin + path):
            await tab.load(path)
            if tab.shows_the_site:
                yield place
