"""What Playwright does not show of a tab's traffic, by a DevTools session of our own.

Its routes see only the first request of a chain of redirects, and its events leave out an answer that CORS
keeps from the page, as most frameworks' 500s are kept.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import CDPSession, Error

_KEPT = 300


class Answered(NamedTuple):
    method: str
    url: str
    status: int


async def guard_redirects(session: CDPSession, holds_back: Callable[[str], bool]) -> None:
    async def decide(event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(Error):  # the tab may have closed
            if "redirectedRequestId" in event and holds_back(event["request"]["url"]):
                await session.send("Fetch.failRequest", request | {"errorReason": "BlockedByClient"})
            else:
                await session.send("Fetch.continueRequest", request)

    session.on("Fetch.requestPaused", decide)
    await session.send("Fetch.enable", {"patterns": [{"resourceType": each} for each in ("Document", "XHR")]})


async def watch_answers(session: CDPSession, wanted: Callable[[str], bool], seen: deque[Answered]) -> None:
    """Adds the target's answers to scripts' requests for the wanted URLs."""
    halves: dict[str, dict[str, Any]] = {}  # the two events of a request come in either order

    def join(event: dict[str, Any]) -> None:
        whole = halves[event["requestId"]] = halves.get(event["requestId"], {}) | event
        if "request" in whole and "statusCode" in whole:
            request, names = halves.pop(event["requestId"])["request"], {n.lower() for n in whole["headers"]}
            is_ours = bool(names & {"prelude-refusal", "prelude-error"})
            if whole.get("type") in ("XHR", "Fetch") and wanted(request["url"]) and not is_ours:
                seen.append(Answered(request["method"], request["url"], whole["statusCode"]))
        elif len(halves) > _KEPT:
            del halves[next(iter(halves))]

    session.on("Network.requestWillBeSent", join)
    session.on("Network.responseReceivedExtraInfo", join)
    await session.send("Network.enable")
