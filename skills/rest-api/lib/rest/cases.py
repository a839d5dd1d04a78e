"""A request to make, with placeholders for the tag and for the sweep's own objects."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any
from urllib.parse import quote

from toolkit.exchange import Request, is_json
from toolkit.settings import URL_SAFE

from rest.openapi import FORM, MULTIPART
from rest.operations import VARIABLE, Operation, Schema
from rest.schemas import concrete

# Stands for `prelude`, a part of the nonce and a counter. It is as long, so length limits hold for both.
TAG = "prelude0tag0tag0"
_BOUNDARY = "sweepboundary"

Slot = tuple[str | int, ...]  # path, query, header or body; then the keys that lead to a value


class Absent(Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT


@dataclass(frozen=True)
class Own:
    """The id of an object that the sweep makes for the purpose."""

    item: str


@dataclass(frozen=True)
class Case:
    operation: Operation
    parts: dict[str, Any]  # by location. Bytes anywhere are sent as they are.
    after: "Case | None" = None  # a request that goes first, on the same objects

    @property
    def is_plain_read(self) -> bool:
        """It changes nothing, and needs no set-up."""
        return not (
            self.operation.writes or any(isinstance(v, Own) or TAG in str(v) for _, v in self.leaves())
        )

    def get(self, slot: Slot) -> Any:
        value: Any = self.parts
        for key in slot:
            if not _holds(value, key):
                return ABSENT
            value = value[key]
        return value

    def put(self, slot: Slot, value: Any) -> "Case":
        return replace(self, parts=_put(self.parts, slot, value))

    def leaves(self) -> Iterator[tuple[Slot, Any]]:
        return leaves(self.parts, ())

    def changes(self, base: "Case") -> list[Slot]:
        """The slots in which this case differs from another."""
        return list(_differences(self.parts, base.parts, ()))

    def filled(self, fill: Callable[[Any], Any]) -> "Case":
        return replace(self, parts=_map(self.parts, fill))


def blank(operation: Operation) -> Case:
    return Case(operation, {"path": {}, "query": {}, "header": {}})


def schema_at(operation: Operation, slot: Slot) -> Schema | None:
    """None for a slot that the spec does not have."""
    schema, keys = operation.body, slot[1:]
    if slot[0] != "body":
        parameter = operation.parameter(str(slot[0]), slot[1])
        schema, keys = parameter.schema if parameter else None, slot[2:]
    for key in keys:
        parent = concrete(schema or {})
        schema = parent.get("items") if isinstance(key, int) else parent.get("properties", {}).get(key)
    return None if schema is None else concrete(schema)


def name_of(slot: Slot) -> str:
    return next(key for key in reversed(slot) if isinstance(key, str))


def leaves(value: Any, slot: Slot) -> Iterator[tuple[Slot, Any]]:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*slot, key))
    else:
        yield slot, value


def _holds(container: Any, key: str | int) -> bool:
    if isinstance(container, list):
        return isinstance(key, int) and key < len(container)
    return isinstance(container, dict) and key in container


def _put(container: Any, slot: Slot, value: Any) -> Any:
    if not slot:
        return value
    key = slot[0]
    child = _put(container[key] if _holds(container, key) else None, slot[1:], value)
    if isinstance(key, int):
        items = container if isinstance(container, list) else []
        return [*items[:key], *([] if child is ABSENT else [child]), *items[key + 1 :]]
    mapping = (container if isinstance(container, dict) else {}) | {key: child}
    return {name: item for name, item in mapping.items() if item is not ABSENT}


def _differences(ours: Any, theirs: Any, slot: Slot) -> Iterator[Slot]:
    if ours and theirs is ABSENT and isinstance(ours, dict | list) and len(ours) == 1 and len(slot) > 1:
        theirs = type(ours)()
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from _differences(ours.get(key, ABSENT), theirs.get(key, ABSENT), (*slot, key))
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == 1 >= len(theirs):
        yield from _differences(ours[0], theirs[0] if theirs else ABSENT, (*slot, 0))
    elif type(ours) is not type(theirs) or ours != theirs:
        yield slot


def _map(value: Any, fill: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _map(child, fill) for key, child in value.items()}
    return [_map(child, fill) for child in value] if isinstance(value, list) else fill(value)


def sends_json(case: Case) -> bool:
    return is_json(case.operation.media_type) and not isinstance(case.parts.get("body", b""), bytes)


def render(case: Case) -> Request:
    """The request for a case whose placeholders are filled."""
    operation, parts = case.operation, case.parts
    pieces = VARIABLE.split(operation.path)
    path = operation.prefix + "".join(
        _escape(parts["path"][piece]) if index % 2 else quote(_octets(piece), safe=URL_SAFE)
        for index, piece in enumerate(pieces)
    )
    if query := _pairs(parts["query"], operation):
        path += "?" + query
    headers = {name: _octets(value).decode("latin-1") for name, value in parts["header"].items()}
    if "body" not in parts:
        return Request(operation.method, path, headers)
    media_type, body = operation.media_type, parts["body"]
    if sends_json(case):
        content = json.dumps(body).encode()
    elif isinstance(body, dict) and media_type == FORM:
        content = _pairs(body, operation).encode()
    elif isinstance(body, dict) and media_type == MULTIPART:
        media_type, content = f"{MULTIPART}; boundary={_BOUNDARY}", _multipart(body, operation)
    else:
        content = _octets(body)
    return Request(operation.method, path, {"Content-Type": media_type} | headers, content)


def _octets(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, list):
        return b",".join(_octets(item) for item in value)
    return (value if isinstance(value, str) else json.dumps(value)).encode("utf-8", "surrogatepass")


def _escape(value: Any) -> str:
    return quote(_octets(value), safe="")


def _pairs(values: dict[str, Any], operation: Operation) -> str:
    pairs = []
    for name, value in values.items():
        items = value if isinstance(value, list) else [value]
        if (parameter := operation.parameter("query", name)) and parameter.separator:
            items = [parameter.separator.encode().join(_octets(item) for item in items)]
        pairs += [f"{_escape(name)}={_escape(item)}" for item in items]
    return "&".join(pairs)


def _multipart(fields: dict[str, Any], operation: Operation) -> bytes:
    content = b""
    for name, value in fields.items():
        head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{_escape(name)}"'
        if (schema_at(operation, ("body", name)) or {}).get("format") == "binary":
            head += '; filename="prelude.txt"\r\nContent-Type: text/plain'
        content += head.encode() + b"\r\n\r\n" + _octets(value) + b"\r\n"
    return content + f"--{_BOUNDARY}--\r\n".encode()
