"""Tells whether two failures have one cause, from outside: by the input that was wrong, and how. No I/O."""

import re
from dataclasses import dataclass
from typing import Any

from rest.cases import ABSENT, TAG, Case, Own, Slot, name_of, schema_at
from rest.operations import Operation, Schema, words
from rest.oracles import Failure, Symptom
from rest.samples import Sampler
from rest.schemas import kind

from api_sweep.probes import guessed_names

_ANY_NAME = "*"  # for a name that was made up, and would differ in the next run
_NUL, _BAD_UNICODE, _OTHER = "holds a NUL", "is not valid Unicode", "has an unforeseen value"
_TEXT_TRAITS = (
    (r"\A\Z", "is empty"),
    (r"\x00", _NUL),
    (r"[\ud800-\udfff]", _BAD_UNICODE),
    (r"[\x01-\x1f\x7f]", "holds a control character"),
    (r"[^\x00-\x7f]", "is not ASCII"),
    (r".{200}", "is long"),
    (r"\A +\Z", "is blank"),
    (r"['\"]", "holds a quote"),
)
_JSON_KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_PLACES = {"path": "path parameter", "query": "query parameter", "header": "header", "body": "field"}
# These come from how text is decoded or stored, not from the one field that happened to show it.
_ANY_FIELD = (_NUL, _BAD_UNICODE)
_SAME_NAME_LIMIT = 3
_IN_ANY_MESSAGE = {"error", "server", "status", "code", "request", "type", "body", "time", "page", "url"}


@dataclass(frozen=True)
class Cause:
    operation: Operation
    symptom: Symptom
    slots: tuple[Slot, ...]  # what differs from the ordinary request
    trait: str  # how the first of them differs
    after: Operation | None = None  # the earlier request, to which the slots then belong

    @property
    def varied(self) -> Operation:
        return self.after or self.operation

    @property
    def blamed(self) -> set[str]:
        """The words of the input's name that the error message repeats."""
        named = {word for slot in self.slots[:1] for word in words(name_of(slot)) if len(word) > 2}
        return named.intersection(words(self.symptom.message)) - _IN_ANY_MESSAGE

    @property
    def condition(self) -> str:
        """The cause in words that hold no value of this run."""
        fault = " and ".join(_describe(slot) for slot in self.slots[:3])
        fault += f" {self.trait}" if len(self.slots) == 1 else " are combined"
        if self.after is self.operation:
            return "when it is sent twice"
        if self.after:
            return f"after {self.after.label}" + (f" in which {fault}" if self.slots else "")
        return f"when {fault}" if self.slots else "for an ordinary request"


def _describe(slot: Slot) -> str:
    if slot == ("body",):
        return "the body"
    if slot[1:] == (_ANY_NAME,):
        return f"an undeclared {_PLACES[str(slot[0])]}"
    name = "".join("[]" if isinstance(key, int) else f".{key}" for key in slot[1:]).removeprefix(".")
    return f"{_PLACES[str(slot[0])]} {name}"


def diagnose(case: Case, base: Case, symptom: Symptom) -> Cause:
    """`base` is the ordinary form of the request that was varied: the earlier one, if there are two."""
    varied = case.after or case
    changes = varied.changes(base)
    slots = tuple(dict.fromkeys(_lasting(slot, base) for slot in changes))
    trait = _how_it_differs(varied, changes[0], slots[0]) if changes else ""
    return Cause(case.operation, symptom, slots, trait, case.after.operation if case.after else None)


def _how_it_differs(case: Case, slot: Slot, lasting: Slot) -> str:
    if slot[0] != "body" and schema_at(case.operation, slot) is None:
        slot = slot[:2]  # a list or an object, where the parameter takes neither
    value, schema = case.get(slot), schema_at(case.operation, slot)
    if lasting[-1] == _ANY_NAME and (trait := _text_trait(name_of(slot))) != _OTHER:
        return trait
    if schema and "enum" not in schema:
        ordinary = Sampler(case.operation, everything=True).value(schema, slot)
        if type(value) is type(ordinary) and value == ordinary:
            return "is set"
    return _trait(value, slot, schema or {})


def _lasting(slot: Slot, base: Case) -> Slot:
    """The slot, as far as its names are the spec's or ours."""
    if slot[0] == "header" or (slot[0] == "query" and slot[1] in guessed_names(base.operation)):
        return slot[:2]
    slot = slot if slot[0] == "body" else slot[:2]
    for end in range(2, len(slot) + 1):
        if schema_at(base.operation, slot[:end]) is None and base.get(slot[:end]) is ABSENT:
            return (*slot[: end - 1], _ANY_NAME) if isinstance(slot[end - 1], str) else slot[: end - 1]
    return slot


def _trait(value: Any, slot: Slot, schema: Schema) -> str:
    if value is ABSENT:
        return "is missing"
    if value is None:
        return "is null"
    if isinstance(value, bytes):
        return "is malformed" if slot == ("body",) else _BAD_UNICODE
    if isinstance(value, Own):
        return "is set"
    if value in schema.get("enum", []):
        return f"is {value!r}"
    expected = kind(schema)
    if expected in ("integer", "number"):
        spelt = slot[0] != "body" and re.fullmatch(r"-?[0-9]{1,400}", str(value))
        return _number_trait(int(value) if spelt else value, schema)
    if expected not in ("", _JSON_KINDS.get(type(value))) and (slot[0] == "body" or expected == "boolean"):
        return "has the wrong type"
    if isinstance(value, str):
        trait = _text_trait(value.replace(TAG, "a"))
        if trait == _OTHER and "enum" in schema:
            return "is not one of its choices"
        return f"is an unforeseen {schema['format']}" if trait == _OTHER and "format" in schema else trait
    return _number_trait(value, schema) if type(value) is int else "is empty" if value in ([], {}) else _OTHER


def _number_trait(value: Any, schema: Schema) -> str:
    if type(value) not in (int, float):
        return "is not a number"
    traits = {
        "is huge": abs(value) >= 2**31,
        "is zero": value == 0,
        "is negative": value < 0,
        "is a fraction": value % 1 != 0,
        "is at its limit": value in (schema.get("minimum"), schema.get("maximum")),
        "is out of range": not schema.get("minimum", value) <= value <= schema.get("maximum", value),
    }
    return next((trait for trait, holds in traits.items() if holds), _OTHER)


def _text_trait(text: str) -> str:
    return next((trait for pattern, trait in _TEXT_TRAITS if re.search(pattern, text)), _OTHER)


def covered_by(cause: Cause, known: list[Cause]) -> Cause | None:
    """The known cause that explains this one too."""
    alike = [other for other in known if cause.symptom.resembles(other.symptom)]
    if same := next((other for other in alike if _same(cause, other)), None):
        return same
    # One name failing one way all over an API is shared code; a few times, it may be a repeated mistake.
    echoes = [other for other in alike if _same_input(cause, other)]
    before_handlers = cause.trait in (*_ANY_FIELD, "is malformed") or any(
        s[0] == "header" for s in cause.slots
    )
    limit = 1 if before_handlers or cause.slots == (("body",),) else _SAME_NAME_LIMIT
    return echoes[0] if len(echoes) >= limit else None


def _same(new: Cause, old: Cause) -> bool:
    ours, theirs = new.symptom.trace, old.symptom.trace
    if new.symptom.kind is Failure.TRACE:
        return True  # whatever failed, one error handler shows it
    if ours and theirs and ours.frames:
        if ours.frames == theirs.frames:
            return True
        if ours.exception != theirs.exception:
            return False
    if new.blamed & old.blamed and new.slots[0][0] == old.slots[0][0] == "query":
        return True
    if new.operation is old.operation:
        if not old.slots and not old.after:
            return True
        if new.after or old.after:
            return bool(new.after and old.after) or _overlap(new, old)
        unparsed = {new.trait, old.trait} == {"is a fraction", "is not a number"}
        return _overlap(new, old) or new.slots == old.slots or unparsed or new.trait == old.trait != _OTHER
    if new.after or old.after:
        return _related(new.varied, old.varied) and _overlap(new, old)
    if not new.slots and not old.slots:
        return new.operation.shape == old.operation.shape
    return _related(new.operation, old.operation) and _same_input(new, old)


def _overlap(one: Cause, other: Cause) -> bool:
    """Whether both vary one field, or one of them a part of the other's."""
    ours, theirs = ([slot for slot in cause.slots if slot != ("body",)] for cause in (one, other))
    return any(a[: len(b)] == b[: len(a)] for a in ours for b in theirs)


def _related(one: Operation, other: Operation) -> bool:
    """Whether both work on one collection, its items or what is under them."""
    ours, theirs = (re.split(r"/\{\}|\.\w+$", operation.shape)[0] for operation in (one, other))
    return ours == theirs and (bool(ours) or one.shape == other.shape)


def _same_input(one: Cause, other: Cause) -> bool:
    if not one.slots or not other.slots:
        return False
    ours, theirs = one.slots[0], other.slots[0]
    if ours[0] == theirs[0] and name_of(ours) == name_of(theirs):
        return one.trait == other.trait or (ours[0] == "query" and ours[1] != _ANY_NAME)
    return one.trait == other.trait and one.trait in (*_ANY_FIELD, "is huge")
