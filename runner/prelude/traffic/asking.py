"""Sends checks to the target, and tells from the answers whether it knows a credential."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from prelude.egress import Gate
from prelude.egress.probe import probe
from prelude.traffic.answers import Answer, read_answer
from prelude.traffic.checks import Check
from prelude.traffic.users import Users

MAX_CANDIDATES = 8
NO_SUCH_PAGE = "/prelude-no-such-page"
# So that whoever reads the target's log can tell these from the tests.
MARK = (b"Prelude-Check", b"1")


@dataclass(frozen=True)
class Recognition:
    proven: bool = False
    refusal: str | None = None
    """The first request that was turned away for want of a login, with its answer."""


class Asker:
    def __init__(self, gate: Callable[[], Gate], users: Users, seconds: float) -> None:
        """`gate` makes one that keeps its exchanges and holds back writes. An answer may take `seconds`."""
        self._gate, self._users, self._seconds = gate, users, seconds

    async def ask(self, check: Check) -> Answer:
        headers = [*self._users.renewed(check.headers), MARK]
        exchange = await probe(self._gate(), check.method, check.url, headers, check.body, self._seconds)
        answer = read_answer(exchange) or Answer("outage", None, "gave no answer")
        self._users.observe(exchange, answer)
        return answer

    async def wall(self, answers: Sequence[tuple[Check, Answer]]) -> str | None:
        """Pages that differed are now the same, as is one that never was. Its words do not matter."""
        before, now = {check.page for check, _ in answers} - {""}, {answer.page for _, answer in answers}
        if len(before) < 2 or len(now) > 1 or "" in now:
            return None
        first = answers[0][0]
        made_up = first.at(replace(first.url, target=first.url.path.rstrip("/") + NO_SUCH_PAGE))
        if (await self.ask(made_up)).page not in now:
            return None
        return f"{first.label} and every other path now give one and the same page"

    async def recognises(self, candidates: Iterable[Check]) -> Recognition:
        """A credential works where the target treats it better than a made-up one.

        A public page accepts a dead token too. A mended access check answers 403 where a stranger gets
        401, which counts unless the user has also lost what it had before.
        """
        refusal, forbidden, lost = None, False, False
        distinct: dict[object, Check] = {}
        for each in candidates:
            distinct.setdefault((each.url, each.body, tuple(each.headers)), each)
        for check in list(distinct.values())[:MAX_CANDIDATES]:
            own = await self.ask(check)
            if own.result == "login":
                refusal, lost = refusal or f"{check.label} {own.said}", lost or check.media_type is not None
            if own.result in ("accepted", "missing") or own.status == 403:
                headers = self._users.as_stranger(check.user, check.headers)
                stranger = await self.ask(replace(check, headers=headers))
                if stranger.result == "login" and own.result != "login":
                    return Recognition(proven=True)
                forbidden |= stranger.result == "login" and stranger.status != own.status
        return Recognition(forbidden and not lost, refusal)
