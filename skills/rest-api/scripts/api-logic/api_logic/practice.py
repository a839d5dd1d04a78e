"""A small API with a switch for each kind of defect: a club's events, and its members' bookings.

With every switch off it is correct, yet it trims and lower-cases, and marks instead of deleting.
"""

import csv
import io
import itertools
import re
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import Any

from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

from api_logic.practice_spec import DEFECTS, EVENT, SPEC

SECRETS = {"PRELUDE_SECRET_ANN": "ann", "PRELUDE_SECRET_BO": "bo"}
SCOPE = {
    "allowed": ["functional", "destructive", "security-check"],
    "max_rps": 2000,
    "credentials": [{"variable": variable, "header": "Authorization"} for variable in SECRETS],
}
Row = dict[str, Any]


class Club(PracticeServer):
    def __init__(self, defects: set[str]) -> None:
        super().__init__()
        self.on = defects
        self.events: dict[int, Row] = {}
        self.bookings: dict[int, Row] = {}
        self._deleted: list[Row] = []
        self._keys: dict[str, Row] = {}
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        for title, price in (("Chess night", 5), ("Quiz", 12)):
            self._add_event({"title": title, "price": price})

    def answer(self, asked: Asked) -> Reply:
        user, body = asked.headers["Authorization"], asked.json or {}
        if not (route := re.fullmatch(r"/(events|bookings)(?:/(\d+)(?:/(pay|cancel))?)?", asked.path)):
            return (200, SPEC) if asked.path == "/openapi.json" else (404, {})
        if user not in SECRETS.values():
            return 401, {}
        if route[1] == "events" and route[2]:
            return self._event(asked.method, int(route[2]), body)
        if route[1] == "events":
            return self._add_event(body) if asked.method == "POST" else self._list_events(asked.query)
        if route[2]:
            return self._booking(route[3] or asked.method, int(route[2]), user)
        if asked.method == "POST":
            return self._book(body, user, asked.headers["Idempotency-Key"])
        return 200, [row for row in self.bookings.copy().values() if row["member"] == user]

    def _guard(self, defect: str) -> AbstractContextManager[Any]:
        return nullcontext() if defect in self.on else self._lock

    def _pause(self, defect: str) -> None:
        time.sleep(0.08 if defect in self.on else 0)

    def _stored(self, body: Row) -> Row:
        row = {name: value.strip() if isinstance(value, str) else value for name, value in body.items()}
        if "note" in row:
            note = re.sub("[^\0-\uffff]", "?", row["note"]) if "emoji" in self.on else row["note"].lower()
            row["note"] = note[: 255 if "long" in self.on else None]
        if "price" in row and "cents" in self.on:
            row["price"] = int(row["price"] * 100) / 100
        if "starts" in row:
            starts = datetime.fromisoformat(row["starts"])
            starts = starts.replace(tzinfo=UTC) if "zone" in self.on else starts.astimezone(UTC)
            row["starts"] = starts.isoformat()
        return row

    def _is_valid(self, body: Row) -> bool:
        in_bounds = body.get("price", 0) >= 0 or "bounds" in self.on
        return in_bounds and body.keys() <= EVENT.keys() and len(body.get("title", "")) <= 80

    def _add_event(self, body: Row) -> Reply:
        if not self._is_valid(body) or "title" not in body:
            return 422, {}
        row = {"note": "", "price": 0, "starts": None, "open": False} | self._stored(body)
        with self._guard("unique"):
            if any(other["title"] == row["title"] for other in self.events.copy().values()):
                return 409, {}
            self._pause("unique")
            row["id"] = key = next(self._ids)
            self.events[key] = row
        return 201, row

    def _list_events(self, query: Row) -> Reply:
        everything = [*self.events.copy().values(), *(self._deleted if "listed" in self.on else [])]
        rows = [row for row in everything if query.get("q", "").lower() in row["title"].lower()]
        if "search" in self.on and not query.get("q", "").isascii():
            rows = []
        if "open" in query and "filter" not in self.on:
            rows = [row for row in rows if row["open"] == (query["open"] == "true")]
        if sort := query.get("sort"):
            order = str if "sort" in self.on else float
            rows.sort(key=lambda row: order(row["price"]), reverse=sort[0] == "-")
        total = len(everything if "total" in self.on else rows) + len(self._deleted) * ("counted" in self.on)
        size, page = int(query.get("per_page", 20)), int(query.get("page", 1))
        rows = rows[(page - 1) * size + (page > 1 and "pages" in self.on) :][:size]
        if query.get("format") != "csv":
            return 200, {"items": rows, "total": total}
        cells = [("id", "title", "open"), *((str(row["id"]), row["title"], str(row["open"])) for row in rows)]
        csv.writer(quoted := io.StringIO()).writerows(cells)
        text = "\n".join(map(",".join, cells)) if "csv" in self.on else quoted.getvalue()
        return 200, text, {"Content-Type": "text/csv"}

    def _event(self, method: str, key: int, body: Row) -> Reply:
        if (row := self.events.get(key)) is None:
            return 404, {}
        if method == "DELETE":
            self._deleted.append(self.events.pop(key))
        elif method == "PATCH":
            if not self._is_valid(body):
                row |= {"title": body["title"]} if "partial" in self.on and "title" in body else {}
                return 422, {}
            skips = "falsy" in self.on and body.get("open") is False
            changes = self._stored(body) | ({"open": row["open"]} if skips else {})
            row |= ({"note": ""} if "reset" in self.on else {}) | changes
        return 200, row

    def _book(self, body: Row, user: str, key: str | None) -> Reply:
        if (event := self.events.get(body.get("event_id", 0))) is None:
            return 422, {}
        with self._guard("key"):
            if key in self._keys:
                return 200, self._keys[key]
            self._pause("key")
            row: Row = {"id": next(self._ids), "event_id": event["id"], "member": user, "status": "pending"}
            self.bookings[row["id"]] = row
            self._keys |= {key: row} if key else {}
        return 201, row

    def _booking(self, step: str, key: int, user: str) -> Reply:
        row = self.bookings.get(key)
        is_open = ("private" if step == "GET" else "foreign" if step == "cancel" else "") in self.on
        if row is None or (row["member"] != user and not is_open):
            return 404, {}
        if step == "pay":
            with self._guard("twice"):
                if row["status"] != "pending":
                    return 409, {}
                self._pause("twice")
                row["status"] = "paid"
        elif step == "cancel" or (step == "DELETE" and "kept" not in self.on):
            row["status"] = "cancelled" if step == "cancel" else "deleted"
        return 200, row


def main() -> int:
    planted = {"emoji", "reset", "pages", "filter", "unique", "private"}
    return twins.selfcheck(Club(planted), Club(set()), {DEFECTS[n] for n in planted}, SCOPE, SECRETS, 25)
