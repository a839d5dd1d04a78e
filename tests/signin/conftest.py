"""A real job with no sandboxes. Requests are made in this process, in a sandbox's place."""

import contextlib
import json
import time

import pytest

from prelude.egress.probe import probe
from prelude.job.job import Job
from prelude.job.orders import Order
from prelude.job.spec import Resources
from prelude.project.folder import Project
from prelude.project.scopes import read_scope
from prelude.role import Role
from prelude.scope import parse_url
from prelude.settings import Settings
from tests.signin.sites import PASSWORD

ANN = "prelude-ANN-placeholder"


class Tester:
    __test__ = False

    def __init__(self, job):
        self.job, self.received = job, b""

    async def send(self, line, headers=(), body=b"", user=ANN, role=Role.RERUN):
        """What a sandbox would get. All of it is added to `received`."""
        method, _, url = line.rpartition(" ")
        named = ({"Authorization": user} if user else {}) | dict(headers)
        fields = [(name.encode(), value.encode()) for name, value in named.items()]
        exchange = await probe(self.job.gate(role), method or "GET", parse_url(url), fields, body, 30)
        self.received += repr(exchange.response_headers).encode() + exchange.response_body
        return exchange

    async def code(self, *arguments, **named):
        exchange = await self.send(*arguments, **named)
        return exchange.denied.code if exchange.denied else exchange.status


@pytest.fixture
def tester(tmp_path):
    """Makes one from targets' URLs and a credential, which is named ANN."""

    def make(*urls, environ=(), more=(), **credential):
        targets = [{"host": url, "allowed": ["functional"]} if isinstance(url, str) else url for url in urls]
        credentials = [*([{"name": "ANN", **credential}] if credential else []), *more]
        scope = {"targets": targets, "credentials": credentials, "limits": {"max_rps": 1000}}
        (path := tmp_path / "scope.json").write_text(json.dumps(scope))
        settings = Settings.load(tmp_path / "home", {"PRELUDE_SECRET_ANN": PASSWORD, **dict(environ)})
        order = Order(settings=settings, project=Project(root=tmp_path), scope=None)
        return Tester(jobs.enter_context(Job(order, Resources(), read_scope(path)).without_sandboxes()))

    with contextlib.ExitStack() as jobs:
        yield make


@pytest.fixture
def wait(monkeypatch):
    """Moves the wall clock on, for the host and the targets alike."""
    real, skipped = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(skipped))
    return skipped.append
