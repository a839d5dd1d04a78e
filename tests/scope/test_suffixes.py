"""Wildcards over names that anybody can have."""

import pytest

from prelude.errors import UsageError
from prelude.job.orders import Order
from prelude.project.folder import Project
from prelude.project.runs import RunFolder
from prelude.project.scopes import ScopeFile
from tests.command import Prelude
from tests.jobs import job_for
from tests.scope.asking import code, scope_of

SHARED = [
    *("*.herokuapp.com", "*.github.io", "*.amazonaws.com", "*.s3.amazonaws.com", "*.compute.amazonaws.com"),
    *("*.eu-west-1.compute.amazonaws.com", "https://*.Vercel.app.:8443/a", "*.co.uk", "*.com", "*.corp"),
    *("*.公司.cn", "*.xn--55qx5d.cn", "*.any.ck"),
]
# As the first release stored a run, under a scope that it accepted.
STORED = """{"version": 1, "id": "20260301-120000-abcdef", "status": "incomplete", "pilot": "sweep",
"target": "https://shop.herokuapp.com", "started": "2026-03-01T12:00:00Z", "reasons": ["Stopped."],
"scope": {"path": "/project/scope.json", "scope": {"targets": [{"host": "*.herokuapp.com"},
{"host": "a.example/u/{id}/x"}, {"host": "a.example/v/:id"}, {"host": "a.example/v/*"}]}}}"""


@pytest.mark.parametrize("host", SHARED)
def test_an_inclusion_with_a_public_suffix_at_or_beneath_it_is_refused(host):
    for field, keys in {
        "targets.0.host": {"targets": [{"host": host}]},
        "egress_allowlist.0": {"egress_allowlist": [host]},
        "credentials.0.host": {"credentials": [{"name": "A", "host": host, "header": "X-Key"}]},
    }.items():
        with pytest.raises(UsageError, match=f"{field}: .* covers other people's sites"):
            scope_of(**keys)
    assert scope_of(exclude=[host]).exclude


@pytest.mark.parametrize(
    "host",
    [
        *("shop.herokuapp.com", "*.shop.herokuapp.com", "*.shop.co.uk", "*.shop.example", "github.io"),
        *("*.www.ck", "*.localhost", "*.test", "*.internal", "*.home.arpa", "*.shop.corp"),
    ],
)
def test_a_name_with_one_owner_is_accepted(host):
    assert code(scope_of(host), f"https://{host.replace('*', 'a')}") == "allowed"


async def test_a_stored_run_whose_scope_is_now_refused_opens_and_sends_nothing(tmp_path, settings):
    prelude, run = Prelude(tmp_path / "home", tmp_path / "project"), "20260301-120000-abcdef"
    (folder := prelude.root / ".prelude/runs" / run).mkdir(parents=True)
    (folder / "state.json").write_text(STORED)
    (prelude.root / ".prelude/scope.json").write_text('{"targets": [{"host": "*.herokuapp.com"}]}')
    assert run in prelude.run("runs").stdout
    assert prelude.json("report", run)["scope"]["content"]["targets"][0] == {"host": "*.herokuapp.com"}

    order = Order(settings=settings, project=Project(prelude.root), scope=None)
    stored = RunFolder(order.project, run).load_state().scope
    with pytest.raises(UsageError, match="covers other people's sites"):
        job_for(order, stored)
    assert job_for(order, ScopeFile(scope=scope_of("shop.herokuapp.com"))).connected
