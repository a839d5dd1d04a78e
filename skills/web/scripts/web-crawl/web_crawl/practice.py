"""A small site with a switch for each defect. With none on, it is the clean twin."""

import html
import sys
from collections.abc import Collection
from urllib.parse import parse_qs

from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

PAGES = "Pages of the site"
PLANTED = {
    "script": (PAGES, "Uncaught TypeError: Cannot read properties of null (reading 'value')"),
    "image": (PAGES, "GET /logo.svg answers 404"),
    "link": (PAGES, "The link to /help is broken"),
    "encoding": (PAGES, "Text is in the wrong encoding"),
    "overflow": (PAGES, "A <div> overflows at phone width"),
    "label": (PAGES, "axe rule label: Form elements must have labels"),
    "keyboard": (PAGES, "The control span#more cannot be reached by keyboard"),
    "crash": (PAGES, "POST /notes answers 500"),
    "markup": ("POST /notes", "Typed markup becomes part of the page"),
    "garbling": ("POST /notes", "Typed text comes back garbled"),
    "double": ("POST /notes", "A double click submits twice"),
}
_PAGE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>Notes</title><main>{}</main></html>"""


def main() -> int:
    """Each script starts a browser three times, so it plants three defects. `--all` plants every one."""
    defects = list(PLANTED) if "--all" in sys.argv else ["script", "label", "markup"]
    planted = {PLANTED[name] for name in defects}
    return twins.selfcheck(Notebook(defects), Notebook(), planted, {"allowed": ["functional"]}, seconds=200)


class Notebook(PracticeServer):
    def __init__(self, defects: Collection[str] = ()) -> None:
        super().__init__()
        self.defects = defects
        self.notes: list[str] = []

    def either(self, defect: str, wrong: str, right: str) -> str:
        return wrong if defect in self.defects else right

    def answer(self, asked: Asked) -> Reply:
        if asked.method == "POST":
            return self.add(parse_qs(asked.body.decode()).get("text", [""])[0])
        if asked.path == "/logo.svg" and "image" not in self.defects:
            return 200, '<svg xmlns="http://www.w3.org/2000/svg"/>', {"Content-Type": "image/svg+xml"}
        pages = {
            "/": self.home(),
            "/notes": self.listing(),
            "/help": self.either("link", "", "<h1>Help</h1>"),
        }
        return 200 if pages.get(asked.path) else 404, _PAGE.format(pages.get(asked.path) or "Not found")

    def add(self, text: str) -> Reply:
        if len(text) > 200 and "crash" in self.defects:
            return 500, _PAGE.format("Server error")
        text = self.either("garbling", text.encode("ascii", "replace").decode(), text)
        if text not in self.notes or "double" in self.defects:
            self.notes.append(text)
        return 303, "", {"Location": "/notes"}

    def home(self) -> str:
        field, reach = self.either("script", "date", "day"), self.either("keyboard", "", 'tabindex="0"')
        return f"""<img src="/logo.svg" alt="Logo" width="20" height="20">
            <div style="{self.either("overflow", "width", "max-width")}: 700px">
            {self.either("encoding", "CafÃ©", "Café")} notes</div>
            <p><a href="/notes">Notes</a></p><p><a href="/help">Help</a></p><input id="day" type="hidden">
            <button onclick="document.querySelector('#{field}').value">Today</button>
            <p><span id="more" onclick="this.textContent = 'That is all'" {reach}>More</span></p>"""

    def listing(self) -> str:
        items = "".join(f"<li>{self.either('markup', note, html.escape(note))}</li>" for note in self.notes)
        label = self.either("label", "", "<label for=text>Note</label>")
        return f"""<form method="post" action="/notes">{label}
            <input id="text" name="text"><button>Add</button></form><ul>{items}</ul>"""
