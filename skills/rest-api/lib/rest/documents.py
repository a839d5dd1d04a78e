"""Reads a spec and the files that it refers to, within limits and from no host outside the scope."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import yaml
from toolkit.client import Client
from toolkit.errors import TurnedAway
from toolkit.exchange import Ending

SIZE_LIMIT = 24 << 20
_TOTAL_LIMIT = 48 << 20
_FILE_LIMIT = 2000
_KEY_LIMIT = 1_500_000
_TAG = "tag:yaml.org,2002:"
# Specs are YAML 1.2, where `no`, `12:30` and a date are text and `010` is ten. PyYAML's own rules are 1.1's.
_PLAIN_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?((\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)",
    "merge": "<<",
}
_RESOLVERS = {None: [(_TAG + name, re.compile(rf"({rule})\Z")) for name, rule in _PLAIN_SCALARS.items()]}


class Unreadable(Exception):
    """Why a document could not be had."""


class _Constructor(yaml.constructor.SafeConstructor):
    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        _TAG + "int": lambda _, node: int(node.value, 0 if node.value[:2] in ("0o", "0x") else 10),
        _TAG + "merge": yaml.SafeLoader.construct_yaml_str,
    }
    _keys = 0

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Aliases are shared and cost nothing, but merge keys copy.
        super().flatten_mapping(node)
        self._keys += len(node.value)
        if self._keys > _KEY_LIMIT:
            raise ValueError("it expands to too many keys")
        for key, _ in node.value:
            key.tag = _TAG + "str"  # as in JSON


def parse(content: bytes) -> Any:
    try:
        try:
            return json.loads(content)
        except ValueError:
            # libyaml is ten times as fast, but deep nesting overflows its stack.
            deep = (
                re.search(rb"(?:[\[{?-]\s*){200}", content) or content.count(b"[") > content.count(b"]") + 999
            )
            loader = yaml.SafeLoader(content) if deep else yaml.CSafeLoader(content)
            loader.yaml_implicit_resolvers = _RESOLVERS
            node = loader.get_single_node()
            return node and _Constructor().construct_document(node)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise Unreadable(f"it is not usable JSON or YAML ({' '.join(str(error).split())[:200]})") from None


class Documents:
    """The documents of one spec by URL, and the flaws met while reading them."""

    def __init__(self, client: Client, root: str, content: Any = None) -> None:
        self.root = root
        self.flaws: dict[str, None] = {}
        self.gaps: dict[str, str] = {}  # the parts that could not be read, with the reason
        self.nodes = 0  # of schemas that were inlined
        self._client = client
        self._size = 0
        self._loaded: dict[str, Any] = {}
        self._referent, self._anchors = cache(self._look_up), cache(self._find_anchors)
        self.content = self._loaded[root] = content or parse(self._fetch(root))

    def flaw(self, text: str) -> None:
        if len(self.flaws) < 50:
            self.flaws[text[:300]] = None

    def gap(self, what: str, why: str) -> None:
        if len(self.gaps) < 50:
            self.gaps[what] = why

    def follow(self, node: Any, siblings: bool = False) -> Any:
        """What a node is or refers to, or None. With `siblings`, what stands beside a `$ref` is kept."""
        beside: dict[str, Any] = {}
        for _ in range(20):
            if not (isinstance(node, dict) and isinstance(node.get("$ref"), str)):
                return (node if isinstance(node, dict) else {}) | beside if beside else node
            if siblings:
                beside = {key: value for key, value in node.items() if key != "$ref"} | beside
            node = self._referent(node["$ref"])
        return None

    def _look_up(self, reference: str) -> Any:
        try:
            url, pointer = urldefrag(urljoin(self.root, reference))
            node = self._document(url)
            if pointer and not pointer.startswith(("/", "%2")):
                return self._anchors(url)[pointer]
            for token in unquote(pointer).split("/")[1:]:
                key = token.replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
            return node
        except (Unreadable, LookupError, ValueError, TypeError) as error:
            why = error if isinstance(error, Unreadable) else "it points to nothing"
            self.flaw(f"$ref {reference} was not followed: {why}")
            if isinstance(error, Unreadable):
                self.gap(f"What the spec keeps in {reference.partition('#')[0]}", str(why))
            return None

    def _find_anchors(self, url: str) -> dict[str, Any]:
        return {each["$anchor"]: each for each in _having("$anchor", self._loaded[url])}

    def _document(self, url: str) -> Any:
        if url not in self._loaded:
            if len(self._loaded) >= _FILE_LIMIT or self._size > _TOTAL_LIMIT:
                raise Unreadable("the spec is too large")
            try:
                self._loaded[url] = parse(self._fetch(url))
            except Unreadable as error:
                self._loaded[url] = error
            # So that a part of this document means the same wherever it is used.
            for each in _having("$ref", self._loaded[url]):
                each["$ref"] = urljoin(url, each["$ref"])
        if isinstance(document := self._loaded[url], Unreadable):
            raise Unreadable(document)
        return document

    def _fetch(self, url: str) -> bytes:
        # A spec that the target serves has no business with this machine's files.
        is_file = url.startswith("file:") and self.root.startswith("file:")
        content = _read_file(Path(unquote(urlsplit(url).path))) if is_file else self._download(url)
        if len(content) > SIZE_LIMIT:
            raise Unreadable(f"it is larger than {SIZE_LIMIT >> 20} MB")
        self._size += len(content)
        return content

    def _download(self, url: str) -> bytes:
        for _ in range(4):
            client = self._client.towards(url)
            if client is None:
                raise Unreadable("its host is not in the scope")
            response = client.get(path := client.settings.local(url) or "/", SIZE_LIMIT)
            if response.obstacle and not self._loaded:
                why = client.settings.why_turned_away(response.obstacle)
                raise TurnedAway(f"the spec {path} could not be fetched: {why}")
            if response.status == 200 and (
                response.ending is Ending.WHOLE or len(response.body) > SIZE_LIMIT
            ):
                return response.body
            if not (response.accepted and "location" in response.headers):
                break
            url = urljoin(url, response.headers["location"])
        raise Unreadable(f"fetching it gave {response.status or response.detail}")


def _having(key: str, document: Any) -> Iterator[dict[str, Any]]:
    """Each mapping with a text under that key, once: YAML's aliases share nodes, and can form circles."""
    pending, seen = [document], set()
    while pending:
        if isinstance(node := pending.pop(), dict | list) and id(node) not in seen:
            seen.add(id(node))
            pending += node.values() if isinstance(node, dict) else node
            if isinstance(node, dict) and isinstance(node.get(key), str):
                yield node


def _read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Unreadable("there is no such file")
        with path.open("rb") as file:
            return file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from None
