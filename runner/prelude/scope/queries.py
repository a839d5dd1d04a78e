"""The query of an exclusion. It covers every query in which a server might find its parameters."""

import re
import unicodedata
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote_plus

from prelude.scope.placeholders import to_stars


@dataclass(frozen=True, slots=True)
class QueryRule:
    parameters: frozenset[tuple[str, str]]
    """Globs for a name and its value. All must be there, in any order and among any others."""

    def may_hold(self, query: str) -> bool:
        # Some servers split at a semicolon too.
        parts = {*query.split("&"), *re.split("[&;]", query)} - {""}
        sent = [reading for part in parts for reading in _readings(part)]
        return all(
            any(fnmatchcase(name, names) and fnmatchcase(value, values) for name, value in sent)
            for names, values in self.parameters
        )


def parse_query_rule(text: str) -> QueryRule:
    parameters = set()
    for part in filter(None, text.split("&")):
        name, _, value = part.partition("=")
        value = to_stars(f"/{value}").removeprefix("/")
        parameters.add((_name(name).replace("[", "[[]"), _fold(value).replace("[", "[[]") or "*"))
    if not parameters or not all(name for name, _ in parameters):
        raise ValueError("after the ?, name a parameter, as in ?action=delete or ?logout")
    return QueryRule(frozenset(parameters))


def _readings(part: str) -> list[tuple[str, str]]:
    name, _, value = part.partition("=")
    name, value = _name(name), _fold(value)
    # Frameworks read `do[]` and `do[x]` as members of `do`.
    return [(name, value), (name.partition("[")[0], value)]


def _name(text: str) -> str:
    """PHP reads a dot or a space in it as an underscore."""
    return re.sub(r"[. ]", "_", _fold(text))


def _fold(text: str) -> str:
    """Decoded twice, as behind some gateways, and without case, surrounding spaces or what follows a NUL."""
    decoded = unquote_plus(unquote_plus(text))
    return unicodedata.normalize("NFKC", decoded).casefold().partition("\0")[0].strip()
