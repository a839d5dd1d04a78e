"""Which URLs to check. It only reads, and follows nothing that the caution rule forbids."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urljoin, urlsplit

from toolkit import caution, output
from toolkit.exchange import Response
from toolkit.links import Link, read_links
from toolkit.settings import Settings
from visit.addresses import route

MAX_PAGES = 60
_MAX_WAITING = 500
_IN_SCRIPT = re.compile(r"""["'`](/(?:api|rest|v\d)/[\w/.-]{1,100})["'`]""")
_IN_NOTES = re.compile(r"^- `GET (/[\w/.-]*)[` ]", re.M)


@dataclass
class Survey:
    answers: list[Response] = field(default_factory=list)
    typed: set[tuple[str, str]] = field(default_factory=set)  # the route and name of each form field
    unread: int = 0
    left_alone: set[str] = field(default_factory=set)  # kinds of action link


def survey(settings: Settings, get: Callable[[str], Response], has_time: Callable[[], bool]) -> Survey:
    start = settings.local(settings.target.geturl()) or "/"
    found, waiting = Survey(), deque[str]()
    kinds = Counter([_kind(start)])

    action_links = caution.ActionLinks(settings.base_path)

    def add(path: str, link: Link) -> None:
        is_static = link.tag != "script" and caution.STATIC.search(route(path))
        if path == start or is_static or len(kinds) >= _MAX_WAITING:
            return
        if action_links.covers(path, *link.texts, hints=link.hints):
            found.left_alone.update([caution.kind_of(path)][: _MAX_WAITING - len(found.left_alone)])
            return
        if not kinds[_kind(path)]:
            kinds[_kind(path)] += 1
            # Parameters are what most checks need.
            waiting.appendleft(path) if "?" in path and kinds[route(path)] < 3 else waiting.append(path)
            kinds[route(path)] += 1

    for notes in sorted(output.NOTES.glob("*.md")):
        for path in _IN_NOTES.findall(notes.read_text(errors="replace"))[:20]:
            add(path, Link(path))
    waiting.appendleft(start)
    while waiting and len(found.answers) < MAX_PAGES and (has_time() or not found.answers):
        answer = get(waiting.popleft())
        if answer.status:
            found.answers.append(answer)
            links = [(path, link) for link in _links(answer) if (path := _local(settings, answer, link))]
            for path, link in links:
                action_links.note(path, *link.texts, hints=link.hints)
                found.typed.update((route(path), name) for name in link.fields)
            for path, link in links:
                add(path, link)
    found.unread = len(waiting)
    return found


def _kind(path: str) -> str:
    return f"{route(path)}?{sorted(dict(parse_qsl(urlsplit(path).query, keep_blank_values=True)))}"


def _local(settings: Settings, answer: Response, link: Link) -> str | None:
    try:
        return settings.local(urljoin(settings.origin + answer.request.path, link.url))
    except ValueError:
        return None


def _links(answer: Response) -> Iterator[Link]:
    if location := answer.headers.get("location"):
        yield Link(location)
    if "html" in answer.media_type:
        yield from (link for link in read_links(answer.text) if link.tag != "link")
    yield from map(Link, _IN_SCRIPT.findall(answer.text))
