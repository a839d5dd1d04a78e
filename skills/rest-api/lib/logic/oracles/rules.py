"""Rules that hold only where the product says so. No tool plans these: their caller supplies the meaning."""

import time
from collections.abc import Callable
from typing import Any

from toolkit.proof import Defect

from logic.listing import Listing, Row, report, walk
from logic.oracles.access import changes
from logic.oracles.races import CROWD
from logic.session import Api, Call, Slot, eventually


def is_refused(api: Api, call: Call) -> None:
    """What is reserved for a role is refused to a caller without it (OWASP API5:2023)."""
    if (answer := api.send(call)).succeeded:
        raise Defect(f"It was answered {answer.status}: {answer.text[:200]}")
    if answer.status == 403 or (answer.status == 401 and call.user is None):
        api.heard.clear()  # no doubt: it is the right answer


def changes_nothing(api: Api, kind: str, call: Call) -> None:
    """A step that is not this caller's to take leaves an object as it was (OWASP API1:2023)."""
    if changes(api, kind, call):
        raise Defect(f"The step was accepted, and changed the {kind}.")


def is_final(api: Api, kind: str, ending: Call, step: Call, field: str) -> None:
    """Once `ending` has been accepted, `step` leaves the field that has the object's state as it is."""
    api.own(kind)
    api.require(ending)
    ended = api.value(kind, (field,))
    if api.send(step).succeeded and (now := api.value(kind, (field,))) != ended:
        raise Defect(f"The {kind} was {ended!r}; the step was accepted, and it is {now!r}.")


def stock_holds(api: Api, holder: str, stock: Slot, taker: str, is_served: Callable[[Any], bool]) -> None:
    """Each `taker` that is served takes one from its holder's stock, and no more is taken than there is."""
    api.own(holder, {stock: 2})
    made = {api.adopt(taker, answer) for answer in api.at_once(api.creation(taker), CROWD)} - {None}
    time.sleep(1)  # for effects that follow the answer

    def balance() -> tuple[int, Any]:
        return sum(is_served(api.read(taker)) for api.ids[taker] in made), api.value(holder, stock)

    if not eventually(lambda: balance() in ((0, 2), (1, 1), (2, 0))):
        raise Defect(f"Of {CROWD} at once on a stock of 2, those served and the stock left are {balance()}.")


def stock_returns_once(api: Api, holder: str, stock: Slot, taker: str, undo: Call) -> None:
    """Undoing something twice gives back no more than it took."""
    api.own(holder, {stock: 5})
    api.own(taker)
    api.require(undo)
    api.send(undo)
    if eventually(lambda: api.value(holder, stock) > 5):
        raise Defect(f"{stock[-1]} began at 5, and after undoing twice it is {api.value(holder, stock)}.")


def filter_keeps(api: Api, listing: Listing, query: dict[Slot, Any], keeps: Callable[[Row], bool]) -> None:
    """A filter or a search returns just those rows of the whole list that `keeps` holds for."""
    whole, part = walk(api, listing), walk(api, listing.given(query))
    lost = [row for key, row in whole.by_key.items() if keeps(row) and key not in part.by_key]
    if wrong := [row for row in part.rows if not keeps(row)] + (lost if part.complete else []):
        report(api, whole, f"With {query}, this row is wrongly in or out: {wrong[0]}")
