"""Compose's `${VAR}` and its env files. No I/O, and nothing here sees the process's own variables."""

import re
from collections import ChainMap
from collections.abc import Mapping

from prelude.errors import UsageError
from prelude.targets.compose.budget import Budget
from prelude.text import one_line

MAX_DEPTH = 20

_TOKEN = re.compile(r"\$\$|\$([A-Za-z_]\w*)|\$\{(?:([A-Za-z_]\w*)(\}|:?[-+?]))?|[{}]", re.ASCII)
_BLANK = re.compile(r"(?:\s|#.*)*+")
_NAME = re.compile(r"(?:export[ \t]+)?([\w.\[\]-]++)[ \t]*+(?:([=:])|$)", re.M)
_VALUE = re.compile(r"""[ \t]*+(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|(?!["'])([^\n]*))""", re.S)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "$": "$$"}


class Interpolator:
    def __init__(self, budget: Budget) -> None:
        self.asked: set[str] = set()
        """Every name that was looked up."""
        self.unset: dict[str, None] = {}
        """Those that had no value and no default, and so gave an empty text."""
        self._budget = budget

    def look_up(self, name: str, values: Mapping[str, str]) -> str | None:
        self.asked.add(name)
        self._budget.spend(1, len(value := values.get(name, "")))
        return value if name in values else None

    def expand(self, text: str, values: Mapping[str, str]) -> str:
        self._budget.spend(1, len(text))
        return self._expand(text, 0, values, 0)[0]

    def env_file(self, content: bytes, values: Mapping[str, str], *, raw: bool = False) -> dict[str, str]:
        """What the file sets. A `${VAR}` in it comes from `values`, else from an earlier line."""
        self._budget.spend(1, len(content))
        try:
            text = content.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeError as error:
            raise UsageError("It is not text in UTF-8.") from error
        found: dict[str, str] = {}
        known, at = ChainMap(dict(values), found), 0
        while (at := _end(_BLANK, text, at)) < len(text):
            self._budget.spend(1)
            if not (name := _NAME.match(text, at)):
                raise UsageError(f"Line {_line(text, at)} is not NAME=VALUE.")
            at = name.end()
            if not name[2]:
                if (inherited := self.look_up(name[1], values)) is not None:
                    found[name[1]] = inherited
            elif raw:
                found[name[1]] = text[at : (at := _end(re.compile(".*"), text, at))]
            elif value := _VALUE.match(text, at):
                found[name[1]], at = self._unquoted(value, known), value.end()
            else:
                raise UsageError(f"The quote in line {_line(text, at)} is never closed.")
        return found

    def _unquoted(self, match: re.Match[str], values: Mapping[str, str]) -> str:
        single, double, bare = match.groups()
        if single is not None:
            return single.replace("\\'", "'")
        if double is not None:
            return self.expand(re.sub(r"\\(.)", lambda each: _ESCAPES.get(each[1], each[0]), double), values)
        return self.expand(bare.partition(" #")[0].rstrip(), values)

    def _expand(self, text: str, at: int, values: Mapping[str, str] | None, depth: int) -> tuple[str, int]:
        """Up to the brace that ends this depth. Without `values` it only skips, as for an unused default."""
        if depth > MAX_DEPTH:
            raise UsageError(f"A ${{VAR}} is nested more than {MAX_DEPTH} deep.")
        pieces, braces = [], 0
        while token := _TOKEN.search(text, at):
            pieces.append(text[at : token.start()])
            at, name, operator = token.end(), token[1] or token[2], token[3] or "}"
            if token[0] == "${":
                raise UsageError(
                    "A ${ is not followed by a name and one of } :- - :+ + :? ?. Write $$ for a $."
                )
            if not name:
                braces += {"{": 1, "}": -1}.get(token[0], 0)
                if depth and braces < 0:
                    return "".join(pieces), at
                pieces.append(token[0][0])
                continue
            value = None if values is None else self.look_up(name, values)
            if operator == "}":
                if values is not None and value is None:
                    self.unset[name] = None
                pieces.append(value or "")
                continue
            is_set = bool(value) if operator[0] == ":" else value is not None
            is_used = values is not None and is_set == (operator[-1] == "+")
            other, at = self._expand(text, at, values if is_used else None, depth + 1)
            if is_used and operator[-1] == "?":
                why = f" ({one_line(other)})" if other else ""
                raise UsageError(f"It needs {name[:80]}{why}. Set it with --env, or in .env beside the file.")
            pieces.append(other if is_used else value or "")
        if depth:
            raise UsageError("A ${ is never closed. Write $$ for a $.")
        return "".join(pieces) + text[at:], len(text)


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := pattern.match(text, at)) else at


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1
