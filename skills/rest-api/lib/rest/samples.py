"""Ordinary values for a schema: the kind that a well-behaved client sends."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rest.cases import ABSENT, TAG, Case, Slot, blank, name_of
from rest.operations import RECORDED, Operation, Schema, words
from rest.patterns import matches, shortest_match
from rest.safety import asks_to_wait, identity_of, is_pinned
from rest.schemas import concrete, kind

# Reserved names only: the target may call or mail what it is given.
ADDRESSES = {
    "email": f"{TAG}@example.com",
    "uri": f"https://{TAG}.invalid/",
    "url": f"https://{TAG}.invalid/",
    "hostname": f"{TAG}.invalid",
    "host": f"{TAG}.invalid",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
}
_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT1S",
    "uuid": "7e57da7a-0000-4000-8000-000000000001",
    "byte": "cHJlbHVkZQ==",
    "decimal": "1.00",
    "password": f"{TAG}-Aa1",
}
_PROSE = ("name", "title", "label", "note", "notes", "description", "comment", "text")
_UNUSED_ID = 2_000_000_011


def address_kind(slot: Slot, schema: Schema) -> str | None:
    """Which of ADDRESSES a slot holds, by its format or its name."""
    if kind(schema) not in ("", "string") or "enum" in schema:
        return None
    hints = [*words(schema.get("format", "")), schema.get("format"), *words(name_of(slot))[-1:]]
    return next((hint for hint in hints if hint in ADDRESSES), None)


@dataclass(frozen=True)
class Sampler:
    operation: Operation
    known: Callable[[Slot], Any] = lambda slot: ABSENT  # an id for a slot that names an object
    everything: bool = False  # optional values too
    literal: bool = False  # the spec's examples even where a tag would fit
    recorded: bool = False  # what a recorded request had, with a tag only in its names and its prose

    def case(self) -> Case:
        case = blank(self.operation)
        for parameter in self.operation.parameters:
            slot = (parameter.location, parameter.name)
            wanted = parameter.location == "query" and self._wants(slot)
            if parameter.required or wanted or self._was_sent(parameter.schema, slot):
                case = case.put(slot, self.value(parameter.schema, slot))
        if self.operation.body is not None:
            case = case.put(("body",), self.value(self.operation.body, ("body",)))
        return case

    def value(self, schema: Schema, slot: Slot) -> Any:
        schema = concrete(schema)
        form = kind(schema) or ("object" if slot == ("body",) else "")
        if self._was_sent(schema, slot) and schema.get("examples", [None])[0] in ("", []):
            return schema["examples"][0]
        if schema.get("type") == ["null"]:
            return None
        if form == "object":
            return self._object(schema, slot)
        if form == "array":
            item = self.value(schema.get("items", {}), (*slot, 0))
            return [item] * max(1, min(schema.get("minItems", 1), 4))
        if "enum" not in schema and (known := self.known(slot)) is not ABSENT:
            return known
        if identity_of(slot) and self.operation.writes:
            return (
                _UNUSED_ID if form in ("integer", "number") else _FORMATS.get(schema.get("format", ""), TAG)
            )
        if address := address_kind(slot, schema):
            return ADDRESSES[address]
        if asks_to_wait(slot) and form in ("integer", "number", ""):
            return _number(schema, 0)
        examples = [e for e in schema.get("examples", []) if e != ""] + schema.get("enum", [])
        free_text = form == "string" and not {"enum", "format"} & schema.keys()
        free_text = free_text and matches(schema.get("pattern", ""), TAG)
        if self._was_sent(schema, slot):
            free_text = free_text and "".join(words(name_of(slot))[-1:]) in (*_PROSE, "username", "slug")
        if examples and (self.literal or not free_text or slot[0] != "body"):
            return examples[0]
        if form in ("integer", "number"):
            return _number(schema, 1)
        return True if form == "boolean" else self._text(schema, slot)

    def _was_sent(self, schema: Schema, slot: Slot) -> bool:
        return self.recorded and bool(schema.get(RECORDED)) and not is_pinned(self.operation, slot)

    def _wants(self, slot: Slot) -> bool:
        return self.everything and not is_pinned(self.operation, slot)

    def _object(self, schema: Schema, slot: Slot) -> dict[str, Any]:
        properties = {n: s for n, s in schema.get("properties", {}).items() if not s.get("readOnly")}
        example = next((e for e in schema.get("examples", []) if isinstance(e, dict)), {})
        named = [*example, *schema.get("required", [])]
        undeclared: dict[str, Schema] = {
            name: {} for name in named if name not in schema.get("properties", {})
        }
        chosen = {}
        for name, child in (properties | undeclared).items():
            place = (*slot, name)
            shown = self.literal and name in example and not is_pinned(self.operation, place)
            shown = shown or self._was_sent(child, place)
            if shown or name in schema.get("required", []) or self._wants(place):
                child = _like(example[name]) | child if name in example else child
                chosen[name] = self.value(child, place)
        if slot[0] == "body" and len(slot) <= 2 and TAG not in repr(chosen):
            chosen |= self._tag_holder(properties, slot)
        return chosen

    def _tag_holder(self, properties: dict[str, Schema], slot: Slot) -> dict[str, Any]:
        """One optional field that can carry the tag, so that what is made can be recognised."""
        for name, child in properties.items():
            if name in _PROSE:
                value = self.value(child, (*slot, name))
                if value == TAG:
                    return {name: value}
        return {}

    def _text(self, schema: Schema, slot: Slot) -> str:
        hint = schema.get("format") or "".join(words(name_of(slot))[-1:])
        if hint in _FORMATS:
            return _FORMATS[hint]
        plain = TAG if self.operation.writes else "1" if slot[0] == "path" else "a"
        if len(plain) > schema.get("maxLength", len(plain)):
            plain = "prelude"[: schema["maxLength"]]
        plain = plain.ljust(min(schema.get("minLength", 0), 2000), "a")
        if "pattern" in schema and not matches(schema["pattern"], plain):
            return shortest_match(schema["pattern"]) or plain
        return plain


def _like(example: Any) -> Schema:
    """A schema for a part of an example."""
    if isinstance(example, list):
        return {"type": ["array"], "items": _like(example[0]) if example else {}}
    return {"examples": [example]} | ({"type": ["object"]} if isinstance(example, dict) else {})


def _number(schema: Schema, wish: int) -> int | float:
    low = schema["minimum"] if "minimum" in schema else schema.get("exclusiveMinimum", -math.inf)
    high = schema["maximum"] if "maximum" in schema else schema.get("exclusiveMaximum", math.inf)
    value: int | float = schema.get("multipleOf", wish) * wish
    if value < low or (value == low and "minimum" not in schema):
        value = math.ceil(low) if "minimum" in schema else math.floor(low) + 1
    if value > high or (value == high and "maximum" not in schema):
        value = (low + high) / 2 if low > -math.inf else math.floor(high) - 1
    return value
