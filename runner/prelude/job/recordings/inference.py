"""Draws a schema from the values that a field was given. It states types, and never guesses at bounds."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from prelude.job.recordings.examples import words
from prelude.job.recordings.withholding import UUID, Secrets, is_secret_name

Schema = dict[str, Any]

RECORDED = "x-recorded"
"""Marks the document, and in it each field that the first example of its operation has."""
MAX_DEPTH, MAX_FIELDS, MAX_EXAMPLES, MAX_ITEMS = 8, 200, 3, 20

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_FORMATS = {
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.+Z-]*"),
    "uuid": UUID,
    "email": re.compile(r"[^@\s]{1,100}@[^@\s]{1,100}\.[A-Za-z]{2,20}"),
    "uri": re.compile(r"https?://\S+"),
}
# What Postman writes for a value when it makes a collection from a spec.
_STAND_INS: dict[str, Schema] = {
    **{f"<{name}>": {"type": name} for name in ("string", "integer", "number", "boolean")},
    **{f"<{name}>": {"type": "string", "format": name} for name in ("date", "uuid", "email", "uri")},
    "<long>": {"type": "integer"},
    "<float>": {"type": "number"},
    "<double>": {"type": "number"},
    "<dateTime>": {"type": "string", "format": "date-time"},
}
_ACCOUNT = re.compile(r"user(?:name)?|login|account|identifier|identity|phone|mobile|code")


def typed(value: Any) -> Any:
    """A query and a form have only text."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})", value):
        return int(value)
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,9})\.[0-9]{0,5}[1-9]", value):
        return float(value)
    return {"true": True, "false": False}.get(value, value)


@dataclass(frozen=True)
class Inference:
    secrets: Secrets
    may_be_id: bool = True
    hidden: bool = False
    """Whether the values lie under a secret's name."""
    signs_in: bool = False
    depth: int = 0

    def schema(self, name: str, values: list[Any]) -> Schema:
        """The first value that is not null sets the type."""
        # A real account's name, sent again and again with a wrong password, would lock that account.
        is_account = self.signs_in and any(map(_ACCOUNT.fullmatch, words(name)))
        inner = replace(self, hidden=self.hidden or is_account or is_secret_name(name), depth=self.depth + 1)
        first = next((each for each in values if each is not None), None)
        if first is None or self.depth > MAX_DEPTH:
            return {"type": "null"} if first is None else {}
        if isinstance(first, bytes):
            return {"type": "string", "format": "binary"}
        alike = [
            each for each in values if type(each) is type(first) or {type(each), type(first)} == {int, float}
        ]
        if isinstance(first, dict):
            return inner._object(alike)
        if isinstance(first, list):
            items = [item for each in alike for item in each[:MAX_ITEMS]][:MAX_ITEMS]
            if not items:
                return {"type": "array", "examples": [[]]}
            return {"type": "array", "items": inner.schema(name, items) | {RECORDED: True}}
        return inner._scalar(name, alike)

    def _object(self, objects: list[dict[str, Any]]) -> Schema:
        names = list(dict.fromkeys(name for each in objects for name in each))[:MAX_FIELDS]
        names = [name for name in names if self.secrets.allows_name(name)]
        inner = replace(self, signs_in=self.signs_in or any(map(is_secret_name, names)))
        properties = {
            name: inner.schema(name, [each[name] for each in objects if name in each])
            | {RECORDED: name in objects[0]}
            for name in names
        }
        required = [name for name in names if all(each.get(name) not in (None, "", []) for each in objects)]
        return {"type": "object", "properties": properties, "required": required}

    def _scalar(self, name: str, values: list[Any]) -> Schema:
        first = values[0]
        if first in _STAND_INS:
            return dict(_STAND_INS[first])
        schema: Schema = {"type": "number" if float in map(type, values) else _TYPES[type(first)]}
        if isinstance(first, str):
            if "password" in "".join(words(name)):
                return schema | {"format": "password"}
            if form := next((form for form, rule in _FORMATS.items() if rule.fullmatch(first)), None):
                schema["format"] = form
        # The tools put in addresses of their own, since a target may call or mail what it is given.
        if schema.get("format") in ("email", "uri"):
            return schema
        shown = [each for each in dict.fromkeys(values) if self._may_show(each)]
        return schema | ({"examples": shown[:MAX_EXAMPLES]} if shown else {})

    def _may_show(self, value: Any) -> bool:
        if isinstance(value, bool):
            return True
        if self.hidden or (isinstance(value, float) and not math.isfinite(value)) or "{{" in str(value):
            return False
        return isinstance(value, float) or self.secrets.allows_value(str(value), may_be_id=self.may_be_id)
