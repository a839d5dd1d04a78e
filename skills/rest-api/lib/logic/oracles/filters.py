"""A filter returns the matching part of the whole list."""

import operator
from collections import Counter
from datetime import datetime
from typing import Any

from logic.listing import Listing, Refused, Row, report, seed, walk
from logic.session import Api, Call, Defect, Inconclusive, Slot, eventually, find

RELATIONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def magnitude(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        try:
            return datetime.fromisoformat(value).timestamp()
        except (TypeError, ValueError, OverflowError):
            return None


def matches(row: Row, name: str, relation: str, value: Any) -> bool | None:
    """None where APIs fairly differ: on a part of a text, a null, or the very edge of "after"."""
    held = row.get(name)
    if relation == "=":
        if held == value or (isinstance(held, list) and value in held):
            return True
        return (
            None if held is None or (isinstance(value, str) and value.lower() in str(held).lower()) else False
        )
    ours, theirs = magnitude(value), magnitude(held)
    if ours is None or theirs is None:
        return None
    is_time = isinstance(value, str) and "-" in value[1:]  # shown with fewer digits than it is kept
    if abs(ours - theirs) < 1 if is_time else ours == theirs and "=" not in relation:
        return None
    return bool(RELATIONS[relation](theirs, ours))


def filter_matches(api: Api, listing: Listing, slot: Slot, name: str, relation: str, closed: bool) -> None:
    """A filter returns the rows of the whole list that match it, and no others.

    Basis: the parameter is named after the field, and the collection did not change meanwhile.
    """
    seed(api, listing)
    whole = walk(api, listing)
    held = [row.get(name) for row in whole.rows]
    flat = [each for value in held for each in (value if isinstance(value, list) else [value])]
    counts = Counter(value for value in flat if isinstance(value, str | int | float) and value != "")
    if relation == "=":
        values = [value for value, _ in counts.most_common() if "," not in str(value)]
        values = values[:2] + values[2:][-1:]
    else:
        ranked = sorted(counts, key=lambda value: magnitude(value) or 0)
        values = ranked[len(ranked) // 2 :][:1] + ranked[:1]
    for value in values:
        try:
            part = walk(api, listing.given({slot: value}))
        except Refused:
            continue
        asked, got = f"{slot[-1]}={value!r}", {str(row.get(listing.key)) for row in part.rows}
        lost = [r for r in whole.rows if matches(r, name, relation, value) and str(r[listing.key]) not in got]
        if lost and part.complete:
            seen = (
                f"{asked} leaves out {listing.key} {lost[0][listing.key]}, whose {name} is {lost[0][name]!r}."
            )
            report(api, listing, whole, seen, name)
        stray = [row for row in part.rows if matches(row, name, relation, value) is False]
        # A category may take in its children, and `false` may mean "do not filter".
        if stray and value is not False and (closed or relation != "=" or part.rows == whole.rows):
            seen = (
                f"{asked} returns {listing.key} {stray[0][listing.key]}, whose {name} is {stray[0][name]!r}."
            )
            report(api, listing, whole, seen, name)


def filters_combine(api: Api, listing: Listing, first: dict[Slot, Any], second: dict[Slot, Any]) -> None:
    """Two filters together return the rows that each returns alone.

    Basis: a further filter narrows a list. Returning the rows of either would pass too.
    """
    seed(api, listing)
    whole = walk(api, listing)
    walks = [walk(api, listing.given(each)) for each in (first, second, first | second)]
    one, other, both = ({str(row.get(listing.key)) for row in each.rows} for each in walks)
    if all(each.complete for each in walks) and both not in (one & other, one | other):
        seen = f"Alone they return {len(one)} and {len(other)} rows, {len(one & other)} of them the same"
        report(api, listing, whole, f"{seen}; together they return {len(both)}.")


def finds(api: Api, listing: Listing, slot: Slot, text: str) -> bool:
    rows = walk(api, listing.given({slot: text})).rows
    return any(str(row.get(listing.key)) == str(api.ids[listing.kind or ""]) for row in rows)


def search_finds(api: Api, listing: Listing, slot: Slot, field: Slot, word: str, asked: str) -> None:
    """A search finds an object by a word of its own.

    Basis: it finds another by a plain word in the same field, and this word reads back.
    """
    kind = listing.kind or ""
    api.own(kind, {field: "{{tag}}"})
    if not finds(api, listing, slot, api.tag) or not api.make(kind, {field: word}).ok:
        return
    word, asked = api.fill([word, asked])
    if find(api.read(kind), field[-1]) == word and not eventually(lambda: finds(api, listing, slot, asked)):
        raise Defect(f"Searching for {asked!r} does not find the {kind} whose {field[-1]} is {word!r}.")


def search_is_literal(api: Api, listing: Listing, slot: Slot, field: Slot) -> None:
    """`%` and `_` in a search stand for themselves.

    Basis: the spec speaks of no wildcards, and another wrong character in the same place finds nothing.
    """
    api.own(listing.kind or "", {field: "{{tag}}"})
    found = {mark: finds(api, listing, slot, f"{api.tag[:-3]}{mark}{api.tag[-2:]}") for mark in "_%!z"}
    if found == {"_": True, "%": True, "!": False, "z": False}:
        raise Defect(f"With _ or % in place of one of its letters, a search still finds {api.tag!r}.")


def search_forgets(api: Api, listing: Listing, slot: Slot, field: Slot, delete: Call) -> None:
    """A search no longer finds what was deleted.

    Basis: the deletion was accepted, and the object is gone from the list.
    """
    kind = listing.kind or ""
    made = api.own(kind, {field: "{{tag}}"})
    before = walk(api, listing.given({slot: api.tag})).rows
    if not finds(api, listing, slot, api.tag):
        return
    if not api.send(delete).ok:
        raise Inconclusive(f"a {kind} could not be deleted")
    if any(str(row.get(listing.key)) == str(made) for row in walk(api, listing).rows):
        return
    if not eventually(lambda: walk(api, listing.given({slot: api.tag})).rows != before):
        raise Defect(f"The {kind} was deleted, but a search for {api.tag!r} still finds it.")
