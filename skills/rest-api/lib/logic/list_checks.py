"""Plans the checks of one list, best first, from what its parameters are called."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from rest.operations import words
from rest.schemas import kind

from logic.fields import form_of
from logic.listing import Listing, Row
from logic.model import Check, Collection, Endpoint, Input
from logic.oracles import filters, formats, lists
from logic.session import Answer, Api, Slot
from logic.shapes import SIZES, TURNS, envelope, named, plain

_SORTS = ("sort", "sortby", "orderby", "ordering", "sortfield", "sortkey", "order")
_DIRECTIONS = ("direction", "dir", "sortorder", "sortdir", "sortdirection", "order")
_SEARCHES = ("q", "search", "query", "keyword", "keywords", "term", "searchterm")
_FORMATS = ("format", "fmt", "output")
_NO_FILTERS = {
    *SIZES,
    *_SORTS,
    *_FORMATS,
    "fields",
    "include",
    "expand",
    *(n for t in TURNS.values() for n in t),
}
_RELATIONS = {
    ">=": {"min", "minimum", "gte", "ge"},
    "<=": {"max", "maximum", "lte", "le"},
    ">": {"gt", "after", "from", "since"},
    "<": {"lt", "before", "to", "until"},
}
_FILLERS = {"filter", "eq", "at", "is"}
_NOT_EQUALITY = re.compile(
    r"least|most|minim|maxim|or (more|less|higher|lower)|exclud|includ|regex|regular", re.I
)
_DOWN, _UP = {"desc", "descending"}, {"asc", "ascending"}


class ListPlan:
    def __init__(
        self,
        collection: Collection,
        listing: Listing,
        rows: list[Row],
        answer: Answer,
        fields: list[Input],
        scene: Api,
    ) -> None:
        self._collection, self._listing, self._rows, self._answer = collection, listing, rows, answer
        self._texts = [each for each in fields if form_of(each) == "text"]
        self._scene = scene
        self._inputs = collection.endpoint.inputs
        self._where = collection.endpoint.label
        self._columns = list(dict.fromkeys(name for row in rows for name in row))

    def checks(self) -> Iterator[Check]:
        listing, item = self._listing, self._collection.item
        if listing.style:
            yield self._check("pages do not cover the list once", lists.pages_cover_once, "pages", listing)
        if listing.total_at:
            yield self._check(
                "states a total that is not its number of rows", lists.count_agrees, "count", listing
            )
        found = list(self._filters())
        for each, column, relation in found:
            closed = "enum" in each.schema or kind(each.schema) in ("integer", "number", "boolean")
            arguments = listing, each.slot, column, relation, closed and each.words[-1:] != ["id"]
            yield self._check(
                f"filter {each.name} returns the wrong rows",
                filters.filter_matches,
                f"filter {column}",
                *arguments,
            )
        orders = list(self._orders())
        for order, column, descending, declared in orders:
            arguments_ = listing, order, column, descending, declared
            yield self._check(
                f"sorting by {column} gives the wrong order", lists.is_sorted, "sort", *arguments_
            )
        if item:
            yield self._check(
                "disagrees with the object itself", formats.row_agrees_with_item, "rows", listing, item.call
            )
        yield from self._exports()
        yield from self._searches()
        yield from self._narrowed(found)
        for order, *_ in orders[:6] if listing.style else []:
            yield self._check(
                "sorted pages do not cover the list once",
                lists.pages_cover_once,
                "pages",
                listing.given(order),
            )
        for slot, value in envelope(self._answer.json, listing.rows_at, ("pages", "totalpages", "pagecount"))[
            :1
        ]:
            if type(value) is int and listing.first == 1:
                yield self._check("states too few pages", lists.page_count_agrees, "count", listing, slot)

    def _check(self, signature: str, oracle: Any, cause: str, *arguments: Any) -> Check:
        return Check(self._where, signature, oracle, arguments, [f"{self._where} {cause}"], scene=self._scene)

    def _filters(self) -> Iterator[tuple[Input, str, str]]:
        columns = {_stem(words(name)): name for name in self._columns}
        for each in self._inputs:
            if plain(each.name) in _NO_FILTERS or each.slot[0] == "headers":
                continue
            relation = next((r for r, marks in _RELATIONS.items() if marks & set(each.words)), "=")
            column = columns.get(_stem(each.words))
            if column:
                relation = "="
            else:
                column = columns.get(_stem([w for w in each.words if w not in _RELATIONS.get(relation, ())]))
            if re.search(r"exclusive|strictly|than(?! or)", each.description):
                relation = relation.rstrip("=") or "="
            if column is None or (relation == "=" and _NOT_EQUALITY.search(each.description)):
                continue
            if (kind(each.schema) == "boolean") == any(type(row.get(column)) is bool for row in self._rows):
                yield each, column, relation

    def _orders(self) -> Iterator[tuple[dict[Slot, Any], str, bool | None, bool]]:
        """Each way to sort: its parameters, its column, whether it descends, whether the spec has it."""
        inner = [each for each in self._inputs if any(plain(key) in _SORTS for key in each.slot[:-1])]
        if (
            sort := named(self._inputs, _SORTS) or named(inner, ("field", "col", "column", "key", "by"))
        ) is None:
            return
        direction = named([each for each in self._inputs if each is not sort], _DIRECTIONS)
        listed = [v for v in (sort.schema.get("items") or sort.schema).get("enum", []) if isinstance(v, str)]
        columns = {plain(name): name for name in self._columns}
        mentioned = [name for name in self._columns if re.search(rf"\b{re.escape(name)}\b", sort.description)]
        guessed = [prefix + name for name in (mentioned or self._columns)[:5] for prefix in ("", "-")]
        for value in (listed or guessed)[:12]:
            parts = set(words(value))
            column = columns.get("".join(word for word in words(value) if word not in _DOWN | _UP))
            if column is None:
                continue
            stated = value.startswith("-") or bool(parts & (_DOWN | _UP)) or f"-{value}" in listed
            ways: list[tuple[dict[Slot, Any], bool | None]]
            ways = [({}, (value.startswith("-") or bool(parts & _DOWN)) if stated else None)]
            if direction and not value.startswith("-"):
                options = [o for o in direction.schema.get("enum", []) if str(o).lower() in _DOWN | _UP]
                ways = [({direction.slot: o}, o.lower() in _DOWN) for o in options] or ways
            for extra, descending in ways:
                yield {sort.slot: value} | extra, column, descending, bool(listed)

    def _exports(self) -> Iterator[Check]:
        awkward = {each.slot: 'A, b, c "d"\n测 {{tag}}' for each in self._texts[:1]}
        for export in [self._collection.endpoint, *self._collection.exports]:
            choice = named(export.inputs, _FORMATS)
            offered = [f for f in choice.schema.get("enum", []) if f in ("csv", "xml")] if choice else []
            calls = [export.call.given({choice.slot: each}) for each in offered if choice]
            if export is not self._collection.endpoint:
                calls = calls or [export.call]
            elif self._listing.size:
                calls = [call.given({self._listing.size: self._listing.largest}) for call in calls]
            for call in calls:
                check = self._check(
                    "exports other values than its JSON has",
                    formats.export_agrees,
                    "export",
                    self._listing,
                    call,
                    awkward,
                )
                yield replace(check, where=export.label)

    def _searches(self) -> Iterator[Check]:
        search, listing = named(self._inputs, _SEARCHES), replace(self._listing, seeds=[])
        if not search or not self._texts or not listing.kind:
            return
        start = listing, search.slot, self._texts[0].slot
        planned = [
            self._check(
                "search does not find Chinese text",
                filters.search_finds,
                "search",
                *start,
                "测试{{tag}}",
                "测试{{tag}}",
            ),
            self._check(
                "search does not find accented text",
                filters.search_finds,
                "search",
                *start,
                "Éé{{tag}}",
                "Éé{{tag}}",
            ),
        ]
        if re.search(
            r"insensitive|ignor\w+ case|any case|regardless of case",
            _prose(self._collection.endpoint, search),
        ):
            planned.append(
                self._check(
                    "search heeds case", filters.search_finds, "search", *start, "Word{{tag}}", "wORD{{tag}}"
                )
            )
        if delete := self._scene.kinds[listing.kind].delete:
            planned.append(
                self._check(
                    "search finds what was deleted", filters.search_forgets, "deleted", *start, delete
                )
            )
        if not re.search(r"wildcard|pattern|LIKE|%", _prose(self._collection.endpoint, search)):
            check = self._check(
                "search takes % and _ as wildcards", filters.search_is_literal, "wildcards", *start
            )
            planned.append(replace(check, severity="low"))
        yield from (replace(check, scene=None) for check in planned)

    def _narrowed(self, found: list[tuple[Input, str, str]]) -> Iterator[Check]:
        """Counts, pages and further filters, on a list that is filtered."""
        settings = []
        for each, column, relation in found:
            values = [row.get(column) for row in self._rows]
            usable = [v for v in values if isinstance(v, str | int | float) and "prelude" not in str(v)]
            if len(set(usable)) > 1 and not _is_minted(column, usable):
                middle = sorted(usable, key=lambda value: filters.magnitude(value) or 0)[len(usable) // 2]
                settings.append(
                    (column, {each.slot: max(usable, key=usable.count) if relation == "=" else middle})
                )
        for column, setting in settings[:3]:
            narrowed, wrong = self._listing.given(setting), [f"{self._where} filter {column}"]
            if narrowed.total_at:
                yield replace(
                    self._check("states a wrong total when filtered", lists.count_agrees, "count", narrowed),
                    unless=wrong,
                )
            if narrowed.style:
                yield replace(
                    self._check(
                        "filtered pages do not cover the list once", lists.pages_cover_once, "pages", narrowed
                    ),
                    unless=wrong,
                )
        for (one, first), (other, second) in list(combinations(settings, 2))[:4]:
            check = self._check(
                "filters do not combine", filters.filters_combine, "combination", self._listing, first, second
            )
            yield replace(check, unless=[f"{self._where} filter {one}", f"{self._where} filter {other}"])


def _stem(parts: list[str]) -> str:
    return "".join(word for word in parts if word not in _FILLERS).removesuffix("s")


def _prose(endpoint: Endpoint, each: Input) -> str:
    return f"{endpoint.description} {each.description}"


def _is_minted(column: str, values: list[Any]) -> bool:
    """Whether the server chose the values, so that a rerun would meet others."""
    return words(column)[-1:] == ["id"] or any(re.match(r"\d{4}-\d\d-\d\dT", str(value)) for value in values)
