"""The real proxy and the host's watch on it, with requests made in this process in place of a sandbox's."""

import pytest

from prelude.egress import Dialer, Egress, Gate, RateLimiter, Vault
from prelude.egress.probe import probe
from prelude.project import reach
from prelude.project.coverage import Declared
from prelude.role import Role
from prelude.scope import Scope, parse_url
from prelude.signin.saved import State
from prelude.signin.sign_ins import SignIns
from prelude.signin.store import Store
from prelude.traffic import Patience, Watch, http_units
from tests.traffic.shop import SECRETS


class Job:
    def __init__(self, settings, url, credentials=(), secrets=SECRETS, saved=None, **entry):
        target = {"host": url, "allowed": ["functional", "destructive"], **entry}
        self.scope = Scope.model_validate(
            {"targets": [target], "credentials": credentials, "limits": {"max_rps": 1000}}
        )
        self.url, self.vault = url, Vault(self.scope, secrets)
        self.sign_ins = SignIns(
            self.scope, self.vault, secrets, Store(settings.home), lambda role: Gate(self.egress, role)
        )
        if saved:
            self.sign_ins.add_saved(State.model_validate_json(saved))
        self.egress = Egress(
            self.scope,
            dialer=Dialer(self.scope, settings, {}),
            vault=self.vault,
            limiter=RateLimiter(),
            approve_production=None,
            observe=self._observe,
            sessions=self.sign_ins,
        )
        self.patience = Patience(answer=10, recovery=0)
        self.restart()

    def restart(self):
        """As a later run begins, knowing nothing."""

        def gate(role):
            return Gate(self.egress, role, hold_writes=True, keep=True)

        address = parse_url(self.url)
        self.watch = Watch(address, self.scope, self.vault.environment, self.sign_ins, gate, self.patience)

    def _observe(self, exchange):
        if exchange.role not in (Role.HEALTH, Role.POSITIVE_CONTROL):
            self.watch.observe(exchange, by_pilot=exchange.role is Role.PILOT)

    async def send(self, line, user=None, headers=(), body=b"", gate=None):
        method, _, path = line.rpartition(" ")
        headers = [(name.encode(), value.encode()) for name, value in dict(headers).items()]
        if user:
            headers.append((b"Authorization", self.vault.environment[f"PRELUDE_SECRET_{user}"].encode()))
        gate = gate or Gate(self.egress, Role.PILOT, keep=True)
        url = parse_url(self.url + path)
        return await probe(gate, method or "GET", url, headers, body, self.patience.answer)

    async def script(self, *requests):
        """The gate of a rerun that has sent these."""
        gate = Gate(self.egress, Role.RERUN, keep=True)
        for request in requests:
            await self.send(*request, gate=gate)
        return gate

    def units(self, *operations, **more):
        declared = [
            Declared(
                unit="operations", name=each, method=each.split()[0], url=self.url + each.split()[1], **more
            )
            for each in operations
        ]
        return {
            each.name: each
            for each in http_units(self.watch.routes, declared, self.scope, parse_url(self.url))
        }

    def shortfall(self, *operations, min_coverage=None):
        names = [each.name for each in self.scope.credentials]
        effort = reach.Effort(names, self.watch.routes.requests, min_coverage)
        return reach.shortfall(list(self.units(*operations).values()), effort)


@pytest.fixture
def job(settings):
    return lambda url, *more, **named: Job(settings, url, *more, **named)
