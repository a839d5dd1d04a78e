"""Learns how a list is laid out and paged, from its parameters' names and from its answers."""

from dataclasses import replace
from typing import Any

from rest.operations import words
from toolkit.exchange import Response

from logic.listing import Listing, Row, rows_of
from logic.model import Endpoint, Input
from logic.session import Api, Slot, objects

SIZES = ("limit", "perpage", "pagesize", "size", "pagelimit", "maxresults", "first", "take", "top", "count")
TURNS = {
    "page": ("page", "pagenumber", "pagenum", "pageno", "pageindex"),
    "offset": ("offset", "skip", "pageoffset", "start"),
    "cursor": ("cursor", "after", "pagetoken", "nexttoken", "pagecursor", "marker", "continuationtoken"),
}
_SEARCHES = ("q", "search", "query", "keyword", "keywords", "term", "searchterm")
_TOTALS = ("total", "totalcount", "totalitems", "totalentries", "totalresults", "totalelements", "count")
_TOTAL_HEADERS = ("x-total-count", "x-total", "total-records")
_NEXT = ("nextcursor", "endcursor", "nextpagetoken", "nexttoken", "next", "nexturl", "nextpage", "cursor")


def plain(name: object) -> str:
    return "".join(words(str(name)))


def named(inputs: list[Input], names: tuple[str, ...]) -> Input | None:
    return next((each for name in names for each in inputs if plain(each.name) == name), None)


def envelope(document: Any, rows_at: Slot, names: tuple[str, ...]) -> list[tuple[Slot, Any]]:
    """The fields of these names that stand beside the rows."""
    around = [(slot, each) for slot, each in objects(document) if not any(type(key) is int for key in slot)]
    near = [(slot, each) for slot, each in around if len(slot) <= len(rows_at)]
    return [((*s, k), v) for name in names for s, each in near for k, v in each.items() if plain(k) == name]


def learn_listing(api: Api, endpoint: Endpoint, draft: Listing) -> tuple[Listing, list[Row], Response] | None:
    """The listing, with the rows and the answer that it was learned from. None if this is no list."""
    answer = api.send(draft.call)
    holders = [(slot, each) for slot, each in objects(answer.json) if len(slot) < 3 and 0 not in slot]
    places: list[Slot] = [(), *((*slot, key) for slot, each in holders for key in each)]
    lists = {slot: rows for slot in places[:50] if (rows := rows_of(answer, slot))}
    if not lists:
        return None
    rows_at = max(lists, key=lambda slot: (-len(slot), len(lists[slot])))
    rows = lists[rows_at]
    id_at = api.types[draft.kind].id_at if draft.kind else ()
    key = _key(rows, id_at[-1:] if isinstance(id_at, tuple) else ())
    if key is None:
        return None
    totals = [slot for slot, value in envelope(answer.json, rows_at, _TOTALS) if type(value) is int]
    total_at = totals[0] if totals else next((n for n in _TOTAL_HEADERS if n in answer.headers), None)
    listing = replace(draft, rows_at=rows_at, key=key, total_at=total_at)
    if search := named(endpoint.inputs, _SEARCHES):
        listing = replace(listing, search=search.slot)
    if size := named([each for each in endpoint.inputs if "enum" not in each.schema], SIZES):
        listing = replace(listing, size=size.slot, largest=int(min(size.schema.get("maximum", 100), 100)))
        if not api.send(listing.call.given({size.slot: listing.largest})).succeeded:
            listing = replace(listing, largest=max(2, min(len(rows), 20)))
    return _with_paging(api, endpoint, listing), rows, answer


def _key(rows: list[Row], known: Slot) -> str | None:
    names = [*known, "id", "uuid", "_id", "pk", "key", "slug", "name"]
    names += [name for name in rows[0] if words(name)[-1:] == ["id"]]
    for name in map(str, names):
        values = [row.get(name) for row in rows]
        are_ids = all(type(value) in (str, int) for value in values)
        if are_ids and (name == "id" or len(set(values)) == len(rows)):
            return name
    return None


def _with_paging(api: Api, endpoint: Endpoint, listing: Listing) -> Listing:
    call = listing.call.given({listing.size: 1} if listing.size else {})
    answer = api.send(call)
    for style in ("page", "offset"):
        turn = named(endpoint.inputs, TURNS[style])
        if turn and "string" not in turn.schema.get("type", [])[:1]:
            at_one = api.send(call.given({turn.slot: 1}))
            counts_from_one = rows_of(at_one, listing.rows_at) == rows_of(answer, listing.rows_at)
            first = int(counts_from_one and (style == "page" or turn.schema.get("minimum") == 1))
            return replace(listing, style=style, turn=turn.slot, first=first)
    cursor = named(endpoint.inputs, TURNS["cursor"])
    for slot, value in envelope(answer.json, listing.rows_at, _NEXT):
        if isinstance(value, str) and "?" in value:
            return replace(listing, style="link", next_at=slot)
        if value and cursor and isinstance(value, str | int):
            return replace(listing, style="cursor", turn=cursor.slot, next_at=slot)
    return replace(listing, style="link") if "next" in answer.headers.get("link", "") else listing
