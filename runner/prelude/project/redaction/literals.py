"""In a script, tells a secret that was written out from a variable, a template or a stand-in. No I/O."""

import re

from prelude.project.redaction.words import Span, is_made_up, looks_random

# How far back a variable's definition is looked for.
REACH = 2000

_TEMPLATE = re.compile(r"\{[\w.()\[\]'\"]*\}|\$[A-Z_{(]{2}|%s")
_STAND_IN = re.compile("wrong|invalid|incorrect|fake|dummy|bogus|garbage|prelude", re.I)
_NAMES_ITSELF = re.compile(r"pass|secret|token|key|session|auth|cookie|thing|ever|[/:=]", re.I)
_EXPRESSION = re.compile(r"[A-Za-z_]\w*(?:[(\[]|[.+][A-Za-z_]\w*(?:[.(\[]|$))")


def is_literal(code: str, span: Span) -> bool:
    start, end = span
    value = code[start:end]
    if len(value) < 5 or _TEMPLATE.search(value) or _STAND_IN.search(value):
        return False
    if code[start - 1 : start] in ("'", '"') and code[end : end + 1] == code[start - 1]:
        plain = len(value) >= 8 and not _NAMES_ITSELF.search(value)
        return plain or value.isdigit() or looks_random(value.rpartition(" ")[2])
    if not is_made_up(value.rpartition(" ")[2]) or _EXPRESSION.match(value):
        return False
    before = code[max(start - REACH, 0) : start]
    return not (value.isidentifier() and any(value + sign in before for sign in (" =", "=", ",", ")", ":")))
