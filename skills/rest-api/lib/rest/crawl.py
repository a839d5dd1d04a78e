"""Maps an API that has no spec, from the links in its answers."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urljoin

from toolkit import caution
from toolkit.client import Client
from toolkit.exchange import Response
from toolkit.links import Link, read_links
from toolkit.settings import is_under

from rest.operations import Operation, Parameter, Schema

_MAX_PAGES = 300
_MAX_SIBLINGS = 40
_ID = re.compile(r"(\d+|[0-9a-fA-F-]{16,}|\{\w+\})(\.\w{2,5})?")
_JSON_LINK = re.compile(r"(?:GET )?((?:https?://|/)\S{0,500})")
_TEMPLATE_QUERY = re.compile(r"\{[?&]([\w,]+)\}")


class Crawl:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._operations: dict[str, Operation] = {}
        self._answered: set[str] = set()
        self._siblings: Counter[str] = Counter()
        self._pending: deque[tuple[str, Operation]] = deque()
        self._action_links = caution.ActionLinks(client.settings.base_path)
        self._followed: set[str] = set()
        self.left_alone: dict[str, bool] = {}  # kinds of action link, and whether data, not a page, had one
        self.complete = True

    def operations(self, start: str) -> list[Operation]:
        give_up_at = self._client.remaining * 0.7
        self._add(start)
        for _ in range(_MAX_PAGES):
            if not self._pending or self._client.remaining < give_up_at:
                break
            path, operation = self._pending.popleft()
            response = self._client.get(path)
            if response.status != 404:
                self._answered.add(operation.path)
            is_redirect = 300 <= response.status < 400
            operation.is_page = is_redirect or "html" in response.media_type or "image" in response.media_type
            self._follow(response, operation.is_page)
        self.complete &= not self._pending
        return [operation for path, operation in self._operations.items() if path in self._answered]

    def _follow(self, response: Response, is_page: bool) -> None:
        settings, found = self._client.settings, []
        for link in _links(response):
            with suppress(ValueError):
                path = settings.local(urljoin(settings.origin + response.request.path, link.href))
                if path and is_under(path, settings.base_path) and path not in self._followed:
                    self._action_links.note(path, *link.texts, hints=link.hints)
                    found.append((path, link))
        for path, link in found:
            if caution.STATIC.search(path.partition("?")[0]):
                continue
            # Such a link lends no parameter to an operation either, so no id on it is ever varied.
            if not self._action_links.covers(path, *link.texts, hints=link.hints):
                self._add(path)
            elif len(self.left_alone) < _MAX_PAGES:
                self.left_alone.setdefault(caution.kind_of(path), not is_page)

    def _add(self, link: str) -> None:
        path, _, query = link.partition("?")
        template, parameters = _generalise(path)
        operation = self._operations.get(template)
        is_new = operation is None
        if operation is None:
            parent = template.rstrip("/").rpartition("/")[0]
            if self._siblings[parent] >= _MAX_SIBLINGS or len(self._operations) >= _MAX_PAGES:
                self.complete = False
                return
            self._siblings[parent] += 1
            operation = self._operations[template] = Operation(
                "GET", template, "", parameters, is_linked=True
            )
        for name, value in parse_qsl(query, keep_blank_values=True)[:20]:
            if (
                name != "_method"
                and not operation.parameter("query", name)
                and len(operation.parameters) < 30
            ):
                operation.parameters.append(Parameter("query", name, _schema_of(value)))
        if is_new:
            self._followed.add(link)
            self._pending.append((re.sub(r"%7B\w+%7D", "1", link), operation))


def _generalise(path: str) -> tuple[str, list[Parameter]]:
    """`/orders/17` is an example of `/orders/{id}`."""
    segments = path.split("/")
    parameters: list[Parameter] = []
    for index, segment in enumerate(segments):
        if match := _ID.fullmatch(unquote(segment)):
            name = f"id{len(parameters) + 1}" if parameters else "id"
            parameters.append(Parameter("path", name, _schema_of("1" if "{" in match[1] else match[1]), True))
            segments[index] = f"{{{name}}}{match[2] or ''}"
    return "/".join(segments), parameters


def _schema_of(example: str) -> Schema:
    if re.fullmatch(r"0|[1-9][0-9]{0,17}", example):
        return {"type": ["integer"], "examples": [int(example)]}
    return {"type": ["string"], "examples": [example]} if example else {}


def _links(response: Response) -> Iterator[Link]:
    if "location" in response.headers:
        yield Link(response.headers["location"])
    yield from map(Link, re.findall(r"<([^>]{1,500})>", response.headers.get("link", "")))
    if "html" in response.media_type:
        yield from (link for link in read_links(response.text) if link.tag not in ("form", "script"))
    pending: deque[tuple[Any, int, list[str]]] = deque([(response.json, 0, [])])
    for _ in range(5000):
        if not pending:
            break
        value, depth, names = pending.popleft()
        if isinstance(value, dict):
            # In data, a link's text is its key, as in `cancel_url`, or what stands beside its `href`.
            said = [str(value[key]) for key in ("rel", "title", "label", "name", "action") if key in value]
            said += ["delete"] * (str(value.get("method", "GET")).upper() != "GET")
            pending.extend(
                (child, depth + 1, [*names, *said] if key in ("href", "url", "link") else [key])
                for key, child in value.items()
            )
        elif isinstance(value, list):
            pending.extend((child, depth + 1, names) for child in value[:50])
            if depth < 2 and value and isinstance(value[0], dict) and _ID.fullmatch(str(value[0].get("id"))):
                yield Link(f"{response.request.path.partition('?')[0].rstrip('/')}/{value[0]['id']}")
        elif isinstance(value, str) and (match := _JSON_LINK.fullmatch(value)):
            link = _TEMPLATE_QUERY.sub(lambda m: "?" + m[1].replace(",", "=&") + "=", match[1])
            yield Link(link.replace("{/", "/{"), texts=names)
