import pytest

from tests.signin.sites import PASSWORD, Api, Provider

CLIENT = {"client_id": "app", "client_secret": "PRELUDE_SECRET_CLIENT"}
ENVIRON = {"PRELUDE_SECRET_CLIENT": "client-secret"}


@pytest.fixture
def system(serve):
    def start(**options):
        provider = Provider(api := Api(), **options)
        return provider, serve(api).url, f"{serve(provider).url}/oauth/token"

    return start


@pytest.mark.parametrize("secret_in_body", [False, True])
@pytest.mark.parametrize(
    "oauth",
    [
        {"grant": "password", "user": "ann", **CLIENT},
        {"grant": "password", "user": "ann", "client_id": "public"},
        {"grant": "client_credentials", "client_id": "app", "scopes": ["read", "write"]},
        {"grant": "refresh_token", **CLIENT},
    ],
    ids=["password", "public", "client", "refresh"],
)
async def test_each_grant_signs_in_and_is_refreshed(tester, system, wait, oauth, secret_in_body):
    provider, url, token_url = system(secret_in_body=secret_in_body)
    run = tester(url, oauth=oauth | {"token_url": token_url}, environ=ENVIRON)
    for _ in range(3):
        assert await run.code(f"{url}/me") == 200
        wait(30)
    assert provider.grants == [oauth["grant"], "refresh_token", "refresh_token"]
    assert not any(each[-20:].encode() in run.received for each in provider.api.issued)
    assert "PRELUDE_SECRET_CLIENT" not in run.job.egress.vault.environment


async def test_the_password_is_used_again_once_the_refresh_token_has_died(tester, system, wait):
    provider, url, token_url = system()
    run = tester(
        url, oauth={"grant": "password", "user": "ann", "token_url": token_url, **CLIENT}, environ=ENVIRON
    )
    assert await run.code(f"{url}/me") == 200
    provider.refresh_tokens.clear()
    wait(30)
    assert (await run.code(f"{url}/me"), provider.grants[-1]) == (200, "password")


async def test_a_refresh_token_that_was_rotated_serves_the_next_run(tester, system, tmp_path):
    provider, url, token_url = system()
    for _ in range(2):
        run = tester(url, oauth={"grant": "refresh_token", "token_url": token_url, **CLIENT}, environ=ENVIRON)
        assert await run.code(f"{url}/me") == 200
    assert PASSWORD not in provider.refresh_tokens
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "home").rglob("*")} == {0}


async def test_a_refusal_names_the_providers_error(tester, system):
    provider, url, token_url = system()
    run = tester(
        url, oauth={"grant": "password", "user": "bob", "token_url": token_url, **CLIENT}, environ=ENVIRON
    )
    for _ in range(5):
        assert "answered 400 invalid_grant" in (await run.send(f"{url}/me")).denied.reason
    assert provider.grants == ["password"]
