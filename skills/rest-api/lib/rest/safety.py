"""What the sweep will not send, even where the scope allows it. No I/O."""

import re
from collections.abc import Container
from typing import Any

from toolkit import caution
from toolkit.settings import READING, Settings

from rest.cases import ABSENT, TAG, Case, Own, Slot, name_of
from rest.operations import Operation, words

_WAITING = {"delay", "sleep", "wait", "timeout", "duration", "interval", "seconds", "ms", "latency", "poll"}
_IDENTITY = ("id", "_id", "ids", "uuid", "pk")


def why_out_of_scope(operation: Operation, settings: Settings, own_items: Container[str]) -> str | None:
    """Why the scope or the caution rule leaves an operation alone."""
    if needed := settings.missing_permission(operation.method):
        return f"the scope does not allow `{needed}`"
    if settings.is_login(operation.prefix + operation.path):
        return "a credential's login is never swept"
    named = operation.items.values()
    return (
        caution.WHY if operation.acts and not (named and all(item in own_items for item in named)) else None
    )


def why_left_out(operation: Operation, settings: Settings, own_items: Container[str]) -> str | None:
    if why := why_out_of_scope(operation, settings, own_items):
        return why
    named = operation.items.values()
    is_foreign = any(item not in own_items for item in named) or (operation.method != "POST" and not named)
    if operation.method not in READING and is_foreign:
        return "it would change something that the sweep did not create"
    return None


def asks_to_wait(slot: Slot) -> bool:
    return not _WAITING.isdisjoint(words(name_of(slot)))


def identity_of(slot: Slot) -> Slot | None:
    """The id that a slot is, or is part of. In a body or a query, one can aim a write at any object."""
    ends = [end for end, key in enumerate(slot, start=1) if isinstance(key, str)][1:3]
    found = (slot[:end] for end in ends if str(slot[end - 1]).lower() in _IDENTITY)
    return next(found, None) if slot[0] in ("body", "query") else None


def is_pinned(operation: Operation, slot: Slot) -> bool:
    """Whether the slot says which object is written, so that no probe may vary it."""
    return operation.writes and (slot[0] == "path" or identity_of(slot) is not None)


def is_safe(case: Case, base: Case) -> bool:
    """Whether a variation of an ordinary case writes where that does, and asks for no long wait."""
    if any(is_pinned(case.operation, slot) for slot in case.changes(base)):
        return False
    for slot, value in case.leaves():
        if value == base.get(slot) and type(value) is type(base.get(slot)):
            continue
        if is_pinned(case.operation, slot) or (asks_to_wait(slot) and _exceeds_one(value)):
            return False
        if slot[:2] == ("query", "_method") or slot[:2] == ("body", "_method"):
            return False
        if slot[0] == "header" and isinstance(value, str) and not re.fullmatch(r"[^\x00-\x1f\x7f]*", value):
            return False
    # Servers and proxies resolve these away, and another operation would get the request.
    return not any(
        value in (ABSENT, "", []) or re.search(r"(^|[/\\])\.\.?([/\\]|$)", str(value))
        for value in (case.get(("path", name)) for name in case.operation.items)
    )


def writes_only_its_own(case: Case) -> bool:
    """The last check before a request is sent."""
    if not case.operation.writes:
        return True
    named = list(case.parts["path"].values())
    if case.operation.method == "PUT" and named[-1:] == [TAG]:
        return all(isinstance(value, Own) for value in named[:-1])
    return all(isinstance(value, Own) for value in named) and (bool(named) or case.operation.method == "POST")


def _exceeds_one(value: Any) -> bool:
    try:
        return float(value) > 1
    except OverflowError:
        return True
    except (ValueError, TypeError):
        return False
