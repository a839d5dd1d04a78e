"""A small GraphQL API of plants, with planted defects or without."""

import itertools
import threading
import traceback
from typing import Any

from graphql import GraphQLError, build_schema, graphql_sync
from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

PLANTED = {
    ("query spacing", "crashes when rows is zero"),
    ("query spacing", "shows a stack trace"),
    ("query gardeners", "breaks the type of Gardener.name"),
    ("query plants", "pages do not cover the list once"),
    ("mutation createPlant", "does not keep Chinese text in name"),
    ("mutation updatePlant", "resets a field that was not updated"),
}
SDL = """
type Plant { id: ID!  name: String!  height: Int }
type Edge { node: Plant! }
type PageInfo { endCursor: String  hasNextPage: Boolean! }
type Plants { edges: [Edge!]!  pageInfo: PageInfo!  totalCount: Int! }
type Gardener { id: ID!  name: String! }
input PlantInput { name: String!  height: Int }
type Query {
  plants(first: Int = 20, after: String): Plants
  plant(id: ID!): Plant
  gardeners: [Gardener]
  spacing(rows: Int!): Float
}
type Mutation {
  createPlant(input: PlantInput!): Plant
  updatePlant(id: ID!, name: String, height: Int): Plant
  deletePlant(id: ID!): Boolean!
  deleteAllPlants: Boolean
}
"""
Row = dict[str, Any]


class Garden(PracticeServer):
    def __init__(self, defective: bool, introspection: bool = True) -> None:
        super().__init__()
        self.plants: dict[str, Row] = {key: {"id": key, "name": "Fern", "height": int(key)} for key in "1234"}
        self.asked: list[str] = []
        self._defective, self._introspection = defective, introspection
        self._schema = build_schema(SDL)
        self._ids = itertools.count(5)
        self._lock = threading.Lock()

    def answer(self, asked: Asked) -> Reply:
        if not (request := asked.json):
            return 405 if asked.path == "/graphql" else 404, {}
        self.asked.append(request["query"])
        if "__schema" in request["query"] and not self._introspection:
            return 200, {"errors": [{"message": "Introspection is disabled."}]}
        resolvers = {
            "plants": self._list,
            "plant": lambda _, id: self.plants.get(id),
            "gardeners": [{"id": "1", "name": "Ann"}, {"id": "2", "name": None if self._defective else "Bo"}],
            "spacing": self._spacing,
            "createPlant": self._create,
            "updatePlant": self._update,
            "deletePlant": lambda _, id: self.plants.pop(id, None) is not None,
            "deleteAllPlants": lambda _: self.plants.clear(),
        }
        with self._lock:
            result = graphql_sync(self._schema, request["query"], resolvers, None, request.get("variables"))
        for error in result.errors or []:
            if isinstance(error.original_error, ZeroDivisionError):
                error.extensions = {"trace": "".join(traceback.format_exception(error.original_error))}
        return 200, result.formatted

    def _spacing(self, _: Any, rows: int) -> float:
        if rows < 1 and not self._defective:
            raise GraphQLError("There must be a row.")
        return 10 / rows

    def _list(self, _: Any, first: int | None, after: str | None = None) -> Row:
        if first is None or first < 0 or not (after or "0").isdecimal():
            raise GraphQLError("No such page.")
        rows = list(self.plants.values())
        start = int(after or 0) + (self._defective and bool(after))
        return {
            "edges": [{"node": row} for row in rows[start : start + first]],
            "pageInfo": {"endCursor": str(start + first), "hasNextPage": start + first < len(rows)},
            "totalCount": len(rows),
        }

    def _create(self, _: Any, input: Row) -> Row:
        row: Row = {"id": str(next(self._ids)), "height": None} | input
        if self._defective:
            row["name"] = row["name"].encode("ascii", "replace").decode()
        self.plants[row["id"]] = row
        return row

    def _update(self, _: Any, id: str, **changes: Any) -> Row | None:
        if row := self.plants.get(id):
            row |= {"height": None} if self._defective else {}
            row |= {name: value for name, value in changes.items() if value is not None}
        return row


def main() -> int:
    scope = {"allowed": ["functional", "destructive"], "max_rps": 2000}
    return twins.selfcheck(Garden(defective=True), Garden(defective=False), PLANTED, scope, seconds=60)
