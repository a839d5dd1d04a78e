"""Finds the keys and tokens that services issue, by the rules of the Kingfisher secret scanner.

Only its offline scan is used, never its validation, which would send a key to its issuer. A scanner of
source code would rather miss a key than raise a false alarm, so it passes over one that is cut short
or has little entropy. To catch those too, the prefix of each of its rules counts by itself.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prelude.project.redaction.words import Span, looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Its time can grow faster than a text's length, so it gets a long text in overlapping pieces.
PIECE, OVERLAP = 4096, 1024

# Its rules expect a key to end at a space or a quote. With a NUL, it would take the text for UTF-16.
_ENDINGS = bytes.maketrans(b"<,()[]{}&\0", b" " * 10)
# These rules would take a placeholder for a secret, or a whole address for its password.
_READ_HERE = re.compile("curl-auth|credential-uri|mongodb-connection|private-key")
_TOKEN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9][A-Za-z0-9_.+/-]{13,}={0,2}")
_PART = re.compile(r"[A-Za-z0-9]+")
_RULE_START = re.compile(r"(?:\(\?[a-z]+\)|\\b|\((?:\?P<\w+>)?(?!\?))*")
_RULE_LITERAL = re.compile(
    r"(?:\(\?:(?P<words>[\w|\[\]-]+)\)|\[(?P<letters>\w{1,8})\]|(?P<letter>[\w-]|\\[.-]))(?![?*+{])"
)
_RULE_RUN = re.compile(r"(?:\(\?i\)|\(\?i?:)?(?:\[(?:[aA0]|\\w-|\\w=)|\\w|\\d)")
# Ordinary names begin with the first. The scanner has no rule that begins with the second.
_TOO_COMMON, _MISSING = {"ext_", "API-", "ion_", "v1.0-"}, {"hf_", "sk-", "whsec_", "xoxp-", "ya29."}
_PEM_EDGE = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_PEM_BODY = re.compile(r"(?:\s*(?:[\w-]{1,20}: [^\n]{1,80}\n|[A-Za-z0-9+/=]{16,}))+|[^-]{1,4096}(?=-----END)")
_PEM_BODY_BACKWARDS = re.compile(r"\s*[A-Za-z0-9+/=]+(?:\s+[A-Za-z0-9+/=]{16,})*")
# The scanner finds these only beside their issuer's name or another key, or not at all.
_FORMS = {
    "eyJ": re.compile(r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+){0,3}(?<!\.)"),
    "Q~": re.compile(r"[\w~.-]{3}\dQ~[\w~.-]{31,34}"),
    "@": re.compile(r"(?<=://)[A-Za-z0-9]{20,256}(?=@)"),
    "LTAI": re.compile(r"\bLTAI[A-Za-z0-9]{12,20}\b"),
    "AKID": re.compile(r"\bAKID[A-Za-z0-9]{32}\b"),
    ":AA": re.compile(r"\d{8,10}:AA[\w-]{30,40}"),
    "key-": re.compile(r"(?<![\w-])key-[0-9a-f]{32}\b"),
    "-us": re.compile(r"\b[0-9a-f]{32}-us\d\d?\b"),
    "/webhooks/": re.compile(r"(?<=/webhooks/)\d{17,20}/[\w-]{50,100}"),
    ".G": re.compile(r"(?<![\w-])[MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,40}"),
    # A password's hash.
    "$": re.compile(r"(?:\$(?:2[aby]|[156y]|apr1|argon2id?)|\bpbkdf2_sha\d+)\$[\w./+=,$]{20,200}"),
}


def find(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    for needed, form in _FORMS.items():
        if needed in text:
            yield from (match.span() for match in form.finditer(text))
    if not _TOKEN.search(text):
        return
    yield from _by_prefix(text)
    # One byte for each character, so that its offsets are the text's.
    data = text.encode("ascii", "replace").translate(_ENDINGS)
    for start in range(0, max(len(data) - OVERLAP, 1), PIECE - OVERLAP):
        for found in _scanner().scan(data[start : start + PIECE]):
            # What is not visible is an id that only helps it to judge a key.
            if found.visible and not _READ_HERE.search(found.rule_id):
                yield start + found.location["start_offset"], start + found.location["end_offset"]


def _by_prefix(text: str) -> Iterator[Span]:
    prefixed = _prefixed()
    for token in _TOKEN.finditer(text):
        for match in prefixed.finditer(token[0]):
            parts = _PART.findall(match["rest"])
            generated = any(len(part) >= 16 or (len(part) >= 8 and looks_random(part)) for part in parts)
            # A prefix of four letters or fewer may start an ordinary name, as in `apk_release_v2`.
            telling = match.start("rest") - match.start() > 4 or match[0].startswith("gh")
            if generated or (telling and looks_random(match["rest"])):
                yield token.start() + match.start(), token.start() + match.end()


def _private_keys(text: str) -> Iterator[Span]:
    """Either end may have been cut off."""
    after, begun = 0, False
    for edge in _PEM_EDGE.finditer(text):
        if edge[1] == "BEGIN":
            if body := _PEM_BODY.match(text, edge.end()):
                yield body.span()
        elif begun:
            yield after, edge.start()
        elif body := _PEM_BODY_BACKWARDS.match(text[after : edge.start()][::-1]):
            yield edge.start() - body.end(), edge.start()
        after, begun = edge.end(), edge[1] == "BEGIN" and bool(body)


@functools.cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()


@functools.cache
def _prefixed() -> re.Pattern[str]:
    rules = _scanner().rules
    patterns = (rules.detail(rule["id"])["pattern"] for rule in rules.metadata() if rule["visible"])
    prefixes = ({prefix for pattern in patterns for prefix in _prefixes(pattern)} - _TOO_COMMON) | _MISSING
    listed = "|".join(map(re.escape, sorted(prefixes, key=lambda prefix: (-len(prefix), prefix))))
    rest = r"[\w+-]{10,}+(?:[./][\w+-]{16,}+)*+={0,2}"
    return re.compile(rf"(?<![A-Za-z0-9])(?:{listed})(?P<rest>{rest})")


def _prefixes(pattern: str) -> Iterator[str]:
    """The fixed starts of what a rule matches, such as `sk_live_`, where no word or hash starts so."""
    at = start.end() if (start := _RULE_START.match(pattern)) else 0
    choices: list[list[str]] = []
    while literal := _RULE_LITERAL.match(pattern, at):
        if literal["words"]:
            choices.append([word for word in literal["words"].split("|") if "[" not in word])
        else:
            choices.append(list(literal["letters"] or literal["letter"][-1]))
        at = literal.end()
    if _RULE_RUN.match(pattern, at):
        prefixes = map("".join, itertools.product(*choices))
        yield from (each for each in prefixes if len(each) > 3 and re.search("[A-Z_.-]", each[1:]))
