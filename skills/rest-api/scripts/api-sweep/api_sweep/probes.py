"""Boundary, type and encoding probes. Each changes one thing in an ordinary case; the likeliest first."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from rest.cases import ABSENT, Case, Slot, name_of
from rest.openapi import MULTIPART
from rest.operations import Operation, Schema, words
from rest.safety import asks_to_wait, is_pinned
from rest.samples import Sampler
from rest.schemas import concrete, kind
from toolkit import caution
from toolkit.exchange import is_json

Ranked = list[list[Any]]  # values to try, by round

_ROUNDS = 4
_MAX_SLOTS = 80
_NUMBERS: Ranked = [
    ["x", 0, -1],
    [2**63, 1.5, ""],
    [2**31, 1000, "NaN", 2],
    [-(2**63) - 1, 1e308, "Infinity", "²"],
]
_TEXT: Ranked = [
    ["中", ""],
    ["\n", "\x00", "'", "a" * 1100],
    ["😀", "%", '"', " ", "-1", "0", "x"],
    ["é", "\\", "(", "<&", "a,b", "a/b", "{}", "*", "9" * 20],
]
_DATES: Ranked = [["x"], ["2030-02-30"], ["0001-01-01T00:00:00+14:00", "9999-12-31"], ["2030-01-15T12:00:00"]]
_JSON_TYPES: Ranked = [[None], [[]], [{}, True], [[None], {"a": 1}]]
_BOOLEANS: Ranked = [[False, "x"], [], [2], [""]]
_CONTAINERS: Ranked = [[[], {}], ["x"], [1], []]
_NOT_LISTED: Ranked = [["x"], [""], ["中"], [1]]
_NOT_TEXT: Ranked = [[], [], [b"\xff"], []]
_JSON_NOT_TEXT: Ranked = [[1], [], ["\ud800"], []]
_HEADERS: Ranked = [[], ["x"], ["", b"\xff"], ["-1", '"', "9" * 20]]
_BROKEN_BODIES: Ranked = [
    [b"{", []],
    [ABSENT, None],
    [b"\xff", "x", b""],
    [1, [None], b"[" * 2000 + b"]" * 2000],
]
_COMMON_HEADERS = {
    "Accept": ["text/html", "application/xml", "x", "*/*;q=x"],
    "Accept-Language": ["x;q=x"],
    "Range": ["bytes=1-0", "bytes=x-", "bytes=-0"],
    "If-None-Match": ['"'],
    "If-Modified-Since": ["x"],
}
# Specs often leave out what handlers read.
_COMMON_PARAMETERS = """
    limit offset page per_page page_size pageSize size count start end skip cursor after before since from to
    sort order sort_by order_by q search filter fields include expand format id ids type status date year
    min max seed version lang _limit _offset _page _size _sort
""".split()  # noqa: SIM905
_GUESSED_VALUES: Ranked = [["x"], [-1], [0, 2**63], ["", "中"]]
_FILLER = {"the", "and", "for", "with", "given", "returns", "return", "this", "that", "from", "are", "get"}


def probes(base: Case, sampler: Sampler, existing: dict[str, list[Any]]) -> Iterator[Case]:
    """`existing` has ids that the target lists, by path variable."""
    operation = base.operation
    full = replace(sampler, everything=True)
    slots = list(islice(_slots(operation), _MAX_SLOTS))
    for rank in range(_ROUNDS):
        for slot, schema in slots:
            if is_pinned(operation, slot):
                continue
            holder = _with_room(base, slot, sampler)
            if rank == 0 and holder.get(slot) is ABSENT:
                yield holder.put(slot, full.value(schema, slot))
            elif rank == 0 and slot[0] != "path":
                yield holder.put(slot, ABSENT)
            for value in _values(operation, slot, schema, rank):
                yield holder.put(slot, value)
        if operation.body is not None:
            yield from _whole_bodies(base, rank)
        if operation.writes and rank == 0:
            yield replace(base, after=base)
        if rank == 1:
            yield Case(operation, base.parts | {k: v for k, v in full.case().parts.items() if k != "path"})
        if operation.method == "GET":
            yield from _undeclared(base, rank)
            for name, ids in existing.items():
                yield from (base.put(("path", name), value) for value in ids[rank * 5 : rank * 5 + 5])


def guessed_names(operation: Operation) -> list[str]:
    """Query parameters that the operation may read although it does not declare them."""
    prose = [word for word in words(operation.description) if len(word) > 2 and word not in _FILLER][:15]
    names = [*_COMMON_PARAMETERS, *prose, *(f"{a}_{b}" for a, b in zip(prose, prose[1:], strict=False))]  # noqa: RUF007
    return [
        name
        for name in dict.fromkeys(names)
        if not operation.parameter("query", name)
        and not asks_to_wait((name,))
        and {"force", "refresh"}.isdisjoint(words(name))  # on a read, these make a server do more work
        and not caution.acts(f"/?{name}=2")
    ]


def _undeclared(base: Case, rank: int) -> Iterator[Case]:
    # All names go in one request; shrinking finds the one that matters.
    for value in _GUESSED_VALUES[rank]:
        yield base.put(("query",), dict.fromkeys(guessed_names(base.operation), value) | base.parts["query"])
    if rank == 2 and not base.operation.parameter("query", "a"):
        yield from (base.put(("query", "a"), value) for value in ("\n", "中", b"\xff"))
    if rank == 3:
        yield from (base.put(("query", name), "x") for name in ("\n", "中", "\x00", '"'))
        for name, values in _COMMON_HEADERS.items():
            yield from (base.put(("header", name), value) for value in values)


def one_guess_at_a_time(base: Case) -> Iterator[Case]:
    """For an operation that rejected the guesses as a whole: one of them may hide the rest."""
    for value in ("x", -1, 2**63):
        yield from (base.put(("query", name), value) for name in guessed_names(base.operation))


def _whole_bodies(base: Case, rank: int) -> Iterator[Case]:
    media_type = base.operation.media_type
    for body in _BROKEN_BODIES[rank]:
        if is_json(media_type) or body is ABSENT or (isinstance(body, bytes) and media_type != MULTIPART):
            yield base.put(("body",), body)
    if rank == 2:
        yield base.put(("header", "Content-Type"), "text/plain")
        if isinstance(base.get(("body",)), dict):
            yield base.put(("body", "unexpected"), "x")


def _slots(operation: Operation) -> Iterator[tuple[Slot, Schema]]:
    """Breadth first, so that a limit drops the deepest."""
    pending: list[tuple[Slot, Schema]] = [((p.location, p.name), p.schema) for p in operation.parameters]
    pending += [(("body",), operation.body)] if operation.body is not None else []
    for slot, raw in pending:
        schema = concrete(raw)
        if slot != ("body",):
            yield slot, schema
        if kind(schema) == "array":
            pending.append(((*slot, 0), schema.get("items", {})))
        elif slot[0] == "body":
            children = schema.get("properties", {}).items()
            pending += [((*slot, name), child) for name, child in children if not child.get("readOnly")]


def _with_room(base: Case, slot: Slot, sampler: Sampler) -> Case:
    """The case with ordinary values in the optional objects and arrays around a slot."""
    schema = concrete(base.operation.body or {})
    if slot[0] != "body":
        return base
    for depth, key in enumerate(slot[1:-1], start=2):
        schema = concrete(schema.get("items", {}) if isinstance(key, int) else schema["properties"][key])
        if base.get(slot[:depth]) is ABSENT:
            base = base.put(slot[:depth], sampler.value(schema, slot[:depth]))
    return base


def _values(operation: Operation, slot: Slot, schema: Schema, rank: int) -> list[Any]:
    form = kind(schema)
    typed = slot[0] == "body" and is_json(operation.media_type)
    values: list[Any] = list(_JSON_TYPES[rank]) if typed else []
    if slot[0] == "header":
        return _HEADERS[rank]
    if rank == 0 and operation.is_recorded:
        values += schema.get("examples", [])
    if form in ("integer", "number"):
        values += _NUMBERS[rank] + (_around_bounds(schema) if rank == 1 else [])
        values += [10**400, "1"] if typed and rank == 3 else []
        if rank == 0 and (slot[0] == "path" or words(name_of(slot))[-1:] == ["id"]):
            values.append(987654321)
    elif form == "boolean":
        values += _BOOLEANS[rank]
    elif form in ("array", "object"):
        values += _CONTAINERS[rank] if typed else []
    elif "enum" in schema:
        values += schema["enum"][rank * 6 : rank * 6 + 6] + _NOT_LISTED[rank]
    else:
        dated = "date" in schema.get("format", "") or not {"date", "since", "at"}.isdisjoint(
            words(name_of(slot))
        )
        values += (
            (_DATES[rank] if dated else []) + _TEXT[rank] + (_around_lengths(schema) if rank == 1 else [])
        )
        values += [["x"], [], [], []][rank] if not dated and (slot[0] == "path" or "format" in schema) else []
        values += (_JSON_NOT_TEXT if typed else _NOT_TEXT)[rank]
    if slot[0] == "query" and len(slot) == 2 and rank == 3:
        values.append(["1", "2"])
    return values


def _around_bounds(schema: Schema) -> list[Any]:
    keys = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    return [schema[key] + step for key in keys if key in schema for step in (0, -1, 1)]


def _around_lengths(schema: Schema) -> list[Any]:
    limits = [schema[key] for key in ("minLength", "maxLength") if 0 < schema.get(key, 0) <= 2000]
    return [letter * (limit + step) for limit in limits for letter, step in (("a", 0), ("a", 1), ("é", 0))]
