"""Reads text through its URL, HTML and backslash escapes, and knows where each part came from. No I/O."""

import bisect
import html
import re
import urllib.parse
from array import array

from prelude.project.redaction.words import Span

# The last two are a terminal's colours, raw and as JSON writes them.
_ESCAPE = re.compile(
    r"(?i:%[0-7][0-9a-f]|%e[0-9a-f](?:%[89ab][0-9a-f]){2})"
    r"|&(?:quot|apos|amp|lt|gt|nbsp|#\d{2,3}|#[xX][0-9A-Fa-f]{2});"
    r"""|\\(?:u001b|x1b)\[[\d;]{0,20}m|\x1b\[[\d;]{0,20}m|\\(?:u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|[nrt"'/\\])"""
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


class Unescaped:
    def __init__(self, text: str) -> None:
        self._places, self._lost = array("q", [0]), array("q", [0])
        self.text = _ESCAPE.sub(self._replace, text)

    def source(self, span: Span) -> Span:
        """Where a part of `text` stands in the text that was given."""
        start, end = (at + self._lost[bisect.bisect_right(self._places, at) - 1] for at in span)
        return start, end

    def _replace(self, match: re.Match[str]) -> str:
        meaning = _meaning(match[0])
        self._lost.append(self._lost[-1] + len(match[0]) - len(meaning))
        self._places.append(match.end() - self._lost[-1])
        return meaning


def _meaning(escape: str) -> str:
    if escape.endswith("m"):
        return ""
    if escape[0] == "&":
        return html.unescape(escape).replace("\xa0", " ")
    if escape[0] == "%":
        return urllib.parse.unquote(escape)
    if escape[1] in "ux":
        return chr(int(escape[2:], 16))
    return _CONTROLS.get(escape[1], escape[1])
