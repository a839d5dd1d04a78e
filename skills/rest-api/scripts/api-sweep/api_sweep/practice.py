"""A small API for the selfcheck: a library with one planted defect of each kind, or with none."""

import itertools
import traceback
from typing import Any

from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

# Where each defect is, and its signature.
PLANTED = {
    ("GET /books", "answers 500 when query parameter limit is not a number"),
    ("GET /books/{id}", "answers 500 after POST /books in which field pages is zero"),
    ("DELETE /books/{id}", "answers 500 when it is sent twice"),
    ("GET /search", "hangs when query parameter q is not ASCII"),
    ("GET /search", "closes the connection without an answer when query parameter q holds a quote"),
    ("GET /export", "cuts its body short for an ordinary request"),
    ("GET /stats", "sends a body that is not valid JSON when query parameter days is zero"),
    ("GET /stats", "shows a stack trace when query parameter days is not a number (ValueError)"),
}


def _takes(location: str, name: str, kind: str) -> dict[str, Any]:
    return {"parameters": [{"in": location, "name": name, "schema": {"type": kind}}]}


_BOOK = {"required": ["title"], "properties": {"title": {"type": "string"}, "pages": {"type": "integer"}}}
_SPEC = {
    "openapi": "3.0.3",
    "servers": [{"url": "https://library.invalid"}],
    "paths": {
        "/books": {
            "get": _takes("query", "limit", "integer"),
            "post": {"requestBody": {"content": {"application/json": {"schema": _BOOK}}}},
        },
        "/books/{id}": {"get": {}, "delete": {}} | _takes("path", "id", "integer"),
        "/search": {"get": _takes("query", "q", "string")},
        "/export": {"get": {}},
        "/stats": {"get": _takes("query", "days", "integer")},
    },
}
SHELF = {"1": {"id": 1, "title": "Not the sweep's", "pages": 10}}


class Library(PracticeServer):
    def __init__(self, defective: bool) -> None:
        super().__init__()
        self.defective = defective
        self.books: dict[str, dict[str, Any]] = dict(SHELF)
        self._ids = itertools.count(2)

    def answer(self, asked: Asked) -> Reply | None:
        key, defective = asked.path.removeprefix("/books/"), self.defective
        match asked.method, asked.path:
            case "POST", _:
                return self._add({"pages": 1} | (asked.json if isinstance(asked.json, dict) else {}))
            case "DELETE", _:
                return 200 if self.books.pop(key, None) else 500 if defective else 404, {}
            case _, "/openapi.json":
                return 200, _SPEC
            case _, "/books" if asked.query.get("limit", "9").lstrip("-").isdecimal():
                return 200, list(self.books.values())
            case _, "/books":
                return 500 if defective else 400, {"error": "limit"}
            case _, "/search":
                if defective and asked.query.get("q") == "中":
                    self.closing.wait(30)
                return None if defective and "'" in asked.query.get("q", "") else (200, [])
            case _, "/export":
                return 200, [], {"Content-Length": "7" if defective else "2"}
            case _, "/stats":
                return self._stats(asked.query.get("days", "7"))
        book = self.books.get(key)
        return 404 if book is None else 200 if book["pages"] else 500, book or {}

    def _add(self, book: dict[str, Any]) -> Reply:
        least = 0 if self.defective else 1
        if type(book.get("title")) is not str or type(book["pages"]) is not int or book["pages"] < least:
            return 422, {"error": "a book has a title and pages"}
        book = {"id": next(self._ids), "title": book["title"], "pages": book["pages"]}
        self.books[str(book["id"])] = book
        return 201, book

    def _stats(self, days: str) -> Reply:
        try:
            return 200, {"loans_a_day": 1 if int(days) or not self.defective else float("nan")}
        except ValueError:
            return 400, {"error": traceback.format_exc() if self.defective else "days"}


def main() -> int:
    defective, clean = Library(defective=True), Library(defective=False)

    def untidy() -> list[str]:
        return [
            f"the books are now {each.books!r:.300}" for each in (defective, clean) if each.books != SHELF
        ]

    scope = {"allowed": ["functional", "destructive"], "max_rps": 400}
    return twins.selfcheck(defective, clean, PLANTED, scope, afterwards=untidy)
