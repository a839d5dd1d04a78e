"""How a sweep shares its time among its tools. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from prelude.pilots.shipped_tool import ShippedTool

# Of the time that falls to a tool, this much is its own. The rest is for rerunning what it finds.
OWN_SHARE, DEVICE_SHARE, MAX_RERUN_SECONDS = 0.55, 0.4, 120
# A tool joins the plan only if each one before it can have this much.
FAIR_SECONDS = 30
# With less, a main tool could not even start.
LEAST_MAIN_SECONDS = 8


@dataclass(frozen=True)
class Turn:
    tool: ShippedTool
    weight: int
    least_seconds: int
    """With less than this, reruns included, it would only get started."""
    own_share: float = OWN_SHARE
    finding_seconds: float = 3
    """About how long one of its findings takes to verify, until that has been measured."""
    main: bool = False
    """Whether a run without it has not tested the target."""
    browses: bool = False
    """It is a main tool for a target that answers with a page."""


def has_room(planned: Sequence[Turn], turn: Turn, seconds: float) -> bool:
    needed = sum(max(each.least_seconds, FAIR_SECONDS) for each in planned) + turn.least_seconds
    return not planned or needed <= seconds


def allot(turn: Turn, later: Sequence[Turn], left: float, backlog: float = 0) -> float | None:
    """The seconds for a tool and its reruns, or None when too few are left.

    `backlog` is what the findings that wait for a verdict will take. They get up to half of what is left.
    """
    free = left - min(backlog, left / 2)
    kept = min(sum(each.least_seconds for each in later if each.main), free * 0.6)
    share = free * turn.weight / sum(each.weight for each in (turn, *later))
    seconds = min(max(share, turn.least_seconds), free - kept)
    if turn.main:
        return seconds if seconds >= min(turn.least_seconds, LEAST_MAIN_SECONDS) else None
    return seconds if seconds >= turn.least_seconds else None


def own_seconds(turn: Turn, seconds: float, *, device: bool) -> float:
    if device:
        # Each rerun waits for its turn on the device, and for a reset.
        return max(seconds * DEVICE_SHARE, 1)
    return max(seconds * turn.own_share, seconds - MAX_RERUN_SECONDS, 1)
