"""Each cap, beside the same thing passing without it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prelude.errors import UsageError
from prelude.gateway import check_model
from prelude.policy import Policy
from prelude.scope import Allowed, Request, judge, parse_url
from prelude.settings import Settings
from tests.scope.asking import EVERYTHING, NOON, scope_of

WIDE = scope_of(
    {"host": "*.shop.example", "allowed": EVERYTHING, "graphql": "/graphql"},
    {"host": "tcp://db.shop.example:5432", "allowed": ["destructive"]},
    "localhost:8000",
    limits={"max_rps": 100, "load": {"max_rps": 1000}},
)


def ruling(caps, line, **details):
    method, _, url = line.rpartition(" ")
    policy, request = Policy.model_validate(caps), Request(method or "GET", parse_url(url), **details)
    return policy.rule_on(request, judge(policy.cap(WIDE), request, NOON))


def settings_with(home, config=None, **environ):
    (home / "config.json").write_text(json.dumps(config or {}))
    return Settings.load(home, environ)


@pytest.mark.parametrize(
    ("caps", "passes", "stops"),
    [
        ({"hosts": ["*.qa.shop.example"]}, "https://a.qa.shop.example", "https://www.shop.example"),
        ({"hosts": ["localhost"]}, "http://localhost:8000", "https://www.shop.example"),
        ({"hosts": ["https://a.shop.example"]}, "https://a.shop.example", "http://a.shop.example"),
        ({"hosts": ["a.shop.example:443"]}, "https://a.shop.example", "http://a.shop.example"),
        ({"exclude": ["pay.shop.example"]}, "https://a.shop.example", "https://PAY.shop.example."),
        ({"hosts": ["*.shop.example"]}, "https://db.shop.example", "CONNECT tcp://db.shop.example:5432"),
        ({"max_rps": 5}, "https://db.shop.example", "CONNECT tcp://db.shop.example:5432"),
        ({"allowed": ["functional"]}, "POST https://a.shop.example", "DELETE https://a.shop.example"),
        ({"allowed": []}, "https://a.shop.example", "POST https://a.shop.example"),
    ],
)
def test_the_policy_caps_hosts_and_test_types(caps, passes, stops):
    assert isinstance(ruling(caps, passes), Allowed) and isinstance(ruling({}, stops), Allowed)
    assert "This machine's policy" in ruling(caps, stops).reason


def test_an_empty_list_of_hosts_allows_none_and_a_raw_connection_is_allowed_by_name():
    assert ruling({"hosts": []}, "http://localhost:8000").code == "policy"
    raw = {"hosts": ["tcp://db.shop.example:5432"], "max_rps": 5}
    assert isinstance(ruling(raw, "CONNECT tcp://db.shop.example:5432"), Allowed)


def test_the_policy_caps_the_rate_of_load_too_and_raises_none():
    def rates(caps):
        return [ruling(caps, "https://a.shop.example", load_for=load).max_rps for load in (None, 0)]

    assert [rates({}), rates({"max_rps": 7}), rates({"max_rps": 500})] == [[100, 1000], [7, 7], [100, 500]]
    assert (
        ruling({"allowed": ["functional"]}, "https://a.shop.example", load_for=0).code == "load-not-allowed"
    )


def test_calling_a_url_a_graphql_endpoint_does_not_open_it_to_post():
    url, query = "https://a.shop.example/graphql", {"content_type": "application/graphql", "body": b"{a}"}
    assert ruling({"allowed": []}, f"POST {url}", **query).code == "policy"
    assert isinstance(ruling({"allowed": [], "read_by_post": [url]}, f"POST {url}", **query), Allowed)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "hosts": st.lists(st.sampled_from(["*.example", "a.shop.example", "localhost", "b.example"])),
            "allowed": st.lists(st.sampled_from(EVERYTHING)),
            "max_rps": st.integers(1, 2000),
            "read_by_post": st.just(["http://localhost:8000/"]),
        },
    ),
    st.sampled_from(["GET", "POST", "DELETE"]),
    st.sampled_from(["https://a.shop.example", "http://localhost:8000", "http://b.example"]),
    st.sampled_from([None, 0]),
)
def test_a_policy_never_allows_what_the_scope_does_not(caps, method, url, load):
    if isinstance(capped := ruling(caps, f"{method} {url}", load_for=load), Allowed):
        assert capped.max_rps <= ruling({}, f"{method} {url}", load_for=load).max_rps


def test_the_policy_caps_model_servers_and_the_proxy_that_leads_to_them(install, tmp_path):
    def check(base, **environ):
        settings = settings_with(tmp_path, ANTHROPIC_API_KEY="none", ANTHROPIC_BASE_URL=base, **environ)
        check_model(settings, "local", 1000)

    others = ["", "https://llm.example", "https://llm.example/team/../x", "http://llm.example/team"]
    for base in others:
        check(base, https_proxy="http://localhost:1")
    install(model_servers=["https://llm.example/team/"], proxies=["http://proxy.example:3128"])
    check("https://LLM.example:443/team/v1", https_proxy="http://proxy.example:3128")
    for base in others:
        with pytest.raises(UsageError, match="does not allow the model server"):
            check(base)
    with pytest.raises(UsageError, match="does not list the proxy"):
        check("https://llm.example/team", https_proxy="http://localhost:1")


def test_the_policy_caps_the_knowledge_bases_remote_and_asks_for_review(install, tmp_path):
    own = {"remote": "git@git.example:qa/kb", "review": False, "mainBranch": "other", "branch": "main"}
    elsewhere = {"kb": {"remote": "https://ann:made-up@git.example/ann/kb.git"}}
    assert settings_with(tmp_path, elsewhere).config.kb.remote
    assert not settings_with(tmp_path, {"kb": own}).config.kb.review
    install(kb={"remotes": ["git@git.example:qa/kb.git"], "review": True})
    kb = settings_with(tmp_path, {"kb": own}).config.kb
    assert (kb.remote, kb.review, kb.main_branch, kb.branch) == (own["remote"], True, "main", None)
    with pytest.raises(UsageError, match=r"does not allow the `kb\.remote`") as caught:
        settings_with(tmp_path, elsewhere)
    assert "made-up" not in str(caught.value)


def test_the_policy_sets_the_least_isolation(install, tmp_path):
    weak = {"sandbox": {"runtime": "runc"}}
    assert settings_with(tmp_path, weak).config.sandbox.runtime == "runc"
    Policy().require_isolation("container", ["seccomp filter"])
    install(isolation="gvisor")
    settings = settings_with(tmp_path, weak)
    assert settings.config.sandbox.runtime == "runsc"
    settings.policy.require_isolation("gvisor", [])
    with pytest.raises(UsageError, match="no gVisor"):
        settings.policy.require_isolation("container", [])
    with pytest.raises(UsageError, match="no seccomp filter"):
        Policy(isolation="container").require_isolation("container", ["seccomp filter"])
