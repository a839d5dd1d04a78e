"""Finds the declared units that a request belongs to. A literal part wins over a variable one. No I/O."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from prelude.project.coverage import Declared
from prelude.scope import BadUrl, Url, parse_url
from prelude.traffic.routes import Key

MAX_PARTS = 40
MAX_VARIANTS = 50

_VARIABLE = re.compile(r"\{[^{}/]*\}")


@dataclass
class _Node:
    literal: dict[str, "_Node"] = field(default_factory=dict)
    variable: dict[tuple[str, str], "_Node"] = field(default_factory=dict)
    """By what stands before and after the variable, as in `{id}.json`."""
    units: list[Declared] = field(default_factory=list)


class Templates:
    def __init__(self, declared: Iterable[Declared]) -> None:
        self._roots: dict[tuple[str, str, str], _Node] = {}
        for each in declared:
            if not (url := place(each)):
                continue
            method = "GET" if each.method.upper() == "HEAD" else each.method.upper()
            node = self._roots.setdefault((method, url.origin, each.field or ""), _Node())
            for part in _parts(url.path):
                before, *rest = _VARIABLE.split(part)
                if not rest:
                    node = node.literal.setdefault(part, _Node())
                else:
                    ends = (before, rest[-1]) if len(node.variable) < MAX_VARIANTS else ("", "")
                    node = node.variable.setdefault(ends, _Node())
            node.units.append(each)

    def match(self, key: Key) -> list[Declared]:
        roots = (self._roots.get((key.method, key.origin, name)) for name in {key.field, ""})
        return [each for root in roots if root for each in _find(root, _parts(key.path))]


def place(declared: Declared) -> Url | None:
    try:
        return parse_url((declared.url or "").replace(" ", "%20"))
    except BadUrl:
        return None


def example(url: Url) -> Url:
    """One URL of the template's."""
    return Url(url.scheme, url.host, url.port, _VARIABLE.sub("1", url.target))


def _parts(path: str) -> list[str]:
    return [unquote(part) for part in path.strip("/").split("/", MAX_PARTS)]


def _find(node: _Node, parts: Sequence[str]) -> list[Declared]:
    if not parts:
        return node.units
    part = parts[0]
    variables = sorted(node.variable.items(), key=lambda item: -len("".join(item[0])))
    children = [
        *([node.literal[part]] if part in node.literal else []),
        *(
            child
            for (start, end), child in variables
            if part and part.startswith(start) and part.endswith(end)
        ),
    ]
    return next(filter(None, (_find(child, parts[1:]) for child in children)), [])
