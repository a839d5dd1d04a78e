"""Reports a failure or a slowdown, if the check that its script will run shows it."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from toolkit.client import Client
from toolkit.errors import OutOfTime
from toolkit.exchange import Request
from toolkit.finding import Finding
from toolkit.output import line
from toolkit.proof import Defect, Inconclusive

from load_steps.checks import bears_a_crowd, stays_quick
from load_steps.wrk import WINDOW, Failures, Step

_STARVED = "(?i)database|pool"  # as in step.lua
_SCRIPT = """
from load_steps.checks import {check}
from toolkit.exchange import Request
from toolkit.proof import prove
from toolkit.wire import Wire

wire, read = Wire({credentials!r}), Request("GET", {path!r})
prove({signature!r}, lambda: {check}(wire, read, **{arguments!r}))
"""


@dataclass(frozen=True)
class Read:
    client: Client
    where: str
    request: Request
    usual: str | None  # a page may have a place to sign in

    def fails_under_load(self, step: Step, failures: Failures) -> bool:
        """Any other error may be the target shedding load on purpose."""
        if failures.crashed:
            status, words, signature = 500, "", "answers 500 when requests come at once"
            seen = f"{failures.crashed} answers were 500"
        elif failures.starved:
            status, words, signature = 503, _STARVED, "runs out of connections when requests come at once"
            seen = f"{failures.starved} answers were a 503 that blames a database or a pool"
        else:
            return False
        time.sleep(WINDOW)  # wrk leaves requests at the target, beside which a single one would fail too
        crowd = max(2, min(step.connections * 2, 32, int(self.client.settings.scope.max_rps)))
        return self._report(
            bears_a_crowd,
            {"usual": self.usual, "crowd": crowd, "status": status, "words": words},
            signature,
            severity="high" if failures.crashed else "medium",
            expected="The same answer as for a single request, or a 429 or 503 that sheds load on purpose.",
            actual=f"With {step.connections} connections at {step.rps:g} requests/s, {seen}.",
            basis="The server says that it failed, under a load that the scope allows. One request succeeds.",
        )

    def is_slower(self, earlier: float, now: float, limit: float) -> bool:
        return self._report(
            stays_quick,
            {"usual": self.usual, "limit": limit},
            "is slower than in the earlier run",
            severity="low",
            expected=f"At most {limit:g} ms more than a request for nothing.",
            actual=f"One request takes {now:.0f} ms more than one for nothing; earlier, {earlier:.0f} ms.",
            basis="The project's earlier run, in notes/sweep/load.json. Remove its entry to accept this.",
        )

    def _report(self, check: Callable[..., None], arguments: Any, signature: str, **texts: Any) -> bool:
        # Without time for the check, it was still measured once, and the reruns will tell.
        with suppress(Defect, OutOfTime):
            with suppress(Inconclusive):
                check(self.client, self.request, **arguments)
            return False
        where = line(self.where, 150)
        given = {
            "credentials": self.client.credentials[:1],
            "path": self.request.path,
            "arguments": arguments,
        }
        script = _SCRIPT.format(check=check.__name__, signature=signature, **given)
        Finding(
            title=f"{where} {signature}", where=where, signature=signature, script=script, **texts
        ).report()
        return True
