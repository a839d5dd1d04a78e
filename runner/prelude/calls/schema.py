"""Shortens a call's JSON Schema, which every request to the model carries. No I/O.

Bounds and defaults are left out. The host still checks them, and says so when a call breaks one.
"""

from typing import Any

KEPT = ("type", "enum", "description", "required")


def compact(schema: dict[str, Any]) -> dict[str, Any]:
    definitions = schema.get("$defs", {})

    def shorten(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]] | node
        # An optional argument is left out, not sent as null.
        choices = [shorten(each) for each in node.get("anyOf", ()) if each.get("type") != "null"]
        short: dict[str, Any] = choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
        short |= {key: node[key] for key in KEPT if key in node}
        if "properties" in node:
            short["properties"] = {name: shorten(each) for name, each in node["properties"].items()}
        for key in ("items", "additionalProperties", "propertyNames"):
            if isinstance(node.get(key), dict):
                short[key] = shorten(node[key])
        return short

    return shorten(schema)
