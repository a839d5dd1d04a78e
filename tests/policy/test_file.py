"""A policy counts only when it is root's alone, and one that cannot be read refuses."""

import hashlib
import os
from pathlib import Path

import pytest

from prelude.errors import UsageError
from prelude.policy import Policy, file, read_policy
from prelude.settings import Settings


def refusal(home):
    with pytest.raises(UsageError, match="nothing runs until an administrator mends it") as caught:
        Settings.load(home, {})
    return str(caught.value)


def test_with_no_policy_nothing_is_capped_and_with_one_it_is_named(install):
    assert read_policy() == (Policy(), None)
    path = install('\ufeff{\r\n"name": " Security team ", "max_rps": 5, "allowed": ["Functional"]}\r\n')
    policy, in_force = read_policy()
    assert (policy.max_rps, policy.allowed) == (5, ("functional",))
    assert in_force.title == f"Security team ({path})"
    assert in_force.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "line 1"),
        ("[]", "must hold an object"),
        ('{"hosts": [], "hosts": ["a.example"]}', "appears twice"),
        ('{"host": []}', 'did you mean "hosts"'),
        ('{"hosts": null}', "is null"),
        ('{"kb": {"remotes": null}}', "is null"),
        ('{"hosts": "a.example"}', "hosts: "),
        ('{"hosts": ["a.example/v2"]}', "whole hosts"),
        ('{"max_rps": 0}', "max_rps"),
        ('{"isolation": "vm"}', "isolation"),
        ('{"model_servers": ["llm.example"]}', "model_servers.0"),
        ('{"version": 2}', "newer Prelude"),
        pytest.param(" " * 2_000_000 + "{}", "limit", id="large"),
    ],
)
def test_a_policy_that_cannot_be_read_refuses(install, tmp_path, content, cause):
    install(content)
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize("make", [Path.mkdir, os.mkfifo, lambda path: path.symlink_to("gone")])
def test_something_else_in_the_policys_place_refuses(install, tmp_path, make):
    (path := install()).unlink()
    assert read_policy()[1] is None
    make(path)
    refusal(tmp_path)


@pytest.mark.parametrize(
    ("part", "mode"), [("file", 0o664), ("file", 0o646), ("folder", 0o775), ("gone", 0o777)]
)
def test_a_policy_that_others_could_change_refuses(install, tmp_path, part, mode):
    path = install(max_rps=1)
    assert Settings.load(tmp_path, {}).policy.max_rps == 1
    (path if part == "file" else path.parent).chmod(mode)
    if part == "gone":
        path.unlink()
    assert "Others than root can write" in refusal(tmp_path)


def test_a_policy_that_is_not_roots_refuses(install, tmp_path, monkeypatch):
    path = install()
    monkeypatch.setattr(file, "ROOT", 0)
    if os.getuid() == 0:
        os.chown(path, 1000, 1000)
    assert "is not root's" in refusal(tmp_path)


def test_a_link_is_followed_only_through_what_is_roots(install, tmp_path):
    path = install(max_rps=1)
    (elsewhere := tmp_path / "managed").mkdir(mode=0o755)
    path.rename(elsewhere / "policy.json")
    path.symlink_to("../managed/policy.json")
    assert read_policy()[0].max_rps == 1
    elsewhere.chmod(0o777)
    assert str(elsewhere.name) in refusal(tmp_path)


def test_the_manuals_policy_loads(install):
    manual = (Path(__file__).parents[2] / "docs/policy.md").read_text("utf-8")
    install(manual.split("```json")[1].split("```")[0])
    assert len(read_policy()[1].caps) == 10
