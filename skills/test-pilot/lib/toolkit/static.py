"""Flaws that a file shows without being run. A flaw's script runs the check that found it again."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from toolkit import output
from toolkit.finding import Finding

MAX_OF_A_KIND = 15
_SCRIPT = """import sys

from {check.__module__} import {check.__name__}
{reading}
if shown := [flaw.actual for flaw in {check.__name__}(subject) if flaw.where == {where!r}]:
    print(ascii(shown), {signature!r}, sep="\\n")
    sys.exit(1)
"""


class Flaw(NamedTuple):
    title: str
    severity: str
    where: str
    expected: str
    actual: str


def report(check: Callable[[Any], Iterable[Flaw]], subject: object, reading: str, **fixed: str) -> None:
    """`reading` is code that sets `subject` in a script. `fixed` replaces fields of each finding."""
    flaws = list(check(subject))
    for flaw in flaws[:MAX_OF_A_KIND]:
        fields: dict[str, Any] = flaw._asdict()
        fields |= {"signature": output.line(f"{check.__name__}: {flaw.where}")} | fixed
        script = _SCRIPT.format(check=check, reading=reading, where=flaw.where, signature=fields["signature"])
        Finding(**fields, script=script).report()
    output.not_tested((flaw.title, "Too many of its kind to prove each.") for flaw in flaws[MAX_OF_A_KIND:])
