"""Finds, at the end of a run, the credentials that the target never let in."""

from collections.abc import Iterable

from prelude.egress import Exchange
from prelude.scope import Credential, Scope, Url
from prelude.signin.sign_ins import SignIns
from prelude.traffic.answers import Answer
from prelude.traffic.asking import MAX_CANDIDATES, Asker
from prelude.traffic.checks import Check, Checks, only_reads
from prelude.traffic.users import Users, describe, user_named

SAMPLES, MAX_READS = 3, 40


class Credentials:
    def __init__(
        self, scope: Scope, address: Url, sign_ins: SignIns, users: Users, checks: Checks, asker: Asker
    ) -> None:
        self._scope, self._address, self._sign_ins = scope, address, sign_ins
        self._users, self._checks, self._asker = users, checks, asker
        self._senders: dict[str, Check] = {}
        self._refusals: dict[str, str] = {}
        self._wrote: set[str] = set()
        self._guarded: dict[Url, Check] = {}
        """A few reads that were turned away for want of a login."""

    def observe(self, exchange: Exchange, answer: Answer, user: str) -> None:
        """One of the pilot's requests."""
        if answer.result == "refused" or self._users.signing_in(exchange):
            return
        if user and (user not in self._senders or answer.result == "accepted"):
            self._senders[user] = Check.of(exchange, user)
        if answer.result == "accepted" and exchange.method not in ("GET", "HEAD") and not answer.field:
            self._wrote.add(user)
        # A server refuses its hidden files to everybody.
        if answer.result == "login" and exchange.url and "/." not in exchange.url.path:
            self._refusals.setdefault(user, f"{Check.of(exchange, user).label} {answer.said}")
            wanted = len(self._guarded) < SAMPLES and not answer.incidental
            if wanted and only_reads(self._scope, exchange, answer):
                self._guarded[exchange.url] = Check.of(exchange, user)

    async def never_worked(self, skip: Iterable[str] = ()) -> list[str]:
        """A reason for each."""
        return [
            f"{describe(user)} never worked: {evidence}"
            for each in dict.fromkeys([*self._scope.credentials, *self._sign_ins.users()])
            if (user := user_named(each.name)) not in skip and (evidence := await self._failure(each, user))
        ]

    async def _failure(self, credential: Credential, user: str) -> str | None:
        fix = credential.remedy
        if credential in self._sign_ins.users(self._address) and user not in self._users.sign_ins:
            standing = self._sign_ins.standing(credential)
            if standing.failure and not standing.has_worked:
                return f"its sign-in {standing.failure}. {fix}"
        ways = self._users.ways_to_send(self._address).get(user, [])
        if user not in self._senders and user in self._users.refusals and user not in self._users.sign_ins:
            return f"its sign-in {self._users.refusals[user]}. {fix}"
        if user in self._wrote:
            return None
        if user in self._senders:
            senders = [self._senders[user]] if user in self._refusals else []
        elif ways:
            senders = [Check(user, self._address, headers) for headers in ways]
        else:
            return self._unused(user)
        known = await self._asker.recognises(self._candidates(user, senders))
        # A site's API may take no session that its pages do, and most of its pages may be open to all.
        accepted = [each for each in self._checks.best(user) if each.media_type is not None]
        for start in range(0, min(len(accepted), MAX_READS), MAX_CANDIDATES) if senders else ():
            if (
                not known.proven
                and (await self._asker.recognises(accepted[start : start + MAX_CANDIDATES])).proven
            ):
                return None
        refusal = known.refusal or self._refusals.get(user)
        return f"{refusal}. {fix}" if refusal and not known.proven else None

    def _candidates(self, user: str, senders: list[Check]) -> list[Check]:
        others = [
            check
            for each in self._checks.users
            if each not in ("", user)
            for check in self._checks.best(each)[:1]
        ]
        places = [check.url for check in [*self._guarded.values(), *others] if check.method == "GET"]
        own = [each for each in self._checks.best(user) if each.media_type is not None] if senders else []
        return [*own[: SAMPLES + 1], *(sender.at(url) for url in places for sender in senders)]

    def _unused(self, user: str) -> str | None:
        """It matters only where it was meant for this target, and nobody else got in."""
        logins = {each.name for each in self._scope.credentials if each.login}
        if "" not in self._refusals or self._senders or user not in logins:
            return None
        how = (
            "the pilot did not use the session that its sign-in gave"
            if user in self._users.sign_ins
            else "no request was sent with it"
        )
        return f"{how}, and {self._refusals['']}."
