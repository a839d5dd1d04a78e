"""A report's coverage in words: how far the run got, and what would take it further. No I/O."""

from collections import Counter
from collections.abc import Callable, Sequence

from prelude.project.coverage import Row, Unit, UnitState
from prelude.text import one_line

STATES: dict[UnitState, str] = {
    "exercised": "exercised",
    "turned_away": "turned away",
    "out_of_scope": "left out by the scope",
    "not_reached": "not reached",
}

Say = Callable[..., str]


def sentences(rows: Sequence[Row], say: Say) -> list[str]:
    """Such as "21 of 23 operations exercised, as ALICE and BOB (2 turned away).\""""
    lines = []
    for row in rows:
        line = say("{} of {} {} exercised", f"{row.exercised:,}", f"{row.known:,}", say(row.unit))
        if row.users:
            line = say("{}, as {}", line, say(" and ").join(row.users))
        rest = [
            f"{number:,} {say(words)}"
            for state, words in STATES.items()
            if state != "exercised" and (number := getattr(row, state))
        ]
        lines.append(say("{} ({}).", line, ", ".join(rest)) if rest else say("{}.", line))
    return lines


def advice(units: Sequence[Unit], remedy: str, say: Say) -> list[str]:
    """A line for each way in which units were missed, with the commonest cause."""
    lines = []
    for state in ("turned_away", "out_of_scope", "not_reached"):
        if missed := [each for each in units if each.state == state]:
            why = Counter(each.why for each in missed).most_common(1)[0][0]
            example = next(each for each in missed if each.why == why)
            cause = one_line(why or say("Nothing reached it. A longer --max-time may."), 400).rstrip(".")
            line = say(
                "{}, such as {}: {}.", say(STATES[state]).capitalize(), one_line(example.name, 100), cause
            )
            lines.append(f"{line} {remedy}".strip() if state == "turned_away" else line)
    return lines


def label(unit: Unit, say: Say) -> str:
    """What became of one unit."""
    state = say(STATES[unit.state])
    if unit.users:
        state = say("{}, as {}", state, say(" and ").join(unit.users))
    return f"{state}. {unit.why}" if unit.why else state
