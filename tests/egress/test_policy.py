"""The administrator's policy, at the proxy."""

import pytest

from tests.egress.rig import SHOP

LOGIN = {"name": "A", "login": {"url": "http://sso.example/in", "field": "p"}}
WIDE = {
    "egress_allowlist": ["cdn.example"],
    "credentials": [LOGIN],
    "environ": {"PRELUDE_SECRET_A": "made-up"},
}


@pytest.mark.parametrize(
    "line", ["http://other.example/", "http://cdn.example/", "POST http://sso.example/in"]
)
async def test_no_target_login_or_allowlist_entry_outside_the_policy_is_even_looked_up(new_proxy, line):
    for policy, code in (({}, 200), ({"hosts": ["shop.example"]}, "policy")):
        proxy = new_proxy("shop.example", "other.example", policy=policy, **WIDE)
        await proxy.target()
        await proxy.egress.dialer.survey()
        assert [(await proxy.ask(each)).code for each in (SHOP, line)] == [200, code]
    assert set(proxy.network.looked_up) == {"shop.example"} and len(proxy.network.dialled) == 1


async def test_calling_a_url_a_login_does_not_open_it_to_post(new_proxy):
    for listed, code in (([], "policy"), (["http://sso.example/in"], 200)):
        proxy = new_proxy("shop.example", policy={"allowed": [], "read_by_post": listed}, **WIDE)
        await proxy.target()
        assert (await proxy.ask("POST http://sso.example/in")).code == code


async def test_a_name_that_leads_to_an_address_that_the_policy_excludes_is_refused(new_proxy):
    proxy = new_proxy("shop.example", "other.example", policy={"exclude": ["10.20.0.0/16"]})
    proxy.network.names |= {"shop.example": ["10.21.0.1"], "other.example": ["::ffff:10.20.0.1"]}
    await proxy.target()
    assert [(await proxy.ask(url)).code for url in (SHOP, "http://other.example/")] == [200, "policy"]


async def test_a_proxy_variable_cannot_lead_to_a_host_outside_the_policy(new_proxy):
    for listed, code in (([], "policy"), (["http://other.example"], 200)):
        policy = {"hosts": ["shop.example"], "proxies": listed}
        proxy = new_proxy("shop.example", policy=policy, environ={"http_proxy": "http://other.example:80"})
        target = await proxy.target()
        assert ((await proxy.ask(SHOP)).code, len(target.seen)) == (code, len(listed))
