"""With only a name and a password, and tokens that live 20 seconds. With `-s`, the last lines are printed."""

import json
import os
import re
import subprocess
import time
import urllib.parse
from pathlib import Path

import pytest
import requests

from tests.command import COMMAND, wait_until
from tests.signin.sites import HTML
from tests.skills.web.programs import install, started

pytestmark = [pytest.mark.verify, pytest.mark.timeout(1800)]

PASSWORD = "correct-horse-battery"
SECRETS = {"PRELUDE_SECRET_ALICE": PASSWORD, "PRELUDE_SECRET_CLIENT": "the-clients-secret"}
DRF = Path(__file__).parents[1] / "run/drf_api.py"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    django = (
        "djangorestframework==3.18.3",
        "djangorestframework-simplejwt==5.5.1",
        "drf-spectacular==0.30.0",
    )
    others = (
        "django-oauth-toolkit==3.4.2",
        "fastapi==0.170.4",
        "python-multipart==0.0.37",
        "uvicorn==0.58.0",
    )
    return install(tmp_path_factory.mktemp("programs"), *django, *others) / "python"


@pytest.fixture
def django(python, tmp_path):
    variables = {"DATABASE": str(tmp_path / "db"), "TOKEN_SECONDS": "20", "OIDC": "1"}
    subprocess.run([python, DRF, "token"], env=os.environ | variables, check=True, capture_output=True)
    with started(python, DRF, **variables) as api, started(python, DRF, **variables) as provider:
        yield api, provider


def sweep(prelude, url, **credential):
    target = {"host": url, "allowed": ["functional", "destructive"]}
    scope = prelude.scope(target, credentials=[{"name": "ALICE", **credential}])
    done = prelude.run("test", url, "--scope", scope, "--max-time", "2m", env=SECRETS)
    print(done.stdout, f"Exit {done.returncode}.")
    report = prelude.json("report")
    [row] = [each for each in report["coverage"] if each["unit"] == "operations"]
    assert report["status"] == "complete"
    assert row["exercised"] >= 0.9 * (row["known"] - row["out_of_scope"])
    assert not any(re.search(rb"eyJ[\w-]+\.eyJ", each) for each in prelude.stored().values())
    return scope, report


def test_django_rest_framework_with_simplejwt(prelude, django):
    api, _ = django
    sweep(prelude, api, login={"url": f"{api}/token/", "user": "alice", "field": "password"})


def test_fastapi_and_a_replay_after_the_token_has_expired(prelude, python):
    with started(python, Path(__file__).with_name("fastapi_api.py")) as url:
        scope, report = sweep(
            prelude, url, login={"url": f"{url}/token", "user": "alice", "field": "password"}
        )
        [crash] = [each for each in report["findings"] if each["where"] == "GET /report"]
        time.sleep(21)
        assert prelude.run("replay", crash["id"], "--scope", scope, env=SECRETS).returncode == 1


def test_an_oidc_provider_by_password(prelude, django):
    api, provider = django
    client = {"client_id": "password", "client_secret": "PRELUDE_SECRET_CLIENT", "scopes": ["openid"]}
    sweep(
        prelude,
        api,
        oauth={"grant": "password", "user": "alice", "token_url": f"{provider}/o/token/", **client},
    )


def test_an_oidc_provider_by_a_person(prelude, django):
    api, provider = django
    found = requests.get(f"{provider}/o/.well-known/openid-configuration").json()
    oauth = {"grant": "authorization_code", "token_url": found["token_endpoint"], "scopes": ["openid"]}
    oauth |= {"authorize_url": found["authorization_endpoint"], "client_id": "authorization-code"}
    oauth |= {"client_secret": "PRELUDE_SECRET_CLIENT"}
    scope = prelude.scope({"host": api}, credentials=[{"name": "ALICE", "oauth": oauth}])
    with (
        prelude.spawn("login", "ALICE", "--scope", scope, env=SECRETS) as waiting,
        requests.Session() as person,
    ):
        waiting.stderr.readline()
        form = person.get(waiting.stderr.readline().strip())
        fields = {
            "username": "alice",
            "password": PASSWORD,
            "csrfmiddlewaretoken": person.cookies["csrftoken"],
        }
        fields |= dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(form.url).query))
        assert person.post(form.url, fields).text == "You can close this tab."
        assert waiting.wait(60) == 0, waiting.stderr.read()
    for _ in range(2):
        done = prelude.run("scope", "check", "--login", "--scope", scope, f"{api}/groups/", env=SECRETS)
        assert "200 with it, and 401 without" in done.stdout


def test_a_person_signs_in_with_a_real_chromium(prelude, serve, image, tmp_path):
    page = "<script>localStorage.token = 't0ken-from-the-page'; fetch('/done')</script>"
    cookie = {"Set-Cookie": "sid=s3ssion-of-a-person; HttpOnly"}
    server = serve(lambda request: (200, page, HTML | cookie))
    inside = 'exec chromium --headless --no-sandbox "$@" 3<&0 4>&1 >/dev/null'
    run = f"docker run --rm -i --network host --entrypoint sh {image('tools')} -c '{inside}' sh"
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\nexec {run} "$@" <&3 >&4\n')
    browser.chmod(0o755)
    scope = prelude.scope({"host": server.url}, credentials=[{"name": "ANN", "browser": {"url": server.url}}])
    command = [*COMMAND, "login", "ANN", "--scope", scope]
    env = prelude.env | {"PRELUDE_BROWSER": str(browser)}
    with subprocess.Popen(command, cwd=prelude.root, env=env, stdin=subprocess.PIPE) as waiting:
        wait_until(lambda: waiting.poll() is not None or any(each.path == "/done" for each in server.seen))
        waiting.communicate(b"\n", 60)
    [stored] = (prelude.home / "sessions").glob("ANN-*.json")
    state = json.loads(stored.read_bytes())["state"]
    assert state["cookies"][0]["value"] == "s3ssion-of-a-person"
    assert state["origins"][0]["localStorage"] == [{"name": "token", "value": "t0ken-from-the-page"}]
