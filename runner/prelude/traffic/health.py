"""Notices when a target or a credential stops answering as it did, and gives it a moment to come back."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from prelude.egress import Exchange
from prelude.scope import Url
from prelude.traffic.answers import Answer
from prelude.traffic.asking import Asker
from prelude.traffic.checks import Check, Checks
from prelude.traffic.users import Users, describe

CHECKS_A_ROUND = 3
# So many requests that were once accepted, and now are not, are worth a look.
SUSPICIOUS = 5
# A pilot that goes on with a dead session for so many requests is not going to sign in again.
IN_VAIN = 20
FIRST_PAUSE_SECONDS = 0.5
MAX_RETRY_AFTER_SECONDS = 65


@dataclass(frozen=True)
class Fault:
    user: str
    """The credential that stopped working, or "" for the target as a whole."""
    evidence: str
    since: float
    retry_after: float = 0
    throttled: bool = False

    def __str__(self) -> str:
        when = f"at {datetime.fromtimestamp(self.since, UTC):%H:%M:%S} UTC"
        if self.user:
            fix = "Give Prelude one that lasts for the whole run."
            return f"{describe(self.user)} stopped working {when}: {self.evidence}. {fix}"
        fix = "Lower limits.max_rps in the scope, or lift its limit." if self.throttled else "See its log."
        return f"The target stopped answering as it had {when}: {self.evidence}. {fix}"


class Health:
    def __init__(self, address: Url, checks: Checks, users: Users, asker: Asker, patience: float) -> None:
        """`patience` is how many seconds a target has to come back."""
        self.suspicious = asyncio.Event()
        self._address, self._checks, self._users = address, checks, users
        self._asker, self._patience = asker, patience
        self._suspects: dict[str, dict[Url, Check]] = {}
        self._in_vain: Counter[str] = Counter()
        self._since: dict[str, float] = {}
        """By user, when a request that had been accepted was first turned away."""
        self._last: dict[str, tuple[Exchange, Answer]] = {}
        self._let_in: set[str] = set()
        self._recoveries = 0
        self._turn = asyncio.Lock()

    def observe(self, exchange: Exchange, answer: Answer, user: str) -> None:
        """One of the pilot's requests."""
        self._last[user] = exchange, answer
        if answer.result == "accepted" and not answer.incidental:
            self._let_in.add(user)
        if check := self._checks.find(exchange, answer, user):
            suspects = self._suspects.setdefault(user, {})
            if answer.obstacle:
                suspects[check.url] = check
                self._since.setdefault(user, exchange.started)
                self._in_vain[user] += 1
                if self._in_vain[user] % SUSPICIOUS == 0:
                    self.suspicious.set()
            elif answer.result == "accepted" and check.url in suspects:
                self._recoveries += 1
                self._acquit(user)
        self._checks.add(exchange, answer, user)

    def forget(self) -> None:
        """After the target has been replaced by a fresh copy."""
        self._checks.clear()
        for user in list(self._last):
            self._acquit(user)
        self._last.clear()

    async def check(self) -> Fault | None:
        """None only when the last requests that it sent were all answered as they once were."""
        async with self._turn:
            self.suspicious.clear()
            began, recoveries, pause = time.monotonic(), self._recoveries, FIRST_PAUSE_SECONDS
            first = fault = await self._round()
            while first and fault:
                patience = max(self._patience, min(first.retry_after + 1, MAX_RETRY_AFTER_SECONDS))
                left = began + patience - time.monotonic()
                # One slow answer may use up all the patience, so there is always a second round.
                if left <= 0 and fault is not first:
                    return fault
                await asyncio.sleep(max(min(max(pause, fault.retry_after), left), 0))
                # A busy pilot takes all that a throttle allows, and shows that the target is there.
                if not fault.user and self._recoveries > recoveries:
                    return None
                fault, pause = await self._round(), pause * 2
            return None

    async def _round(self) -> Fault | None:
        # Where a user gets in, what nobody gets is no measure of the target.
        for user in [each for each in self._checks.users if each] or [""]:
            if fault := await self._examine(user):
                return fault
        for user in self._let_in - set(self._checks.users):
            if fault := await self._examine_writer(user):
                return fault
        return None

    async def _examine(self, user: str) -> Fault | None:
        """One request that fails while most pass says something of that request alone, and is dropped."""
        signed_in_again = False
        while checks := self._due(user):
            began = time.time()
            answers = await asyncio.gather(*map(self._asker.ask, checks))
            asked = list(zip(checks, answers, strict=True))
            failed = [(check, answer) for check, answer in asked if not check.passes(answer)]
            if not failed and (wall := await self._asker.wall(asked)):
                return Fault("", wall, self._since.setdefault(user, began))
            if not failed:
                self._acquit(user)
                return None
            since = self._since.setdefault(user, began)
            if user and any(answer.result == "login" for _, answer in failed):
                known = await self._asker.recognises([*checks, *self._checks.best(user)])
                if not known.proven and known.refusal:
                    if signed_in_again or not await self._sign_in_again(user):
                        return Fault(user, f"{known.refusal}, and had been accepted before", since)
                    signed_in_again = True
                    continue
            elif telling := _shows_failure(checks, failed):
                check, answer = telling
                evidence = f"{check.label} {answer.said}" + (
                    f" with {answer.media_type}" * (answer.result == "accepted")
                )
                return Fault("", evidence, since, answer.retry_after, answer.result == "throttling")
            self._checks.drop(check for check, _ in failed)
            self._suspects.pop(user, None)
        return None

    async def _examine_writer(self, user: str) -> Fault | None:
        """A user who has only written has nothing that could be asked for again."""
        exchange, answer = self._last.get(user, (None, None))
        if not (exchange and answer and answer.obstacle) or (answer.obstacle == "login" and not user):
            return None
        again = await self._asker.ask(Check.of(exchange, user).at(self._address))
        if (again.result, again.status) != (answer.result, answer.status) or answer.status == 403:
            return None
        whose, evidence = user if answer.obstacle == "login" else "", f"the last request {answer.said}"
        return Fault(whose, evidence, exchange.started, again.retry_after, answer.result == "throttling")

    async def _sign_in_again(self, user: str) -> bool:
        """A session may end by a logout or by its age. That is no fault while the user can sign in."""
        sign_in = self._users.sign_ins.get(user)
        if not sign_in or user in self._users.refusals or self._in_vain[user] >= IN_VAIN:
            return False
        return (await self._asker.ask(Check.of(sign_in, user))).result == "accepted"

    def _due(self, user: str) -> list[Check]:
        """One that the pilot has seen fail, since a public page takes a dead token, and the best others."""
        best, suspects = self._checks.best(user), self._suspects.get(user, {})
        first = [each for each in best if each.url in suspects][:1]
        return [*first, *(each for each in best if each not in first)][:CHECKS_A_ROUND]

    def _acquit(self, user: str) -> None:
        self._suspects.pop(user, None)
        self._since.pop(user, None)
        del self._in_vain[user]


def _shows_failure(checks: list[Check], failed: list[tuple[Check, Answer]]) -> tuple[Check, Answer] | None:
    """Half of them were turned away, or those that name no object have all changed their answer."""
    away = [each for each in failed if each[1].obstacle]
    if 2 * len(away) >= len(checks):
        return away[0]
    changed = [each for each in failed if each[0].is_lasting and each[1].result != "refused"]
    # Nothing that a test does makes an API answer with a page.
    enough = len(changed) > 1 or any(answer.page and not check.page for check, answer in changed)
    return changed[0] if enough and len(failed) == len(checks) else None
