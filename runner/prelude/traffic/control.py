"""The positive control: whether a script that exited 0 met a sound target, with credentials that work.

A mended access check rightly answers 403, and a mended crash 400. So the script's own answers decide
little. What decides is whether the target still accepts what it accepted while the defect was there.
"""

import contextlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from prelude.egress import Exchange
from prelude.project.records import HealthCheck
from prelude.scope import BadUrl, Scope, Url, parse_url
from prelude.traffic import paths
from prelude.traffic.answers import Answer, header
from prelude.traffic.asking import Asker
from prelude.traffic.checks import Check, Checks, only_reads
from prelude.traffic.units import is_asset
from prelude.traffic.users import Users, describe

CHECKS_A_USER = 3
MAX_STORED = 30


@dataclass(frozen=True)
class Sent:
    """One of a script's requests."""

    exchange: Exchange
    answer: Answer
    user: str

    @property
    def check(self) -> Check:
        return Check.of(self.exchange, self.user)

    def __str__(self) -> str:
        return f"{self.check.label} {self.answer.said}"


def to_store(sent: Sequence[Sent], checks: Checks, address: Url) -> list[HealthCheck]:
    """What to keep with a defect. Its own requests are left out, since mending it may change them."""
    own = {(each.user, paths.template(each.check.url.path)) for each in sent}
    stored = []
    for user in dict.fromkeys([*(each.user for each in sent), ""]):
        pages = Counter(each.page for each in checks.best(user))
        fit = [
            HealthCheck(
                user=user,
                url=each.url.path if each.url.origin == address.origin else str(each.url),
                media_type=each.media_type,
                own_page=bool(each.page) and pages[each.page] == 1,
            )
            for each in checks.best(user)
            # A query, or an id that is no plain number, may be a secret.
            if each.media_type is not None
            and each.method == "GET"
            and not (each.url.query or paths.holds_token(each.url.path))
            and (user, paths.template(each.url.path)) not in own
        ]
        stored += fit[:CHECKS_A_USER]
    return stored[:MAX_STORED]


class Control:
    def __init__(self, scope: Scope, address: Url, users: Users, asker: Asker, checks: Checks) -> None:
        """`checks` is what this run has seen accepted so far."""
        self._scope, self._address, self._users, self._asker, self._checks = (
            scope,
            address,
            users,
            asker,
            checks,
        )

    async def doubt(self, sent: Sequence[Sent], stored: Sequence[HealthCheck]) -> str | None:
        healthy = False
        for user in dict.fromkeys(each.user for each in sent if each.user):
            own = [each for each in sent if each.user == user]
            if all(
                self._users.signing_in(each.exchange) and each.answer.result != "accepted" for each in own
            ):
                return f"{describe(user)} could not sign in: {own[-1]}."
            own = [each for each in own if not self._users.signing_in(each.exchange)]
            if own:
                known = self._known(own[-1].check, stored)
                refusal = next((each for each in own if each.answer.result == "login"), None)
                if problem := await self._outage_among(known):
                    return problem
                recognition = await self._asker.recognises([*known, *self._nearby(own, stored)])
                if not recognition.proven and (refusal or recognition.refusal):
                    return f"{describe(user)} could not be shown to work: {refusal or recognition.refusal}."
                healthy |= recognition.proven
        return None if healthy else await self._unsound(sent, stored)

    async def _outage_among(self, known: Sequence[Check]) -> str | None:
        """The part of a target that checks a login may be up while the rest is not."""
        answers = [(check, await self._asker.ask(check)) for check in known]
        down = [
            f"{check.label} {answer.said}"
            for check, answer in answers
            if answer.result in ("outage", "throttling")
        ]
        problem = down[0] if 2 * len(down) > len(known) else await self._asker.wall(answers)
        return problem and f"The target is not answering as it did: {problem}."

    async def _unsound(self, sent: Sequence[Sent], stored: Sequence[HealthCheck]) -> str | None:
        nobody = Check("", self._address, [])
        senders = {each.user: each.check for each in sent if each.user} | {"": nobody}
        known = [check for sender in senders.values() for check in self._known(sender, stored)]
        answers = [(check, await self._asker.ask(check)) for check in known]
        if wall := await self._asker.wall(answers):
            return f"The target is not answering as it did: {wall}."
        good = sum(check.passes(answer) for check, answer in answers)
        bad = [
            f"{check.label} {answer.said}"
            for check, answer in answers
            if not check.passes(answer) and answer.result != "missing"
        ]
        if good > len(bad):
            return None
        if good == len(bad):
            if any(each.answer.result in ("accepted", "rejected") and _tells(each) for each in sent):
                return None
            for url in self._above(sent):
                answer = await self._asker.ask(nobody.at(url))
                if answer.result == "accepted" and not answer.incidental:
                    return None
        if await self._lets_a_user_in(sent):
            return None
        evidence = bad[0] if bad else str(sent[-1]) if sent else "it accepted nothing"
        return f"The target could not be shown to be sound: {evidence}."

    async def _lets_a_user_in(self, sent: Sequence[Sent]) -> bool:
        """What was open to anybody may have been mended by putting all of it behind a login."""
        for each in [each for each in sent if each.answer.result == "login" and not each.user][:1]:
            urls = (
                [each.check.url] if only_reads(self._scope, each.exchange, each.answer) else self._above(sent)
            )
            for url in urls:
                for user, ways in self._users.ways_to_send(url).items():
                    for headers in ways:
                        if (await self._asker.ask(Check(user, url, headers))).result == "accepted":
                            return True
        return False

    def _known(self, sender: Check, stored: Sequence[HealthCheck]) -> list[Check]:
        """What the target has accepted from this user, to be sent as the script sent its own requests."""
        fresh = [
            replace(sender.at(each.url), media_type=each.media_type, page=each.page)
            if each.method == "GET"
            else each
            for each in self._checks.best(sender.user)[:CHECKS_A_USER]
            if each.media_type is not None
        ]
        earlier = self._restored(sender, (each for each in stored if each.user == sender.user))
        distinct = {(each.url, each.body): each for each in [*earlier, *fresh]}
        return list(distinct.values())[:CHECKS_A_USER]

    def _nearby(self, own: Sequence[Sent], stored: Sequence[HealthCheck]) -> list[Check]:
        """Where else a user may be known: what its script read, the lists above that, and others' checks."""
        sender = own[-1].check
        reads = [
            each.check for each in own if _tells(each) and only_reads(self._scope, each.exchange, each.answer)
        ]
        others = [each.url for each in self._restored(sender, stored)]
        return [*reads[:1], *reads[-1:], *map(sender.at, [*self._above(own), *others])]

    def _above(self, sent: Sequence[Sent]) -> list[Url]:
        """The list that holds what the script last asked for, and the target's own address."""
        lists = [
            replace(url, target=holder + "/" * url.path.endswith("/"))
            for url in (each.check.url for each in sent[-1:])
            if (holder := paths.holder(url.path))
        ]
        return [*lists, self._address]

    def _restored(self, sender: Check, stored: Iterable[HealthCheck]) -> list[Check]:
        checks = []
        for each in list(stored)[:MAX_STORED]:
            with contextlib.suppress(BadUrl):
                url = parse_url(self._address.origin + each.url if each.url.startswith("/") else each.url)
                # It may have come with a clone, and a request that the scope refuses would fail the run.
                if url.target.isascii() and url.scheme != "tcp" and self._scope.entry_for(url):
                    at = sender.at(url)
                    accept = [(b"Accept", b"text/html")] * (each.media_type == "text/html")
                    page = each.url * each.own_page
                    checks.append(
                        replace(at, headers=at.headers + accept, media_type=each.media_type, page=page)
                    )
        return checks


def disturbed(sent: Sequence[Sent]) -> str | None:
    """A request that was throttled or went unanswered, and never got through, was not tested."""
    results: dict[tuple[str, Url | None, str], list[Sent]] = {}
    for each in sent:
        results.setdefault((each.exchange.method, each.exchange.url, each.user), []).append(each)
    for tries in results.values():
        last = tries[-1]
        # A browser leaves requests open when it closes, and a mended limit lets the first few through.
        left_open = last.answer.status is None and "Mozilla" in header(
            last.exchange.request_headers, b"user-agent"
        )
        limited = last.answer.result == "throttling" and any(not each.answer.obstacle for each in tries)
        asset = is_asset(last.check.url.path, last.answer)
        if last.answer.result in ("outage", "throttling") and not (left_open or limited or asset):
            return f"The target did not take the script's request: {last}."
    return None


def _tells(sent: Sent) -> bool:
    return not (sent.answer.incidental or is_asset(sent.check.url.path, sent.answer))
