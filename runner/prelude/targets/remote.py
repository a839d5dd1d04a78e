"""A server that someone else runs."""

from datetime import UTC, datetime
from typing import Self

from prelude.channel import Duplex
from prelude.egress import Denied, Refusal
from prelude.errors import UsageError
from prelude.job.inputs import Inputs
from prelude.job.job import Job
from prelude.project.records import Options
from prelude.scope import BadUrl, Refused, Request, judge, parse_url
from prelude.target_forms import Named
from prelude.targets.http import HttpTarget
from prelude.targets.target import TargetFacts, TargetLost


class Remote(HttpTarget):
    @classmethod
    def named(cls, named: Named, options: Options) -> Self:
        try:
            url = parse_url(named.text)
        except BadUrl as error:
            raise UsageError(f"The target is not a URL that Prelude can test: {error}.") from error
        address = str(url).removesuffix("/") if url.target == "/" else str(url)
        return cls(TargetFacts("http", address, address), options.max_time)

    async def start(self, job: Job, inputs: Inputs) -> None:
        await super().start(job, inputs)
        (await self.dial()).close()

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
