"""Turns a spec's schema into plain, finite JSON Schema: references inlined, dialects and slips evened out."""

import json
import math
from collections.abc import Callable
from itertools import islice
from typing import Any

from rest.documents import Documents
from rest.operations import RECORDED, Schema

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_MISSPELT = {
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "str": "string",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems")
_ANNOTATIONS = {"$ref", "title", "summary", "description"}
_MAX_DEPTH = 8
_MAX_NODES = 400
# Inlining multiplies. Past this many nodes in one spec, each further schema gets only its top.
_SPEC_NODES, _FEW_NODES = 200_000, 25


def inline(documents: Documents, node: Any) -> Schema:
    """Where the schema recurs or outgrows its limits, the result allows anything."""
    return _Inliner(documents).convert(node, ())


def kind(schema: Schema) -> str:
    """The type of value to send for a schema; empty when it does not say."""
    named = [name for name in schema.get("type", []) if name != "null"]
    if named:
        return str(named[0])
    return "object" if "properties" in schema else "array" if "items" in schema else ""


def concrete(schema: Schema) -> Schema:
    """The schema with its first real alternative chosen."""
    while "anyOf" in schema:
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        schema = _merge(rest, next((s for s in schema["anyOf"] if s.get("type") != ["null"]), {}))
    return schema


def rewritten(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """With `change` applied to it and to every schema in it."""
    inner: Schema = {
        k: rewritten(schema[k], change) for k in ("items", "additionalProperties") if k in schema
    }
    if "properties" in schema:
        inner["properties"] = {name: rewritten(child, change) for name, child in schema["properties"].items()}
    if "anyOf" in schema:
        inner["anyOf"] = [rewritten(option, change) for option in schema["anyOf"]]
    return change(schema | inner)


def small_json(value: Any, budget: int = 200) -> bool:
    """Whether a value is JSON of modest size. YAML can also give bytes, cycles and alias bombs."""
    pending = [value]
    while pending and (budget := budget - 1) > 0:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list):
            pending.extend(item)
        elif not (item is None or isinstance(item, str | int) or _is_number(item)):
            return False
    return not pending and len(json.dumps(value)) < 20_000


def _is_number(value: Any) -> bool:
    return (type(value) is int and abs(value) < 10**300) or (type(value) is float and math.isfinite(value))


def _merge(first: Schema, second: Schema) -> Schema:
    """A schema for what satisfies both."""
    merged = second | first
    if "properties" in merged:
        ours, theirs = first.get("properties", {}), second.get("properties", {})
        both = {name: _merge(theirs[name], ours[name]) for name in ours if name in theirs}
        merged["properties"] = ours | theirs | both
    for key in (*_BOUNDS[:4], *_SIZES):
        if key in first and key in second:
            merged[key] = (max if "min" in key.lower() else min)(first[key], second[key])
    if "required" in merged:
        merged["required"] = list(dict.fromkeys(first.get("required", []) + second.get("required", [])))
    return merged


class _Inliner:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._budget = _MAX_NODES if documents.nodes < _SPEC_NODES else _FEW_NODES
        # Before OpenAPI 3.1, what stands beside a `$ref` is ignored.
        self._keeps_siblings = str(documents.content.get("openapi", "")) >= "3.1"

    def convert(self, raw: Any, parents: tuple[int, ...]) -> Schema:
        self._budget -= 1
        self._documents.nodes += 1
        if self._budget < 0 or len(parents) > _MAX_DEPTH:
            return {}
        if self._keeps_siblings and isinstance(raw, dict) and raw.get("$ref") and raw.keys() - _ANNOTATIONS:
            raw = raw | {"$ref": None, "allOf": [{"$ref": raw["$ref"]}]}
        node = self._documents.follow(raw)
        if not isinstance(node, dict) or id(node) in parents:
            return {}
        parents = (*parents, id(node))
        schema = self._types(node) | _constraints(node)
        if isinstance(properties := node.get("properties"), dict):
            named = list(islice(properties.items(), max(self._budget, 0)))
            schema["properties"] = {name: self.convert(child, parents) for name, child in named}
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                schema[key] = self.convert(node[key], parents)
        if "items" not in schema and isinstance(leading := node.get("prefixItems"), list) and leading:
            schema["items"] = self.convert(leading[0], parents)
        # Alternatives may overlap once they are trimmed, so oneOf cannot be kept.
        if isinstance(options := node.get("anyOf") or node.get("oneOf"), list) and options:
            schema["anyOf"] = [
                _told_apart(self.convert(option, parents), option, node.get("discriminator"))
                for option in options[:50]
            ]
        if isinstance(parts := node.get("allOf"), list):
            for part in parts[:50]:
                schema = _merge(schema, self.convert(part, parents))
        if any(isinstance(n, dict) and True in (n.get("nullable"), n.get("x-nullable")) for n in (node, raw)):
            for key, null in (("type", "null"), ("enum", None), ("anyOf", {"type": ["null"]})):
                if key in schema and null not in schema[key]:
                    schema[key] = [*schema[key], null]
        return schema

    def _types(self, node: dict[Any, Any]) -> Schema:
        declared = node.get("type")
        if declared == "file":
            return {"type": ["string"], "format": "binary"}
        types = []
        for name in declared[:10] if isinstance(declared, list) else [declared]:
            if not isinstance(name, str):
                continue
            if name not in _TYPES:
                self._documents.flaw(f"{name!r} is not a JSON Schema type")
            if (repaired := _MISSPELT.get(name.lower(), name.lower())) in _TYPES:
                types.append(repaired)
        return {"type": list(dict.fromkeys(types))} if types else {}


def _told_apart(schema: Schema, option: Any, discriminator: Any) -> Schema:
    """An alternative with the value that selects it: its key in the mapping, or else its schema's name."""
    if not (isinstance(option, dict) and isinstance(discriminator, dict)):
        return schema
    field, reference, mapping = (
        discriminator.get("propertyName"),
        option.get("$ref"),
        discriminator.get("mapping"),
    )
    if not (isinstance(field, str) and isinstance(reference, str)):
        return schema
    name = reference.rpartition("/")[2]
    pairs = mapping.items() if isinstance(mapping, dict) else ()
    value = next((key for key, to in pairs if isinstance(to, str) and to.rpartition("/")[2] == name), name)
    is_fixed = len(schema.get("properties", {}).get(field, {}).get("enum", [])) == 1
    chosen = {"properties": {field: {} if is_fixed else {"enum": [value]}}, "required": [field]}
    return _merge(schema, chosen)


def _constraints(node: dict[Any, Any]) -> Schema:
    schema = {key: node[key] for key in _BOUNDS if _is_number(node.get(key))}
    schema |= {key: node[key] for key in _SIZES if type(node.get(key)) is int and node[key] >= 0}
    schema |= {key: node[key] for key in ("format", "pattern") if isinstance(node.get(key), str)}
    schema |= {
        key: True for key in ("readOnly", "writeOnly", "uniqueItems", RECORDED) if node.get(key) is True
    }
    if node.get("contentMediaType") == "application/octet-stream" and "contentEncoding" not in node:
        schema["format"] = "binary"  # a file, as OpenAPI 3.1 says it
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(flag) is True and bound in schema:
            schema[flag] = schema.pop(bound)
    if isinstance(required := node.get("required"), list):
        schema["required"] = list(dict.fromkeys(name for name in required if isinstance(name, str)))
    choices = [node["const"]] if "const" in node else node.get("enum")
    if isinstance(choices, list) and choices and small_json(choices, 2000):
        schema["enum"] = choices
    listed = node.get("examples")
    examples = [node.get("example"), node.get("x-example"), *(listed[:3] if isinstance(listed, list) else [])]
    if usable := [e for e in (*examples, node.get("default")) if e is not None and small_json(e)]:
        schema["examples"] = usable
    return schema
