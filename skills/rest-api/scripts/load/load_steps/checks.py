"""What the tool and its scripts check. A rerun is not marked as load, so they keep to the ordinary rate."""

import re
import statistics
import time

from toolkit.exchange import Request
from toolkit.proof import Defect, Inconclusive, served
from toolkit.wire import Wire

_PATIENCE = 15


def own_time(wire: Wire, read: Request, usual: str | None) -> float:
    """The median milliseconds of a read, less what the network and a busy machine add to any request."""
    nothing = Request("GET", "/prelude-no-such-page")
    return 1000 * statistics.median(
        served(wire.send(read, _PATIENCE), usual, below=400).seconds - wire.send(nothing).seconds
        for _ in range(9)
    )


def stays_quick(wire: Wire, read: Request, usual: str | None, limit: float) -> None:
    if (own := own_time(wire, read, usual)) > limit:
        raise Defect(f"It takes {own:.0f} ms of its own.")


def bears_a_crowd(wire: Wire, read: Request, usual: str | None, crowd: int, status: int, words: str) -> None:
    for _ in range(5):
        served(wire.send(read, _PATIENCE), usual, below=400)
    for _ in range(5):
        answers = wire.at_once(read, crowd, _PATIENCE)
        for answer in answers:
            if answer.status == status and re.search(words, answer.text):
                raise Defect(f"{status} {answer.text[:300]}")
        time.sleep(1.1)  # so that the rate limit lets the next through together
    if not any(answer.accepted for answer in answers):
        raise Inconclusive("no request of the crowd was accepted")
