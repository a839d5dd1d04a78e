"""Which checks were made of each operation, and which were planned and not reached."""

from collections import Counter
from collections.abc import Iterable

from toolkit import output

from logic.model import Check

# By the file that has the oracle.
_TOPICS = {"lifecycle": "changes of state", "lists": "pages, counts and order", "oracles": "crashes"}

_BLIND_SPOTS = {
    "lists": ("boundaries", "pages, counts or order"),
    "values": ("encoding", "values that must read back as written"),
    "lifecycle": ("state", "what follows an update, a deletion or a cancellation"),
    "races": ("concurrency", "repeated or simultaneous requests"),
    "access": ("authorisation", "callers who should be refused"),
}


def report(tool: str, made: list[Check], unreached: Iterable[Check], unfinished: str) -> None:
    counts = Counter(map(_module, made))
    output.looked_at(
        **{
            spot: f"{tool} made {_checks(counts[module])} of {what}."
            for module, (spot, what) in _BLIND_SPOTS.items()
            if counts[module]
        }
    )
    for where, topics in _by_operation(made).items():
        output.tested(f"The logic of {where}: {topics}")
    output.not_tested(
        (f"More of the logic of {where}", f"{unfinished} before {topics}")
        for where, topics in _by_operation(unreached).items()
    )


def _by_operation(checks: Iterable[Check]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = {}
    for check in checks:
        module = _module(check)
        counts.setdefault(check.where, Counter())[_TOPICS.get(module, module)] += 1
    return {
        where: "; ".join(f"{_checks(n)} of {topic}" for topic, n in topics.items())
        for where, topics in counts.items()
    }


def _module(check: Check) -> str:
    return check.oracle.__module__.rpartition(".")[2]


def _checks(count: int) -> str:
    return f"{count} check{'s' * (count > 1)}"
