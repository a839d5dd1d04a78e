"""Which checks were made of each operation, and which were planned and not reached."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from toolkit import output

from logic.model import Check

# By the file that has the oracle.
_TOPICS = {"lifecycle": "changes of state", "lists": "pages, counts and order", "oracles": "crashes"}
_BLIND_SPOTS = {
    "lists": ("boundaries", "pages, counts or order"),
    "values": ("encoding", "values that must read back as written"),
    "lifecycle": ("state", "what follows an update or a deletion"),
    "races": ("concurrency", "repeated or simultaneous requests"),
    "access": ("authorisation", "callers who should be refused"),
}


def report(made: list[Check], unreached: Iterable[Check], unfinished: str) -> None:
    spots = (_BLIND_SPOTS[check.topic] for check in made if check.topic in _BLIND_SPOTS)
    output.looked_at(**{spot: f"{output.tool} checked {what}." for spot, what in spots})
    for where, topics in _by_operation(made):
        output.tested(f"The logic of {where}: {topics}")
    left = _by_operation(unreached)
    output.not_tested(
        (f"More of the logic of {where}", f"{unfinished} before {what}") for where, what in left
    )


def _by_operation(checks: Iterable[Check]) -> Iterable[tuple[str, str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for check in checks:
        counts[check.where][_TOPICS.get(check.topic, check.topic)] += 1
    for where, topics in counts.items():
        yield where, "; ".join(f"{n} check{'s' * (n > 1)} of {topic}" for topic, n in topics.items())
