"""How a repro script ends: 1 and its signature while the defect shows, and 0 only if it is seen not to."""

import json
import sys
from collections.abc import Callable
from typing import NoReturn

from toolkit.exchange import Response


class Defect(Exception):
    """What was seen."""


class Inconclusive(Exception):
    """Why the check could not tell."""


def prove(signature: str, check: Callable[[], object]) -> NoReturn:
    try:
        check()
    except Defect as defect:
        # Quoted, so that nothing from the target can pass for a signature's line.
        print(*(json.dumps(str(seen), ensure_ascii=False) for seen in defect.args), signature, sep="\n")
        sys.exit(1)
    except Inconclusive as why:
        sys.exit(f"Could not tell: {why}.")
    sys.exit(0)


def served(response: Response, usual: str | None = None, below: int = 600) -> Response:
    """Raises unless the target dealt with the request, with a status `below`. It always does `usual`."""
    if not response.status:
        raise Inconclusive(f"the target was not reached ({response.detail})")
    if response.obstacle and response.obstacle != usual:
        raise Inconclusive(f"the target {response.obstacle}")
    if response.status >= below:
        raise Inconclusive(f"{response.request.method} was answered {response.status}")
    return response
