"""Reads the requests of an HTTP Archive, as browsers and proxies export one. No I/O."""

import base64
import contextlib
import re
from typing import Any, Literal
from urllib.parse import parse_qsl, unquote_plus

from prelude.job.recordings import bodies
from prelude.job.recordings.examples import Example, Pairs, mapping, mappings, segments, split, text
from prelude.job.recordings.withholding import Secrets

_FILE_TYPE = re.compile(r"^(?:image|font|audio|video)/|css|script|font|wasm|manifest|event-stream")
_FILE_PATH = re.compile(r"\.(?:m?js|css|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|[ot]tf|mp[34])$", re.I)
_BY_SCRIPT, _BY_NAVIGATION = ("xhr", "fetch", "empty"), ("document", "iframe", "frame")
_NAMING = ("id", "slug", "uuid", "username")


def is_archive(document: Any) -> bool:
    return isinstance(mapping(mapping(document).get("log")).get("entries"), list)


def read(entries: Any, secrets: Secrets) -> list[Example]:
    examples, items = [], set[tuple[str, ...]]()
    for entry in mappings(entries):
        request, response = mapping(entry.get("request")), mapping(entry.get("response"))
        answer = _answer(mapping(response.get("content")))
        secrets.add_fields(answer)
        secrets.add_pairs(_pairs(response.get("headers")))
        secrets.add_cookies([*_pairs(request.get("cookies")), *_pairs(response.get("cookies"))])
        url = text(request.get("url"))
        if not (address := split(url)) or not re.match(r"https?://|/", url, re.I):
            continue
        example = Example(text(request.get("method")).upper(), address.origin, segments(address.path))
        example.query = parse_qsl(address.query, keep_blank_values=True) or _pairs(request.get("queryString"))
        example.headers = _pairs(request.get("headers"))
        _add_body(example, mapping(request.get("postData")))
        secrets.add(address.password)
        secrets.add_request(example)
        status = response.get("status")
        example.kind = _kind(entry, example, address.path)
        example.failed = not (isinstance(status, int) and 200 <= status < 400)
        # With an id in the path, it may be only that object that is missing.
        is_missing = status == 405 or (status == 404 and not re.search(r"/\d|\d\d", address.path))
        # A browser sends OPTIONS by itself, to ask about CORS.
        if example.method != "OPTIONS" and status != 101 and not is_missing:
            examples.append(example)
            items |= _items(example, answer)
    for example in examples:
        parts = tuple(each.text for each in example.path[:20])
        for at in range(1, len(parts)):
            if parts[: at + 1] in items:
                example.path[at] = example.path[at]._replace(variable="id")
    return examples


def _pairs(listed: Any) -> Pairs:
    return [(text(each.get("name")), text(each.get("value"))) for each in mappings(listed)]


def _add_body(example: Example, posted: dict[str, Any]) -> None:
    media_type = bodies.declared_type(example.headers, text(posted.get("mimeType")))
    content, fields = text(posted.get("text")), mappings(posted.get("params"))
    if fields and not (content and media_type != bodies.MULTIPART):
        decode = str if media_type == bodies.MULTIPART else unquote_plus
        example.media_type = bodies.MULTIPART if media_type == bodies.MULTIPART else bodies.FORM
        example.body = {
            decode(name): bodies.UPLOAD if each.get("fileName") or value == "(binary)" else decode(value)
            for each, (name, value) in zip(fields, _pairs(fields), strict=True)
        }
    elif content:
        example.media_type, example.body = bodies.read(media_type, content)


def _answer(content: dict[str, Any]) -> Any:
    body = text(content.get("text"))
    if "json" not in text(content.get("mimeType")) or len(body) > bodies.MAX_CHARS:
        return None
    if content.get("encoding") == "base64":
        with contextlib.suppress(ValueError):
            body = base64.b64decode(body).decode()
    return bodies.read(bodies.JSON, body)[1]


def _kind(entry: dict[str, Any], example: Example, path: str) -> Literal["call", "page", "file"]:
    """Chromium says what asked for it. Other browsers say so in a header, and proxies not at all."""
    headers = {name.lower(): value for name, value in example.headers}
    cause = text(entry.get("_resourceType")).lower() or headers.get("sec-fetch-dest", "")
    media_type = text(mapping(mapping(entry.get("response")).get("content")).get("mimeType")).lower()
    if example.method not in ("GET", "HEAD"):
        return "file" if cause in ("ping", "report", "cspviolationreport") else "call"
    if "json" in media_type and "manifest" not in media_type + cause and not _FILE_PATH.search(path):
        return "call"
    if _FILE_PATH.search(path) or (_FILE_TYPE.search(media_type) and cause not in _BY_SCRIPT):
        return "file"
    if cause in _BY_SCRIPT:
        return "file" if "event-stream" in media_type else "call"
    if cause in _BY_NAVIGATION or "html" in media_type or headers.get("accept", "").startswith("text/html"):
        return "page"
    return "call" if cause in ("", "other") else "file"


def _items(example: Example, answer: Any) -> set[tuple[str, ...]]:
    """The paths that the objects in an answer would have under its own. That shows a slug to be an id."""
    holders = [answer, *mapping(answer).values()]
    rows = (row for each in holders for row in (mappings(each)[:500] or [mapping(each)]))
    parent = tuple(each.text for each in example.path[:20] if each.text)
    return {(*parent, text(row[name])) for row in rows for name in _NAMING if text(row.get(name))}
