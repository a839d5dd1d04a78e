"""The kinds of object that an API keeps: which exist already, and how to make one and learn its id."""

import re
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

from toolkit.exchange import Response

from rest.cases import ABSENT, Case, Own, Slot, name_of
from rest.operations import Operation, noun, words

# Where a new object's id is: keys into the answer's body, its Location header, or the tag that we chose.
Locator = tuple[str, ...] | Literal["location", "tag"]

_PLAIN_ID = re.compile(r"[A-Za-z0-9_][\w.@:~-]{0,199}", re.ASCII)
_SECRET = {"token", "secret", "password", "session"}
_MAX_LISTED = 2000


@dataclass(frozen=True)
class Resource:
    item: str
    create: Case
    locator: Locator
    delete: Operation | None  # None too when the scope forbids it
    mints_ids: bool = False  # two creations were seen to give two new ids


def read_id(locator: Locator, response: Response, tag: str) -> str | int | None:
    """None unless the id is plain: an empty or dotted one in a URL would name the whole collection."""
    value: Any = response.json
    if locator == "tag":
        value = tag
    elif locator == "location":
        value = unquote(response.headers.get("location", "").rstrip("/").rpartition("/")[2])
    else:
        for key in locator:
            value = value.get(key) if isinstance(value, dict) else None
    return value if _is_plain(value) else None


def locators(item: str, variable: str, response: Response) -> list[Locator]:
    """Where the answer to a creation seems to have the new id, best first."""
    body = response.json if isinstance(response.json, dict) else {}
    holders: list[tuple[tuple[str, ...], dict[str, Any]]] = [((), body)]
    holders += [
        ((key,), body[key])
        for key in ("data", "result", "item", noun(item))
        if isinstance(body.get(key), dict)
    ]
    found: list[Locator] = [
        (*keys, key) for keys, holder in holders for key in _id_keys(item, variable, holder)
    ]
    collection = item.removesuffix("/{}").rpartition("/")[2]
    if response.headers.get("location", "").rstrip("/").split("/")[-2:-1] == [collection]:
        found.append("location")
    return found


def _is_plain(value: Any) -> bool:
    return type(value) in (str, int) and bool(_PLAIN_ID.fullmatch(str(value)))


def _id_keys(item: str, variable: str, row: dict[str, Any]) -> list[str]:
    name = words(variable)
    wishes = [name, [word for word in name if word != noun(item)]]
    if name[-1:] in (["id"], ["pk"], ["uuid"], [noun(item)]):
        wishes += [["id"], [noun(item), "id"], ["uuid"], ["slug"], ["name"]]
    keys = [key for wish in wishes for key in row if words(key) == wish and _is_plain(row[key])]
    return list(dict.fromkeys(keys))


class Catalogue:
    def __init__(self, operations: list[Operation]) -> None:
        self.resources: dict[str, Resource] = {}
        self.variables = {item: name for o in reversed(operations) for name, item in o.items.items()}
        self._listed: dict[str, dict[str, Any]] = {}
        self._nouns = {noun(item): item for item in sorted(self.variables, key=len, reverse=True)}

    def note_listing(self, operation: Operation, response: Response) -> None:
        """Remember the ids in a collection, as read before anything was written."""
        item = operation.shape + "/{}"
        variable = self.variables.get(item, "id")
        rows = response.json
        for _ in range(2):
            if isinstance(rows, dict):
                rows = next((v for v in rows.values() if isinstance(v, list) and v), rows.get("data"))
        if not isinstance(rows, list) or _SECRET & {noun(item), *words(variable)}:
            return
        self._nouns.setdefault(noun(item), item)
        for row in rows[:_MAX_LISTED]:
            value = (
                next((row[key] for key in _id_keys(item, variable, row)), None)
                if isinstance(row, dict)
                else row
            )
            if _is_plain(value):
                self._listed.setdefault(item, {})[str(value)] = value

    def listed(self, item: str) -> list[Any]:
        return list(self._listed.get(item, {}).values())[:20]

    def existed(self, item: str, identifier: object) -> bool:
        return str(identifier) in self._listed.get(item, {})

    def referent(self, operation: Operation, slot: Slot) -> str | None:
        """The kind of item that a slot names: by its place in the path, or by a name such as `product_id`."""
        if slot[0] == "path":
            return operation.items[str(slot[1])]
        name = words(name_of(slot))
        holder = "".join(words(name_of(slot[:-1]))[-1:]) if len(slot) > 2 else ""
        if name == ["id"] and holder in self._nouns:
            return self._nouns[holder]
        if name == ["id"] and operation.items and operation.method in ("PUT", "PATCH") and len(slot) <= 3:
            return list(operation.items.values())[-1]
        if name[-1:] in (["id"], ["ids"]):
            name.pop()
        return self._nouns.get(name[-1]) if name and slot != ("body",) else None

    def id_for(self, operation: Operation, slot: Slot, own: bool) -> Any:
        item = self.referent(operation, slot)
        if item is None:
            return ABSENT
        written = operation.writes and item in operation.items.values()
        if item in self.resources and (written or (own and (operation.writes or slot[0] == "path"))):
            return Own(item)
        return ABSENT if written else next(iter(self.listed(item)), ABSENT)
