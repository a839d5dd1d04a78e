"""Makes a failing case as close to the ordinary one as it can be, in a bounded number of tries."""

from collections.abc import Callable, Iterator
from typing import Any

from rest.cases import ABSENT, TAG, Case, Slot

_MAX_TRIES = 40


def shrink(case: Case, base: Case, fails: Callable[[Case], bool], values: bool) -> Case:
    """Undo the changes that do not matter; then, if `values`, simplify those that do."""
    tries = 0

    def attempt(candidate: Case) -> bool:
        nonlocal tries
        tries += 1
        return tries <= _MAX_TRIES and fails(candidate)

    def undo(slots: list[Slot]) -> None:
        nonlocal case
        candidate = case
        for slot in slots:
            candidate = candidate.put(slot, base.get(slot))
        if candidate.changes(base) and attempt(candidate):
            case = candidate
        elif len(slots) > 1:
            # The later half goes first, so that of two culprits the earlier one stays.
            undo(slots[len(slots) // 2 :])
            undo(slots[: len(slots) // 2])

    undo(case.changes(base))
    while values and tries < _MAX_TRIES:
        options = (case.put(slot, value) for slot in case.changes(base) for value in _simpler(case.get(slot)))
        simpler = next((option for option in options if option.changes(base) and attempt(option)), None)
        if simpler is None:
            break
        case = simpler
    return case


def _simpler(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
        for key, child in value.items():
            yield from (value | {key: simple} for simple in _simpler(child))
    elif isinstance(value, list) and len(value) == 1:
        yield []
        yield from ([simple] for simple in _simpler(value[0]))
    elif isinstance(value, list | str) and len(value) > 1 and TAG not in value:
        yield value[: len(value) // 2]
        yield value[len(value) // 2 :]
    elif value is not ABSENT and type(value) in (int, float):
        yield from (simple for simple in (0, -1, 2**31, 2**63) if abs(simple) < abs(value))
