"""The links and GET forms of an HTML page, each with what it says of itself. No I/O."""

from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode

_MOST = 2000
_HINTS = ("id", "class", "name", "onclick", "onsubmit", "data-method", "data-turbo-method", "data-action")


@dataclass
class Link:
    href: str
    tag: str = "a"
    texts: list[str] = field(default_factory=lambda: [""])  # its titles and labels, then what it shows
    hints: str = ""  # its class names and handlers, and those of its icon
    fields: dict[str, str] = field(default_factory=dict)  # of a form

    @property
    def url(self) -> str:
        return f"{self.href.partition('?')[0]}?{urlencode(self.fields)}" if self.tag == "form" else self.href


def read_links(html: str) -> list[Link]:
    page = _Page()
    with suppress(AssertionError):  # how the parser rejects a malformed declaration
        page.feed(html)
    return page.links[:_MOST]


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[Link] = []
        self._form: Link | None = None
        self._speaking: Link | None = None  # the link, or the form of the button, that is open

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        is_button = tag == "button" or (tag == "input" and given.get("type") in ("submit", "image"))
        described = self._speaking
        if href := given.get("src" if tag == "script" else "href", "").strip():
            if tag in ("a", "area", "link", "script"):
                self.links.append(described := Link(href, tag))
                self._speaking = described if tag == "a" else self._speaking
        elif tag == "form":
            described = self._form = Link(given.get("action", ""), tag)
            self.links += [self._form] * (given.get("method", "get").lower() == "get")
        elif self._form and is_button:
            described = self._form
            described.texts += [given.get("value", ""), ""]
            self._speaking = described if tag == "button" else None
        elif (
            self._form
            and tag in ("input", "textarea")
            and given.get("name")
            and given.get("type") != "checkbox"
        ):
            self._form.fields[given["name"]] = given.get("value") or "1"
        if described and len(described.hints) < _MOST:
            described.texts[:0] = [given[name] for name in ("title", "aria-label", "alt") if name in given]
            described.hints += " ".join(["", *(given[name] for name in _HINTS if name in given)])
            # A link that asks "Are you sure?" does something, whatever it is called.
            asks = "data-confirm" in given or "confirm(" in given.get("onclick", "")
            described.hints += " delete" * asks

    def handle_data(self, data: str) -> None:
        if self._speaking and len(self._speaking.texts[-1]) < _MOST:
            self._speaking.texts[-1] += f" {data}"

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "button", "form"):
            self._speaking = None
        if tag == "form":
            self._form = None
