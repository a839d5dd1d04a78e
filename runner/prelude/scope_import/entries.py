"""Reads an entry as a person typed it: a host, several, a range of addresses, or prose."""

import re
from ipaddress import IPv4Address, summarize_address_range
from itertools import takewhile

from prelude.scope.suffixes import is_top_level
from prelude.scope_import.draft import Draft, Source

_CHOICE = re.compile(r"\(([^()|]*(?:\|[^()|]*)+)\)|\{([^{},]*(?:,[^{},]*)+)\}")
_ADDRESS_RANGE = re.compile(r"((?:[0-9]{1,3}\.){3})([0-9]{1,3})-((?:[0-9]{1,3}\.){3})?([0-9]{1,3})")
_DASH_IN_A_RANGE = re.compile(r"(\.[0-9]{1,3})\s*(?:[-\u2013\u2014]|\sto\s)\s*(?=[0-9])")
_HOST_LIKE = re.compile(r"[\w*)\]}>]\.[\w*(\[{<]|://|\w:[0-9]|::|^localhost\b", re.IGNORECASE)
_PLAIN_HOST = re.compile(r"(?:\w+://)?(?:[\w*.-]+\.[^\W\d]{2,}|[0-9]{1,3}(?:\.[0-9]{1,3}){3})(?:[:/].*)?")
_APP_PREFIXES = {"com", "org", "net", "io"}
_APP_ENDINGS = {"app", "android", "mobile"}
_HOST_ENDINGS = {"com", "org", "net", "example", "test", "invalid", "localhost"}
_PRIVATE_ENDINGS = {"internal", "local", "localdomain", "lan", "corp", "intranet"}
_WRAPPING = "\"'`<>\u2018\u2019\u201c\u201d\u200b\ufeff"
_MAX_CHOICES = 256


def include(draft: Draft, source: Source, text: str) -> None:
    words = _words(text)
    # In prose a host may be the exception: "everything but pay.shop.example".
    if not words or not all(_HOST_LIKE.search(word) for word in words):
        draft.note(source, "left out: not a network target")
        return
    for word in words:
        if _is_app_id(word):
            draft.note(
                source, "left out: it looks like the id of an app. If it is a host, put https:// before it"
            )
            continue
        for entry in address_ranges(word):
            draft.include(source, entry)


def exclude(draft: Draft, source: Source, text: str) -> None:
    words = _words(text)
    hosts = [word for word in words if len(words) == 1 or _HOST_LIKE.search(word)]
    if len(hosts) < len(words):
        found = f"read as excluding {', '.join(hosts)}" if hosts else "names no host"
        draft.note(source, f"this exclusion {found}; check that no target falls under the rest of it")
    for word in hosts:
        # People write a URL and mean the site, over either scheme.
        for entry in address_ranges(re.sub(r"^[^/.]*://", "", word)):
            if re.fullmatch(r"[0-9A-Fa-f:.]+/[0-9]{1,3}(?::[0-9]+)?", entry):
                draft.exclude(source, entry)
            else:
                place = re.split(r"[/?]", entry)[0]
                draft.exclude(source, re.sub(r"^\.", "*.", place), entry[len(place) :])


def names_a_host(text: str) -> bool:
    return any(_HOST_LIKE.search(word) for word in _words(text))


def plain_hosts(text: str) -> list[str]:
    """The hosts in a sentence, without its abbreviations, versions and mail addresses."""
    return [bare for word in _words(text) if _PLAIN_HOST.fullmatch(bare := word.rstrip(".:!"))]


def prose(text: str, *, up_to_a_host: bool = False) -> str:
    """The text without its hosts, whose names say nothing, as with `excluded.example`."""
    words = [None if _HOST_LIKE.search(word) else word for word in text.split()]
    return " ".join(filter(None, takewhile(bool, words) if up_to_a_host else words))


def _is_app_id(word: str) -> bool:
    """An app's id is a domain backwards, as `nl.shop.android` is. `nl.shop.com` is a host."""
    labels = word.lower().split(".")
    if (
        len(labels) < 3
        or not re.fullmatch(r"[\w.-]+", word)
        or labels[-1] in _HOST_ENDINGS | _PRIVATE_ENDINGS
    ):
        return False
    first, last = labels[0], labels[-1]
    is_country = len(first) == 2 and is_top_level(first)
    return first in _APP_PREFIXES or (is_country and (last in _APP_ENDINGS or not is_top_level(last)))


def address_ranges(word: str) -> list[str]:
    """`192.0.2.92-94` as CIDR ranges. Anything else comes back as it is."""
    if not (match := _ADDRESS_RANGE.fullmatch(word)):
        return [word]
    try:
        ends = IPv4Address(match[1] + match[2]), IPv4Address((match[3] or match[1]) + match[4])
        return [str(network).removesuffix("/32") for network in summarize_address_range(*ends)]
    except ValueError:
        return [word]


def _words(text: str) -> list[str]:
    words = []
    for run in _DASH_IN_A_RANGE.sub(r"\1-", text).split():
        for spelled in _choices(run):
            # A comma or a semicolon can also be part of a path.
            words += re.split(r"[,;](?=\w+://|[\w*-]+\.\w)" if "/" in spelled else r"[,;]", spelled)
    return [bare for word in words if (bare := _unwrapped(word))]


def _unwrapped(word: str) -> str:
    word = word.rstrip(",;").strip(_WRAPPING)
    return word if "|" in word else re.sub(r"^\(|\)\.?$", "", word)


def _choices(word: str) -> list[str]:
    """Spells out `m.example.(fr|de)` and `{a,b}.example`."""
    spelled = [word]
    while len(word) <= 2048 and _CHOICE.search(spelled[0]):
        longer = []
        for text in spelled:
            if match := _CHOICE.search(text):
                options = match[1].split("|") if match[1] else match[2].split(",")
                longer += [text[: match.start()] + option + text[match.end() :] for option in options]
            else:
                longer.append(text)
        if len(longer) > _MAX_CHOICES:
            return [word]
        spelled = longer
    return spelled
