"""Text for a spec's `pattern`."""

import importlib
import re
from typing import Any

import jsonschema_rs

_parser = importlib.import_module("re._parser")
_LIMIT = 300


def matches(pattern: str, text: str) -> bool:
    # Unlike `re`, this engine gives up on a pattern that backtracks without end.
    try:
        return jsonschema_rs.is_valid({"pattern": pattern}, text)
    except ValueError:
        return False


def shortest_match(pattern: str) -> str | None:
    try:
        text = _spell(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError, StopIteration):
        return None
    return text if matches(pattern, text) else None


def _spell(nodes: Any) -> str:
    text = ""
    for code, argument in nodes:
        match str(code):
            case "LITERAL":
                text += chr(argument)
            case "ANY" | "NOT_LITERAL":
                text += "a"
            case "IN":
                text += _member(argument)
            case "BRANCH":
                text += _spell(argument[1][0])
            case "SUBPATTERN":
                text += _spell(argument[3])
            case "MAX_REPEAT" | "MIN_REPEAT":
                text += _spell(argument[2]) * min(argument[0], _LIMIT)
    return text[:_LIMIT]


def _member(members: Any) -> str:
    code, argument = members[0]
    match str(code):
        case "LITERAL":
            return chr(argument)
        case "RANGE":
            return chr(min(argument[0] + 1, argument[1]))
        case "CATEGORY":
            return {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " "}.get(str(argument), "a")
    return "a"
