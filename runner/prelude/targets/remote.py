"""A server that someone else runs."""

from datetime import UTC, datetime

from prelude.channel import Duplex
from prelude.egress import Denied, Refusal
from prelude.errors import UsageError
from prelude.scope import Refused, Request, judge
from prelude.targets.http import HttpTarget
from prelude.targets.target import TargetLost


class Remote(HttpTarget):
    async def dial(self) -> Duplex:
        allowed = judge(self._job.scope, Request("GET", self.url), datetime.now(UTC))
        assert not isinstance(allowed, Refused)
        try:
            return (await self._job.egress.dialer.dial(self.url, allowed)).reader
        except Refusal as refusal:
            lead = "" if refusal.code == "policy" else "The scope refuses the target. "
            raise UsageError(lead + refusal.reason) from refusal
        except Denied as failure:
            fix = (
                ""
                if failure.code == "tls-failed"
                else " Check that it is running, and that the address is right."
            )
            raise TargetLost(failure.reason + fix) from failure
