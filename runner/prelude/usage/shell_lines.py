"""Finds where a pilot's shell command calls a program. It reads the text, and expands nothing. No I/O."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

VARIABLE = ("$PRELUDE_TARGET", "${PRELUDE_TARGET}")

_OPERATORS = "();|&\n`"
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? ?['\"]?(\w+)")
_REDIRECTION = re.compile(r"(?<= )\d?[<>]&[\d-]|&(?=>)")
_ASSIGNMENT = re.compile(r"\w+=.*|\d+(\.\d+)?[smh]?", re.S)
# What may stand before the command that is run.
_LEADS = {"!", "{", "if", "then", "else", "elif", "while", "until", "do"}
_LEADS |= {"env", "eval", "exec", "time", "timeout", "nice", "xargs"}


class Call(NamedTuple):
    args: list[str]
    is_last: bool
    """Whether an exit code of 0 is its own."""


def calls(command: str, program: Sequence[str]) -> Iterator[Call]:
    """`program` is the target's command line, in words."""
    text = _REDIRECTION.sub("", _without_documents(command))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:
        return
    parts = [(key, list(group)) for key, group in itertools.groupby(words, _is_operator)]
    last_break = max((at for at, (key, group) in enumerate(parts) if key and group != ["&&"]), default=-1)
    for at, (_, group) in enumerate(parts):
        group = list(itertools.dropwhile(lambda word: word in _LEADS or _ASSIGNMENT.fullmatch(word), group))
        named = [posixpath.basename(each) for each in group[: len(program)]]
        if group[:1] and group[0] in VARIABLE:
            yield Call(group[1:], at > last_break)
        elif named == [posixpath.basename(each) for each in program]:
            yield Call(group[len(program) :], at > last_break)


def _is_operator(word: str) -> bool:
    return bool(word) and not word.strip(_OPERATORS)


def _without_documents(command: str) -> str:
    """A here-document is written somewhere, and a comment nowhere. Neither is run."""
    kept, end = [], None
    for line in command.replace("\\\n", " ").splitlines():
        if end:
            end = None if line.strip() == end else end
        elif not line.lstrip().startswith("#"):
            kept.append(line)
            end = found[1] if (found := _HERE_DOCUMENT.search(line)) else None
    return "\n".join(kept).strip()
