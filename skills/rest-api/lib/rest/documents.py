"""Reads a spec and the files that it refers to, within limits and from no host but the target."""

import json
import re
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


class Unreadable(Exception):
    """Why a document could not be had."""


class _Constructor(yaml.constructor.SafeConstructor):
    # An unquoted date, or a lone `=`, is text to an API.
    yaml_constructors = yaml.SafeLoader.yaml_constructors | dict.fromkeys(
        ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"), yaml.SafeLoader.construct_yaml_str
    )
    _keys = 0

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Aliases are shared and cost nothing, but merge keys copy.
        super().flatten_mapping(node)
        self._keys += len(node.value)
        if self._keys > _KEY_LIMIT:
            raise ValueError("it expands to too many keys")


def parse(content: bytes) -> Any:
    try:
        try:
            return json.loads(content)
        except ValueError:
            # libyaml is ten times as fast, but deep nesting overflows its stack.
            deep = (
                re.search(rb"(?:[\[{?-]\s*){200}", content) or content.count(b"[") > content.count(b"]") + 999
            )
            node = yaml.compose(content, yaml.SafeLoader if deep else yaml.CSafeLoader)
            return node and _Constructor().construct_document(node)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Unreadable(f"it is not usable JSON or YAML ({' '.join(str(error).split())[:200]})") from None


class Documents:
    """The documents of one spec by URL, and the flaws met while reading them."""

    def __init__(self, client: Client, root: str, content: Any = None) -> None:
        self.root = root
        self.flaws: dict[str, None] = {}
        self.nodes = 0  # of schemas that were inlined
        self._client = client
        self._size = 0
        self._loaded: dict[str, Any] = {}
        self.content = self._loaded[root] = content or parse(self._fetch(root))

    def flaw(self, text: str) -> None:
        if len(self.flaws) < 50:
            self.flaws[text[:200]] = None

    def follow(self, node: Any, url: str) -> tuple[dict[Any, Any], str]:
        """The mapping that a node is or refers to, and the URL of its document. Empty when there is none."""
        for _ in range(20):
            if not isinstance(node, dict):
                break
            reference = node.get("$ref")
            if not isinstance(reference, str):
                return node, url
            try:
                url, pointer = urldefrag(urljoin(url, reference))
                node = self._document(url)
                for token in unquote(pointer).split("/")[1:]:
                    key = token.replace("~1", "/").replace("~0", "~")
                    node = node[key] if isinstance(node, dict) and key in node else node[int(key)]
            except (Unreadable, LookupError, ValueError, TypeError) as error:
                why = error if isinstance(error, Unreadable) else "it points to nothing"
                self.flaw(f"$ref {reference} was not followed: {why}")
                break
        return {}, url

    def _document(self, url: str) -> Any:
        if url not in self._loaded:
            if len(self._loaded) >= _FILE_LIMIT or self._size > _TOTAL_LIMIT:
                raise Unreadable("the spec is too large")
            try:
                self._loaded[url] = parse(self._fetch(url))
            except Unreadable as error:
                self._loaded[url] = str(error), None
        if isinstance(document := self._loaded[url], tuple):
            raise Unreadable(document[0])
        return document

    def _fetch(self, url: str) -> bytes:
        # A spec that the target serves has no business with this machine's files.
        if url.startswith("file:") and self.root.startswith("file:"):
            content = _read_file(Path(unquote(urlsplit(url).path)))
        else:
            content = self._download(url)
        if len(content) > SIZE_LIMIT:
            raise Unreadable(f"it is larger than {SIZE_LIMIT >> 20} MB")
        self._size += len(content)
        return content

    def _download(self, url: str) -> bytes:
        for _ in range(4):
            path = self._client.settings.local(url)
            if path is None:
                raise Unreadable("it is not on the target's host")
            response = self._client.get(path, SIZE_LIMIT)
            if response.obstacle and not self._loaded:
                why = self._client.settings.why_turned_away(response.obstacle)
                raise TurnedAway(f"the spec {path} could not be fetched: {why}")
            if response.status == 200 and (
                response.ending is Ending.WHOLE or len(response.body) > SIZE_LIMIT
            ):
                return response.body
            if not (response.accepted and "location" in response.headers):
                break
            url = urljoin(url, response.headers["location"])
        raise Unreadable(f"fetching it gave {response.status or response.detail}")


def _read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Unreadable("there is no such file")
        with path.open("rb") as file:
            return file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise Unreadable(error.strerror) from None
