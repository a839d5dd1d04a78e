"""A small site with planted weaknesses, or without. It answers 200 to any path, as many do."""

import html
import sqlite3
from contextlib import closing

from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

PLANTED = {
    ("GET /.env", "The .env file is served at /.env"),
    ("CORS", "Any site may read answers with a user's cookies"),
    ("GET /leave", "Parameter next of /leave redirects to any site"),
    ("GET /hello", "Markup in parameter name of /hello becomes part of the page"),
    ("GET /book", "SQL Injection in parameter title of /book"),
}
_HOME = (
    '<a href="/hello?name=Ann">Hello</a> <a href="/book?title=Emma">Emma</a> <a href="/leave?next=/">On</a>'
)


def main() -> int:
    scope = {"allowed": ["security-check"], "max_rps": 200}
    return twins.selfcheck(Bookshop(weak=True), Bookshop(weak=False), PLANTED, scope, seconds=200)


class Bookshop(PracticeServer):
    def __init__(self, weak: bool) -> None:
        super().__init__()
        self.weak = weak

    def answer(self, asked: Asked) -> Reply:
        name, origin = asked.query.get("name", ""), asked.headers.get("Origin", "*") if self.weak else "*"
        cors = {"Access-Control-Allow-Origin": origin, "Access-Control-Allow-Credentials": "true"}
        if asked.path == "/leave":
            return 302, "", {"Location": asked.query.get("next", "/") if self.weak else "/"}
        pages = {
            "/.env": "COLOUR=green\n" if self.weak else _HOME,
            "/hello": name if self.weak else html.escape(name),
            "/book": _look_up(asked.query.get("title", ""), self.weak),
        }
        return 200, pages.get(asked.path, _HOME), cors


def _look_up(title: str, weak: bool) -> str:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            query = (f"SELECT 'Emma' = '{title}'", []) if weak else ("SELECT 'Emma' = ?", [title])
            return "In stock" if database.execute(*query).fetchone()[0] else "Unknown"
        except sqlite3.Error as error:
            return html.escape(f"sqlite3.{type(error).__name__}: {error}")
