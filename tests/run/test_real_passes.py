"""How far a run says that it got, on real programs from PyPI. With `-s`, their last lines are printed."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.skills.web.programs import install, started

pytestmark = [pytest.mark.verify, pytest.mark.timeout(3600)]

PASSWORD = "correct-horse-battery"


def run(prelude, *arguments, **secrets):
    done = prelude.run(
        "test", *arguments, env={f"PRELUDE_SECRET_{name}": each for name, each in secrets.items()}
    )
    print(done.stdout, f"Exit {done.returncode}.")
    return done.returncode, done.stdout, prelude.json("report")


@pytest.mark.parametrize("token_seconds", [25, 3600])
def test_a_django_rest_framework_api(prelude, tmp_path, token_seconds):
    programs = install(
        tmp_path,
        "djangorestframework==3.18.3",
        "djangorestframework-simplejwt==5.5.1",
        "drf-spectacular==0.30.0",
    )
    api = [programs / "python", Path(__file__).with_name("drf_api.py")]
    variables = {"DATABASE": str(tmp_path / "db"), "TOKEN_SECONDS": str(token_seconds)}
    with started(*api, **variables) as url:
        token = subprocess.check_output([*api, "token"], env=os.environ | variables, text=True).strip()
        credential = {"name": "ALICE", "host": url, "header": "Authorization"}
        target = {"host": url, "allowed": ["functional", "destructive"]}
        # At this rate the sweep outlasts the short token, however fast the machine is.
        scope = prelude.scope(target, credentials=[credential], limits={"max_rps": 10})
        code, said, report = run(prelude, url, "--scope", scope, "--max-time", "2m", ALICE=f"Bearer {token}")
    assert "operations exercised, as ALICE" in said
    assert "not-reproduced" not in {each["verdict"] for each in report["findings"]}
    if token_seconds == 25:
        assert (code != 0, report["status"]) == (True, "incomplete")
        assert "The credential ALICE stopped working at" in said
    else:
        assert report["status"] == "complete"


@pytest.mark.parametrize("password", [PASSWORD, "not-the-password"])
def test_wagtails_admin_site(prelude, tmp_path, password):
    programs = install(tmp_path, "wagtail==8.1.1")
    subprocess.run([programs / "wagtail", "start", "desk"], cwd=tmp_path, check=True, capture_output=True)
    manage = [programs / "python", tmp_path / "desk/manage.py"]
    for command in (
        ["migrate"],
        ["createsuperuser", "--noinput", "--username=ann", "--email=ann@desk.example"],
    ):
        subprocess.run(
            [*manage, *command],
            env=os.environ | {"DJANGO_SUPERUSER_PASSWORD": PASSWORD},
            check=True,
            capture_output=True,
        )
    # It would ask its makers for the newest version.
    with started(*manage, "runserver", "--noreload", https_proxy="http://127.0.0.1:9") as url:
        login = {"url": f"{url}/admin/login/", "user": "ann", "field": "password"}
        scope = prelude.scope({"host": url}, credentials=[{"name": "ANN", "login": login}])
        code, said, report = run(prelude, f"{url}/admin/", "--scope", scope, ANN=password)
    if password == PASSWORD:
        assert (report["status"], "pages exercised, as ANN" in said) == ("complete", True)
        assert code in (0, 1) and all(each["verdict"] for each in report["findings"])
    else:
        assert (code, "The credential ANN never worked" in said) == (3, True)
