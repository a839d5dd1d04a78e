"""Searches an app's files for secrets and hosts. Strings lie as they are in a dex, so none is parsed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from apk.archive import MAX_PARSED_BYTES, member
from apk.package import RESOURCES, Package

# Only keys that are never meant to ship. Each starts with a literal, which makes the search fast.
SECRETS = {
    "an AWS access key": rb"AKIA(?!\w{9}EXAMPLE)[A-Z2-7]{16}(?![A-Za-z0-9+/])",
    "an Alibaba Cloud access key": rb"LTAI5t[A-Za-z0-9]{18}(?![A-Za-z0-9+/])",
    "a Stripe secret key": rb"sk_live_[A-Za-z0-9]{24,}",
    "a GitHub token": rb"gh[pos]_[A-Za-z0-9]{36}",
    "a Slack token": rb"xox[bp]-\d{10,}-[\w-]{20,}",
    "a model provider's key": rb"sk-(?:ant-api\d\d|proj)-[\w-]{40,}",
    "a private key": rb"-----BEGIN (?:[A-Z]{2,7} )?PRIVATE KEY-----(?:\s|\\n){1,9}[A-Za-z0-9+/]{60}",
}
_URL = re.compile(rb"://((?:[a-zA-Z0-9-]{1,63}\.){1,10}(?:[a-zA-Z]{2,24}|\d{1,3})|localhost)(?![\w.-])")
_SCHEMES = (b"http", b"https", b"ws", b"wss")
# Names of XML namespaces and licences, which nothing dials.
_NOT_DIALLED = re.compile(r"(schemas|ns)\..*|(.*\.)?(w3|apache|xmlpull|xml|purl)\.org")
_MEDIA = (".png", ".webp", ".jpg", ".jpeg", ".gif", ".mp3", ".mp4", ".ogg", ".ttf", ".otf")


@dataclass
class Contents:
    secrets: set[tuple[str, str]] = field(default_factory=set)
    """The kind and the file. The value is never kept."""
    hosts: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)


@cache
def search(package: Package) -> Contents:
    found = Contents()
    for part in package.parts:
        for entry in part.archive.infolist():
            name = entry.filename
            if name.lower().endswith(_MEDIA) or name.startswith("META-INF/"):
                continue
            if entry.file_size > MAX_PARSED_BYTES:
                found.unread.append(name)
                continue
            for text in _readings(name, member(part.archive, name)):
                found.secrets |= {(kind, name) for kind, shape in SECRETS.items() if re.search(shape, text)}
                found.hosts.update(_hosts(text))
    return found


def _readings(name: str, content: bytes) -> Iterator[bytes]:
    yield content
    if name == RESOURCES or name.endswith(".xml"):
        # Compiled resources may hold their strings in UTF-16.
        yield content.decode("utf-16-le", "ignore").encode()


def _hosts(text: bytes) -> Iterator[str]:
    for url in _URL.finditer(text):
        host = url[1].decode().lower()
        if text.endswith(_SCHEMES, 0, url.start()) and not _NOT_DIALLED.fullmatch(host):
            yield host
