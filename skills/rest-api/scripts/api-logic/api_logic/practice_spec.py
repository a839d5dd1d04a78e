"""The practice club's spec, and the `where` and `signature` that each of its defects should get."""

from typing import Any

DEFECTS = {
    "emoji": ("POST /events", "does not keep an emoji in note"),
    "long": ("POST /events", "does not keep long text in note"),
    "cents": ("POST /events", "does not keep a decimal in price"),
    "zone": ("POST /events", "drops the time zone of starts"),
    "bounds": ("POST /events", "stores price out of its bounds"),
    "unique": ("POST /events", "accepts a duplicate when requests come at once"),
    "reset": ("PATCH /events/{id}", "resets a field that was not updated"),
    "falsy": ("PATCH /events/{id}", "does not store a new open"),
    "partial": ("PATCH /events/{id}", "applies a part of an update that it refuses"),
    "listed": ("DELETE /events/{id}", "leaves the object in its list"),
    "counted": ("GET /events", "states a total that is not its number of rows"),
    "pages": ("GET /events", "pages do not cover the list once"),
    "filter": ("GET /events", "filter open returns the wrong rows"),
    "sort": ("GET /events", "sorting by price gives the wrong order"),
    "total": ("GET /events", "states a wrong total when filtered"),
    "search": ("GET /events", "search does not find Chinese text"),
    "csv": ("GET /events", "exports other values than its JSON has"),
    "key": ("POST /bookings", "makes several objects for one idempotency key"),
    "kept": ("DELETE /bookings/{id}", "leaves the object readable"),
    "private": ("GET /bookings/{id}", "shows a user's object to another user"),
    "foreign": ("POST /bookings/{id}/cancel", "lets another user change a user's object"),
    "twice": ("POST /bookings/{id}/pay", "is accepted twice when requests come at once"),
}
EVENT = {
    "title": {"type": "string", "maxLength": 80},
    "note": {"type": "string"},
    "price": {"type": "number", "minimum": 0},
    "starts": {"type": "string", "format": "date-time"},
    "open": {"type": "boolean"},
}
_QUERY = {
    "page": {"type": "integer", "minimum": 1},
    "per_page": {"type": "integer", "minimum": 1},
    "q": {"type": "string"},
    "open": {"type": "boolean"},
    "sort": {"enum": ["price", "-price"]},
    "format": {"enum": ["json", "csv"]},
}
_ID = [{"in": "path", "name": "id", "schema": {"type": "integer"}}]


def _takes(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


SPEC = {
    "openapi": "3.0.3",
    "paths": {
        "/events": {
            "get": {"parameters": [{"in": "query", "name": n, "schema": s} for n, s in _QUERY.items()]},
            "post": _takes(EVENT, "title"),
        },
        "/events/{id}": {"parameters": _ID, "get": {}, "patch": _takes(EVENT), "delete": {}},
        "/bookings": {
            "get": {},
            "post": _takes({"event_id": {"type": "integer"}}, "event_id")
            | {"parameters": [{"in": "header", "name": "Idempotency-Key", "schema": {"type": "string"}}]},
        },
        "/bookings/{id}": {"parameters": _ID, "get": {}, "delete": {}},
        "/bookings/{id}/pay": {"parameters": _ID, "post": {}},
        "/bookings/{id}/cancel": {"parameters": _ID, "post": {}},
    },
}
