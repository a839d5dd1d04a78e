"""Markdown's pieces, in which any string stays text. No I/O."""

import re
from collections.abc import Iterable

from prelude.text import printable

# What starts markup anywhere in a line, and what starts a block at the head of one.
_INLINE = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=/-]|(?<=\s)#(?=#*$)")
# A forge turns these into notices to people and links to issues, escaped or not. Only code is left alone.
_WORD = re.compile(r"([A-Za-z0-9_@#!./+-]*[A-Za-z0-9_]|[A-Za-z0-9_@#!./+-]+)")
_MENTION = re.compile(r"@\w|[#!]\d|\bGH-\d", re.I | re.A)
_NUMBERED = re.compile(r"^(\d+)([.)])")


def text(words: str) -> str:
    line, pieces, done = _line(words), [], 0
    for word in _WORD.finditer(line):
        if _MENTION.search(word[0]):
            pieces += [_escaped(line[done : word.start()]), f"`{word[0]}`"]
            done = word.end()
    return _NUMBERED.sub(r"\1\\\2", "".join([*pieces, _escaped(line[done:])]))


def code(words: str) -> str:
    ticks = _ticks(words, 1)
    return f"{ticks} {_line(words)} {ticks}" if "`" in words else f"`{_line(words)}`"


def fence(content: str, language: str = "") -> str:
    ticks, body = _ticks(content, 3), printable(content.replace("\r\n", "\n")).strip("\n")
    return f"{ticks}{language}\n{body}\n{ticks}" if body else ""


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    first = [text(head) for head in heads]
    lines = [first, ["---"] * len(first), *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escaped(words: str) -> str:
    return _INLINE.sub(lambda match: "\\" + match[0], words)


def _line(words: str) -> str:
    return printable(" ".join(words.split()))


def _ticks(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])
