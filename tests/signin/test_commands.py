"""`prelude login`, `scope check --login` and `init --login`, none of which needs an engine."""

import base64
import hashlib
import json
import urllib.error
import urllib.request
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.command import Prelude
from tests.signin.sites import PASSWORD, Api, Provider, Site

pytestmark = pytest.mark.slow


@pytest.fixture
def command(tmp_path):
    return Prelude(tmp_path / "home", tmp_path / "project")


def test_init_sets_up_a_login_and_check_says_how_it_went(command, serve):
    server = serve(api := Api())
    done = command.run("init", "--target", server.url, "--login", f"{server.url}/token", "--user", "ann")
    assert "Put each password in PRELUDE_SECRET_ANN" in done.stdout
    done = command.run("scope", "check", "--login", f"{server.url}/me", env={"PRELUDE_SECRET_ANN": PASSWORD})
    assert (done.returncode, done.stdout) == (
        0,
        "ANN: It signed in, and got a token that lives 20 s, sent as Authorization: Bearer. "
        f"GET {server.url}/me answered 200 with it, and 401 without.\n",
    )
    done = command.run("scope", "check", "--login", env={"PRELUDE_SECRET_ANN": "mistyped"})
    assert (done.returncode, "its sign-in answered 401" in done.stdout, api.failures) == (1, True, 1)
    assert not any(api.issued[0][-20:].encode() in each for each in command.stored().values())


def test_an_untrusted_scope_sends_no_password(command, serve):
    server = serve(Api())
    (command.root / ".prelude").mkdir()
    login = {"url": f"{server.url}/token", "user": "ann", "field": "password"}
    command.scope({"host": server.url}, credentials=[{"name": "ANN", "login": login}]).rename(
        command.root / ".prelude/scope.json"
    )
    arguments, env = ("scope", "check", "--login"), {"PRELUDE_SECRET_ANN": PASSWORD}
    assert (command.run(*arguments, env=env).returncode, server.seen) == (2, [])
    command.run("scope", "trust")
    assert command.run(*arguments, env=env).returncode == 0


def test_a_persons_session_is_kept_for_the_owner_and_for_that_credential_alone(command, serve):
    server = serve(site := Site())
    site.sessions.add("made-up-session")
    cookies = [
        {"name": "sessionid", "value": "made-up-session", "domain": "localhost"},
        {"name": "sid", "value": "opens-everything", "domain": "sso.example"},
    ]
    (command.root / "state.json").write_text(json.dumps({"cookies": cookies}), encoding="utf-8-sig")
    ann = {"name": "ANN", "browser": {"url": f"{server.url}/login"}}
    scope = command.scope({"host": server.url}, credentials=[ann])

    def check():
        return command.run("scope", "check", "--login", "--scope", scope)

    assert "Run `prelude login ANN`" in check().stdout
    assert command.run("login", "ann", "--scope", scope, "--from", "state.json").returncode == 0
    assert "answered 200 with it, and 302 without" in check().stdout
    [stored] = (command.home / "sessions").iterdir()
    assert (stored.stat().st_mode & 0o777, b"opens-everything" in stored.read_bytes()) == (0o600, False)
    command.scope({"host": server.url}, credentials=[ann | {"send": {"to": ["elsewhere.example"]}}])
    assert check().returncode == 1
    command.scope({"host": server.url}, credentials=[ann])
    command.run("login", "ANN", "--scope", scope, "--forget")
    assert not stored.exists()


def test_an_authorization_code_is_taken_with_pkce_and_only_with_its_state(command, serve):
    provider = Provider(api := Api())
    target, issuer = serve(api).url, serve(provider).url
    oauth = {"grant": "authorization_code", "client_id": "public", "scopes": ["openid"]}
    oauth |= {"token_url": f"{issuer}/token", "authorize_url": f"{issuer}/authorize?realm=shop"}
    scope = command.scope({"host": target}, credentials=[{"name": "ANN", "oauth": oauth}])
    with command.spawn("login", "ANN", "--scope", scope) as waiting:
        waiting.stderr.readline()
        asked = dict(parse_qsl(urlsplit(waiting.stderr.readline().strip()).query))

        def is_proved(fields):
            digest = hashlib.sha256(fields["code_verifier"].encode()).digest()
            return base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]

        provider.codes["right"] = is_proved
        with pytest.raises(urllib.error.HTTPError):
            urllib.request.urlopen(f"{asked['redirect_uri']}?code=planted&state=guessed")
        urllib.request.urlopen(f"{asked['redirect_uri']}?code=right&state={asked['state']}").close()
        assert (waiting.wait(60), asked["realm"], asked["scope"]) == (0, "shop", "openid")
    for _ in range(2):
        assert (
            "200 with it" in command.run("scope", "check", "--login", "--scope", scope, f"{target}/me").stdout
        )
