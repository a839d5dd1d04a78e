"""Sets aside the symptoms that a request asked for, or that its operation is there to show. No I/O."""

import re

from toolkit.exchange import Ending, Response

from rest.cases import Case
from rest.operations import words
from rest.oracles import Symptom, symptom_of
from rest.safety import asks_to_wait

_SLOW_BY_DESIGN = re.compile(r"poll(ing)?|waits?|watch|blocks|subscribe|delay(ed)?|sleep")


def judge(case: Case, response: Response) -> Symptom | None:
    if response.ending in (Ending.SILENT, Ending.STALLED) and _may_be_slow(case):
        return None
    # Asked for an interim status, a server has no final one to send.
    if not response.status and any(_asks_for(case, status) for status in (100, 101, 102, 103)):
        return None
    only_fails = {status[:1] for status in case.operation.responses} == {"5"}
    return symptom_of(response, response.status >= 500 and (only_fails or _asks_for(case, response.status)))


def _asks_for(case: Case, status: int) -> bool:
    path, values = case.operation.path, dict(case.leaves())
    names = words(" ".join([path, *(str(slot[-1]) for slot in values)]))
    is_named = any(str(status) in str(value) for value in (path, *values.values()))
    return is_named and not {"status", "code", "codes", "error"}.isdisjoint(names)


def _may_be_slow(case: Case) -> bool:
    if any(map(_SLOW_BY_DESIGN.fullmatch, words(f"{case.operation.path} {case.operation.description}"))):
        return True
    return any(asks_to_wait(slot) or slot[-1] in ("watch", "follow", "feed") for slot, _ in case.leaves())
