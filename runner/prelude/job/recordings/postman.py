"""Reads the requests of a Postman collection of version 2.0 or 2.1. Its scripts are never run. No I/O."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

from prelude.job.recordings import bodies
from prelude.job.recordings.examples import (
    Example,
    Pairs,
    Segment,
    mapping,
    mappings,
    segments,
    split,
    text,
    words,
)
from prelude.job.recordings.withholding import Secrets, is_secret_name

MAX_NESTING = 10
# Variables may refer to each other, and so multiply.
MAX_EXPANDED_CHARS = 64 << 20

_VARIABLE = re.compile(r"\{\{([^{}]{1,200})\}\}")
_IN_PATH = re.compile(r":([A-Za-z_][\w-]*)|\{\{([^{}]+)\}\}|\{(\w+)\}|<(?:\w+:)?(\w+)>")
_NAMING = {"id", "uuid", "guid", "pk", "slug", "username", "name", "key", "code", "number", "sku", "email"}
# Postman makes these up for each request.
_DYNAMIC = {
    "$guid": "7e57da7a-0000-4000-8000-000000000001",
    "$randomUUID": "7e57da7a-0000-4000-8000-000000000001",
    "$timestamp": "1894708800",
    "$isoTimestamp": "2030-01-15T12:00:00.000Z",
    "$randomInt": "1",
    "$randomPrice": "1.50",
    "$randomBoolean": "true",
    "$randomEmail": "ann@example.com",
    "$randomExampleEmail": "ann@example.com",
    "$randomUrl": "https://example.com/",
}
# A string; a comment or a last comma, which JSON lacks; or a variable that stands for a whole value.
_LOOSE_JSON = re.compile(
    r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[}\]])|(\{\{[^{}]{1,200}\}\})', re.S
)
_LANGUAGES = {"json": bodies.JSON, "xml": "application/xml", "html": "text/html"}


class TooLarge(Exception):
    """Its variables expand without end."""


def unwrapped(document: Any) -> Any:
    """Postman's own API puts what it exports under one key."""
    outer = mapping(document)
    return (outer.get("collection") or outer.get("environment") or outer) if len(outer) == 1 else document


def is_collection(document: Any) -> bool:
    return isinstance(mapping(document).get("item"), list)


def is_environment(document: Any) -> bool:
    return isinstance(mapping(document).get("values"), list)


def variables(listed: Any, secrets: Secrets) -> dict[str, str]:
    found = {}
    for each in mappings(listed):
        name, value = text(each.get("key") or each.get("id")), text(each.get("value"))
        if each.get("type") == "secret" or is_secret_name(name):
            secrets.add(value)
        # An empty one is most often left for a script to set.
        if _is_on(each) and value:
            found[name] = value
    return found


class Collection:
    def __init__(self, document: Any, environment: dict[str, str], shared: dict[str, str], secrets: Secrets):
        """An `environment` overrides the collection's variables, and those override the `shared` globals."""
        self._document, self._secrets, self._room = document, secrets, MAX_EXPANDED_CHARS
        self._values = _DYNAMIC | shared | variables(document.get("variable"), secrets) | environment
        self._environment = environment
        self._local: dict[str, str] = {}

    def examples(self) -> Iterator[Example]:
        pending: list[tuple[dict[str, Any], dict[str, str]]] = [(self._document | {"variable": []}, {})]
        while pending:
            item, self._local = pending.pop()
            if own := variables(item.get("variable"), self._secrets):
                self._room -= len(self._local)
                self._local = self._local | {k: v for k, v in own.items() if k not in self._environment}
            request = {"url": given} if isinstance(given := item.get("request"), str) else mapping(given)
            for holder in (item, request):
                self._note_auth(mapping(holder.get("auth")))
            pending += ((child, self._local) for child in reversed(mappings(item.get("item"))))
            if example := self._example(request):
                yield example

    def _fill(self, value: Any) -> str:
        """A variable that has no value stays as it is written."""

        def replace(match: re.Match[str]) -> str:
            found = self._local.get(name := match[1].strip()) or self._values.get(name, match[0])
            if (room := self._room - len(found) - 10) < 0:
                raise TooLarge
            self._room = room
            return found

        filled = text(value)
        for _ in range(MAX_NESTING):
            if (before := filled) == (filled := _VARIABLE.sub(replace, before)):
                break
        return filled

    def _pairs(self, listed: Any, *, on: bool = True) -> Pairs:
        if isinstance(listed, str):
            listed = [{"key": k, "value": v} for k, _, v in (e.partition(":") for e in listed.splitlines())]
        chosen = (each for each in mappings(listed) if _is_on(each) == on and each.get("key"))
        return [(self._fill(each["key"]).strip(), self._fill(each.get("value")).strip()) for each in chosen]

    def _note_auth(self, auth: dict[str, Any]) -> None:
        for settings in auth.values():
            listed = ((text(each.get("key")), each.get("value")) for each in mappings(settings))
            for name, value in (*mapping(settings).items(), *listed):
                # Of an API key, `key` is the header's name.
                if name == "value" or (is_secret_name(name) and name not in ("key", "addTokenTo")):
                    self._secrets.add(self._fill(value))

    def _example(self, request: dict[str, Any]) -> Example | None:
        url = {"raw": given} if isinstance(given := request.get("url"), str) else mapping(given)
        written, _, query = _written(url).partition("#")[0].partition("?")
        scheme, host, rest = re.findall(r"(?s)^((?:[^/]*://)?)([^/]*)(.*)", written.strip())[0]
        if not written.strip() or not (address := split(self._fill(scheme + host))):
            return None
        base = [each for each in segments(address.path) if each.text]
        given = dict(self._pairs([{"key": each.get("id"), **each} for each in mappings(url.get("variable"))]))
        path = [part for each in (rest or "/").split("/")[1:] for part in self._segments(each, given)]
        path = [each for each in path[:-1] if each != Segment("")] + path[-1:]
        method = self._fill(request.get("method")).upper() or "GET"
        example = Example(method, address.origin, base + path, base=len(base))
        listed = [(name, unquote(value)) for name, value in self._pairs(url.get("query"))]
        example.query = listed or parse_qsl(self._fill(query) or address.query, keep_blank_values=True)
        example.switched_off = self._pairs(url.get("query"), on=False)
        example.headers = self._pairs(request.get("header"))
        self._add_body(example, mapping(request.get("body")))
        self._secrets.add(address.password)
        self._secrets.add_pairs(self._pairs(request.get("header"), on=False))
        self._secrets.add_request(example)
        return example

    def _segments(self, written: str, given: dict[str, str]) -> list[Segment]:
        if not (match := _IN_PATH.fullmatch(written)):
            filled = self._fill(written)
            unknown = _VARIABLE.search(filled)
            return [Segment("", unknown[1])] if unknown else segments(f"/{filled}")
        name = match[match.lastindex or 0].strip()
        value = self._fill(written) if match[2] else given.get(name, "")
        if "{{" in value or not value:
            return [Segment("", name)]
        # A variable may as well hold a fixed part, such as the API's version.
        if match[2] and not (set(words(name)[-1:]) & _NAMING or is_secret_name(name)):
            return segments("/" + value.strip("/"))
        return [Segment(value, name)]

    def _add_body(self, example: Example, body: dict[str, Any]) -> None:
        mode = text(body.get("mode")) if _is_on(body) else ""
        if mode in ("urlencoded", "formdata"):
            example.media_type = bodies.FORM if mode == "urlencoded" else bodies.MULTIPART
            listed = body.get(mode)
            uploads = [text(each.get("key")) for each in mappings(listed) if each.get("type") == "file"]
            fields = parse_qsl(self._fill(listed)) if isinstance(listed, str) else self._pairs(listed)
            example.body = dict(fields) | dict.fromkeys(uploads, bodies.UPLOAD)
        elif mode == "graphql":
            example.media_type, example.body = bodies.JSON, {"query": "{}"}
        elif mode == "file":
            example.media_type = bodies.declared_type(example.headers) or "application/octet-stream"
        elif mode == "raw" and (content := self._fill(body.get("raw")).strip()):
            language = text(mapping(mapping(body.get("options")).get("raw")).get("language"))
            media_type = bodies.declared_type(example.headers, _LANGUAGES.get(language, ""))
            if content.startswith(("{", "[", "//", "/*")):
                # Twice, since a comment may stand between a last comma and its bracket.
                for _ in range(2):
                    content = _LOOSE_JSON.sub(lambda match: match[1] or "1" * bool(match[2]), content)
            example.media_type, example.body = bodies.read(media_type, content)


def _is_on(entry: dict[str, Any]) -> bool:
    return entry.get("disabled") is not True and entry.get("enabled") is not False


def _written(url: dict[str, Any]) -> str:
    """Postman sends what the parts say. `raw` only shows them, and may be out of date or missing."""
    if not (url.get("host") or url.get("path")):
        return text(url.get("raw"))
    host, path = (
        joint.join(text(mapping(part).get("value", part)) for part in given)
        if isinstance(given, list)
        else text(given)
        for joint, given in ((".", url.get("host")), ("/", url.get("path")))
    )
    scheme, port = text(url.get("protocol")), text(url.get("port"))
    query = "" if "query" in url else text(url.get("raw")).partition("?")[2]
    return f"{scheme + '://' if scheme else ''}{host}{':' + port if port else ''}/{path.lstrip('/')}?{query}"
