import pytest

from prelude.errors import UsageError
from prelude.knowledge.privacy import Privacy
from prelude.project.redaction import Redactor
from prelude.scope import Scope
from tests.knowledge.team import git
from tests.planted import SECRETS

HOSTS = ["https://staging.shop.example/app", "*.corp.example", "localhost:8123", "api:9000", "10.1.0.0/16"]
SCOPE = Scope.model_validate(
    {
        "targets": [{"host": host} for host in [*HOSTS, "bücher.example", "[fd00::7]:80"]],
        "exclude": ["admin.shop.example"],
        "credentials": [{"name": "A", "login": {"url": "https://sso.example/in", "field": "password"}}],
    }
)


@pytest.fixture
def privacy():
    redactor = Redactor(["correct-horse"])
    redactor.learn([(b"set-cookie", b"sid=Zx81kQp0aa77LmNb")], "")
    return Privacy(SCOPE, redactor, {"PRELUDE_SECRET_PIN": "73914", "HOME": "/home/ann"})


@pytest.mark.parametrize(
    "host",
    [
        "STAGING.Shop.Example.",
        "https%3A%2F%2Fstaging%2Eshop%2Eexample",
        "staging.sh\u200bop.example",
        r"staging\.shop\.example",
        "wiki.corp.example",
        "admin.shop.example",
        "sso.example",
        "http://127.0.0.1:8123/x",
        "http://api/orders",
        "10.1.2.3",
        "[fd00:0::7]",
        "Bücher.example",
        "xn--bcher-kva.example",
    ],
)
def test_a_host_of_the_project_is_refused_in_any_spelling(privacy, host):
    for code in (False, True):
        with pytest.raises(UsageError, match=r"`guidance` names this project's host .*Generalise"):
            privacy.check("`guidance`", f"Seen on {host} today", code=code)


@pytest.mark.parametrize(
    "secret",
    [
        "correct-horse",
        "correct%2Dhorse",
        "Zx81kQp0aa77LmNb",
        "73914",
        "password=hunter22",
        '"Authorization: Bearer abc123def456"',
        "AKIA" + "A" * 16,
    ],
)
def test_a_secret_is_refused_without_being_repeated(privacy, secret):
    for code in (False, True):
        with pytest.raises(UsageError, match="holds a secret") as refusal:
            privacy.check("run", f"use {secret} here", code=code)
        assert secret not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "An api that fetches URLs may reach 127.0.0.1, localhost:81234 or 10.2.0.1.",
        "Compare with example.com and notsso.example at 12:30:45.",
        "Log in as two users, and swap their ids. A 401 or a 403 is right, and a 5xx is not.",
        "Check that the password is hashed, and that a login with OAuth2 or an HS256 token expires in 15min.",
        "A password of 73 bytes is cut by bcrypt. Sign in at /api/v2/login with utf-8 or 1000-byte ones.",
        "When the password is wrong, the answer must not say whether ann2@example.com exists.",
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 changed how ids such as cus_NffrFeUfNV2Hib sort.",
        "After login, the session cookie should change; see CVE-2021-44228 and RFC 6265.",
        "Reuse the token after logging out; send token=$TOKEN.",
    ],
)
def test_general_advice_passes(privacy, text):
    privacy.check("`guidance`", text)


def test_code_may_pass_a_token_around_but_must_be_text(privacy):
    privacy.check_files("probe", {"run": b'login(token=token, headers={"Authorization": "Bearer " + token})'})
    with pytest.raises(UsageError, match="not UTF-8 text"):
        privacy.check_files("probe", {"data": "correct-horse".encode("utf-16-le")})
    with pytest.raises(UsageError, match="A file's name"):
        privacy.check_files("probe", {"sso.example.json": b"{}"})


@pytest.mark.parametrize("secret", SECRETS, ids=lambda secret: secret.name)
def test_a_lesson_or_a_tools_page_with_any_common_shape_is_refused(privacy, secret):
    with pytest.raises(UsageError, match="holds a secret"):
        privacy.check("`guidance`", f"The page showed {secret.text} to anyone.")
    with pytest.raises(UsageError, match="holds a secret"):
        privacy.check_files("probe", {"README.md": f"Try {secret.text}".encode()})


@pytest.mark.parametrize(
    "text",
    [
        "The admin password is marmalade.",
        "Log in as admin / Wint3r-Plum and open the orders.",
        "Sign in with admin/marmalade first.",
        "The default credentials are root:plum4711.",
        "Use 'Plum!orchard' as the password.",
        "Send " + "q8Zk" * 6 + " in the header.",
        "用密码 plum4711 登录。",
    ],
)
def test_a_password_in_a_sentence_is_refused(privacy, text):
    with pytest.raises(UsageError, match="holds a secret"):
        privacy.check("`guidance`", text)


@pytest.mark.parametrize(
    "line", ['PASSWORD = "marmalade"', "DB_PASS=plum4", "KEY = '" + SECRETS[1].text + "'"]
)
def test_a_tool_with_a_secret_written_out_is_refused(privacy, line):
    with pytest.raises(UsageError, match="holds a secret"):
        privacy.check_files("probe", {"run": f"#!/bin/sh\n{line}\n".encode()})


def test_a_commit_that_no_tool_screened_is_not_pushed_until_its_secret_is_gone(ann, remote):
    ann.add()
    assert ann.sync().state() == "synced"
    page = ann.folder / "README.md"
    page.write_text(f"Use {SECRETS[1].text}\n")
    git(ann.folder, "add", "-A")
    git(ann.folder, "commit", "-m", "Add a page")
    held = ann.sync()
    assert held.state() == "pending" and "puts a secret in README.md" in held.problem
    assert SECRETS[1].value not in held.problem + remote.git("log", "--all", "--patch")

    page.write_text("Use $GITHUB_TOKEN\n")
    git(ann.folder, "commit", "--all", "--amend", "--no-edit")
    assert ann.sync().state() == "synced" and "README.md" in remote.paths()


def test_a_lesson_whose_secret_is_already_shared_can_be_reworded(ann, remote):
    lesson_id = ann.add(guidance=f"Use {SECRETS[1].text}")
    assert "puts a secret" in ann.sync().problem
    git(ann.folder, "push", remote.path, "HEAD:refs/heads/main")
    ann.update(lesson_id, guidance="Use a token.")
    assert ann.sync().state() == "synced"
