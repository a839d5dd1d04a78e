"""What the API refuses in sequence, it refuses at once too."""

import time
from typing import Any

from logic.session import Api, Call, Defect, Inconclusive, Slot, eventually, find

CROWD = 6
ROUNDS = 2


def survivors(api: Api, kind: str, made: list[Any]) -> list[Any]:
    """Those that can still be read once the API has had time to weed out doubles."""
    time.sleep(1)
    if api.kinds[kind].read is None:
        return made
    return [api.ids[kind] for api.ids[kind] in made if api.read(kind) is not None]


def made_at_once(api: Api, kind: str, changes: dict[Slot, Any]) -> list[Any]:
    for _ in range(ROUNDS):
        api.ids.clear()
        answers = api.at_once(api.creation(kind, changes), CROWD)
        made = list(dict.fromkeys(api.adopt(kind, answer) for answer in answers if answer.ok))
        if len(made) > 1 and len(made := survivors(api, kind, made)) > 1:
            return made
    return []


def doubles(kind: str, made: list[Any]) -> str:
    return f"Of {CROWD} equal requests at once, {len(made)} made a {kind} each, with the ids {made}."


def stays_unique(api: Api, kind: str) -> None:
    """Of equal creations sent at once, one is accepted.

    Basis: sent one after the other, the second is refused.
    """
    if (first := api.make(kind)).status == 202 or not first.ok:
        return  # what is only queued may yet be turned down
    second = api.send(api.sent[kind])
    api.adopt(kind, second)
    if second.refused and (made := made_at_once(api, kind, {})):
        raise Defect(f"In sequence the second is answered {second.status}. {doubles(kind, made)}")


def repeats_once(api: Api, kind: str, key: Slot, at_once: bool) -> None:
    """Requests with one idempotency key make one object.

    Basis: the spec offers the key, whose purpose is that a retry does no harm.
    """
    first = api.own(kind, {key: "{{tag}}"})
    second = api.adopt(kind, api.send(api.sent[kind]))
    if second not in (first, None):
        if not at_once:
            raise Defect(f"The same request with the same key made the ids {first} and then {second}.")
    elif at_once and (made := made_at_once(api, kind, {key: "{{tag}}"})):
        raise Defect(f"In sequence the key makes one {kind}. {doubles(kind, made)}")


def happens_once(api: Api, kind: str, action: Call) -> None:
    """Of equal requests for a step that can be taken once, one is accepted.

    Basis: sent one after the other, the second is refused.
    """
    api.own(kind)
    first, second = api.send(action), api.send(action)
    if not first.ok or first.status == 202 or not second.refused:
        return
    for _ in range(ROUNDS):
        api.ids.clear()
        api.own(kind)
        if (accepted := sum(answer.ok for answer in api.at_once(action, CROWD))) > 1:
            raise Defect(f"In sequence the second gets {second.status}; at once, {accepted} were accepted.")


def level(api: Api, holder: str, stock: Slot) -> Any:
    value = find(api.read(holder), stock[-1])
    if not isinstance(value, int | float):
        raise Inconclusive(f"{stock[-1]} is not a number")
    return value


def take_one(api: Api, holder: str, stock: Slot, taker: str, start: int) -> float | None:
    """Make a stock and draw on it once. The seconds that effects take; None unless it fell by one."""
    api.ids.clear()
    api.own(holder, {stock: start})
    api.own(taker)
    began = time.monotonic()
    eventually(lambda: level(api, holder, stock) != start, 3)
    lag = time.monotonic() - began
    return 0.3 + 2 * lag if level(api, holder, stock) == start - 1 else None


def state(api: Api, kind: str) -> Any:
    document = api.read(kind) if api.kinds[kind].read else None
    return find(document, "status") or find(document, "state")


def stock_holds(api: Api, holder: str, stock: Slot, taker: str, floor: bool) -> None:
    """No more is taken than there is, and what is taken is deducted.

    Basis: in sequence, with time to settle, the API stops at zero; or the spec says that zero is the least.
    """
    if (settling := take_one(api, holder, stock, taker, 1)) is None:
        return
    served = state(api, taker)
    if api.make(taker).ok:
        time.sleep(settling)
        if (left := level(api, holder, stock)) < 0 and floor:
            raise Defect(f"Two requests in sequence took {stock[-1]} from 1 to {left}.")
        if left < 0 or state(api, taker) == served:
            return  # it takes back orders
    for _ in range(ROUNDS):
        api.ids.clear()
        api.own(holder, {stock: 2})
        made = {api.adopt(taker, answer) for answer in api.at_once(api.creation(taker), CROWD)} - {None}
        time.sleep(settling)

        def balance() -> tuple[int, Any]:
            taken = sum(state(api, taker) == served for api.ids[taker] in made)  # noqa: B023
            return taken, level(api, holder, stock)

        if not eventually(lambda: balance() in ((0, 2), (1, 1), (2, 0)), 2 + settling):
            taken, left = balance()
            raise Defect(
                f"With {stock[-1]} at 2, {taken} of {CROWD} at once were served, and it is now {left}."
            )


def stock_returns_once(api: Api, holder: str, stock: Slot, taker: str, undo: Call) -> None:
    """Undoing something twice gives back no more than it took.

    Basis: the stock ends above where it began, and nothing was added to it.
    """
    if (settling := take_one(api, holder, stock, taker, 5)) is None:
        return
    if api.send(undo).ok and api.send(undo).ok:
        time.sleep(settling)
        if (now := level(api, holder, stock)) > 5:
            raise Defect(f"{stock[-1]} was 5, then 4, and after the same step twice it is {now}.")
