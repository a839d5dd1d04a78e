"""Stored defects: whose they are, what changes them, and what damage does to them."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from prelude.errors import UsageError
from prelude.project import acceptance, memory, truncation
from prelude.project.aliases import Aliases, TargetName
from prelude.project.folder import Project
from prelude.project.memory import Memory
from tests.project.stored import SCRIPT, SHOP, store

STAGING = TargetName("https://staging.shop.example")


def declare(project, groups):
    path = project.path("project.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"same_targets": groups}))


def without_hashes(stored):
    """As Prelude 0.1.0 stored it."""
    record = stored.folder / "finding.json"
    record.write_text(json.dumps({k: v for k, v in json.loads(record.read_text()).items() if k != "hashes"}))


@pytest.mark.parametrize(
    ("stored", "given", "same"),
    [
        (["http://localhost:8000"], ["HTTP://LocalHost:8000/"], True),
        (["https://a.example"], ["https://a.example:443"], True),
        (["http://localhost:8000"], ["http://localhost:8001"], False),
        (["http://a.example/v1"], ["http://a.example/v2"], False),
        (["image:shop:1.4"], ["image:shop:1.5"], True),
        (["image:shop"], ["image:docker.io/library/shop@sha256:" + "0" * 64], True),
        (["image:r.example:5000/shop:1"], ["image:r.example:5000/shop"], True),
        (["image:r.example:5000/shop"], ["image:r.example:5000/till"], False),
        (["image:sha256:" + "0" * 64], ["image:sha256:" + "1" * 64], False),
        (["cli:csvcut"], ["cli:csvjoin"], False),
        (["shop-1.apk", "android:com.shop"], ["shop-2.apk", "android:com.shop"], True),
        (["app.apk", "android:com.shop"], ["app.apk", "android:com.till"], False),
        (["app.apk"], ["app.apk", "android:com.shop"], True),
        (["app.apk"], ["other.apk", "android:com.shop"], False),
    ],
)
def test_which_names_mean_one_target(stored, given, same):
    assert Aliases().same(TargetName(*stored), TargetName(*given)) is same


def test_declared_groups_that_share_a_name_are_one_target():
    aliases = Aliases([["cli:b", "cli:c"], ["cli:x", "cli:y"], ["cli:a", "cli:c"]])
    assert [aliases.same(TargetName("cli:b"), TargetName(f"cli:{each}")) for each in "acx"] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("groups", ["x", ["http://a.example"], [["localhost:8000"]], [["http://a b"]], [[1]]])
def test_a_wrong_declaration_is_named(project, groups):
    declare(project, groups)
    with pytest.raises(UsageError, match=r"project\.json: same_targets"):
        Memory(project)


def test_each_target_has_its_own_acceptance_until_they_are_declared_the_same(project):
    fingerprint = store(project).defect.identity
    acceptance.record(project, fingerprint, "SHOP-1")
    store(project, STAGING)

    def known():
        return [Memory(project).get(fingerprint, each).defect.known for each in (SHOP, STAGING)]

    assert known() == ["SHOP-1", None]
    with pytest.raises(UsageError, match=f"Name one: {fingerprint}-.* for {SHOP.name}"):
        acceptance.record(project, fingerprint, "Which?")
    now = Memory(project)
    acceptance.record(project, now.name_of(now.get(fingerprint, STAGING)), "SHOP-2")
    assert known() == ["SHOP-1", "SHOP-2"]

    declare(project, [[SHOP.name, STAGING.name + "/"]])
    assert known() == ["SHOP-1", "SHOP-1"]
    acceptance.record(project, fingerprint, None)
    assert known() == [None, None]


def test_an_app_stored_by_its_file_name_becomes_its_own_once_it_reproduces(project):
    store(project, TargetName("app.apk"))
    store(project, shop := TargetName("app.apk", "android:com.shop"))
    assert (len(Memory(project).all), len(Memory(project).of(shop))) == (1, 1)
    assert not Memory(project).of(TargetName("app.apk", "android:com.till"))


def test_writers_at_once_lose_nothing(project):
    fingerprint = store(project).defect.identity

    def write(number):
        if number == 7:
            return acceptance.record(project, fingerprint, "SHOP-1")
        store(project, title=f"Title {number}")
        return store(project, TargetName(f"cli:tool{number}"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(16)))
    now = Memory(project)
    assert (len(now.all), now.damage, now.get(fingerprint, SHOP).defect.known) == (16, [], "SHOP-1")


def test_a_fixed_defect_opens_again_with_its_acceptance_and_its_new_script(project):
    with memory.locked(project) as stored:
        assert not stored.all
    first = store(project, files={"old.txt": b"x"})
    with memory.locked(project) as stored:
        stored.mark(first, known="SHOP-1", fixed_in="second")
    again = store(project, script=SCRIPT + b"# mended\n")
    assert (again.defect.known, again.defect.fixed_in, again.defect.first_run) == ("SHOP-1", None, "first")
    assert again.files() == {"run.sh": SCRIPT + b"# mended\n"}
    assert not (again.folder / "files/old.txt").exists()


@pytest.mark.parametrize("form", ["today", "no attributes", "no hashes"])
def test_a_clone_with_autocrlf_gives_back_the_stored_bytes(project, tmp_path, form):
    project.set_versioned(True)
    files = {"lib.py": b"a = 1\n"} | ({} if form == "no hashes" else {"in.csv": b"a\r\nb\r\n"})
    stored = store(project, files=files)
    if form != "today":
        project.path("findings", ".gitattributes").unlink()
    if form == "no hashes":
        without_hashes(stored)
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Store"], ["clone", ".", tmp_path / "clone"]):
        subprocess.run([*git, *words], cwd=project.root, check=True, capture_output=True)
    (cloned,) = Memory(Project(tmp_path / "clone")).all
    assert (b"\r\n" in (cloned.folder / "files/run.sh").read_bytes()) is (form != "today")
    assert cloned.files() == {"run.sh": SCRIPT} | files
    assert (stored.defect.actual, cloned.defect.actual) == ("500: a trace", "DEFECT")


def test_every_cut_of_a_stored_script_is_named(project):
    stored = store(project)
    assert stored.files()
    for length in range(len(SCRIPT)):
        (stored.folder / "files/run.sh").write_bytes(SCRIPT[:length])
        with pytest.raises(UsageError, match=r"^\.prelude/findings/\w+/files/run.sh is damaged"):
            stored.files()


@pytest.mark.parametrize("copied", [True, False])
def test_a_cut_is_named_in_a_script_that_has_no_hash(project, copied):
    without_hashes(store(project))
    if copied:
        (copy := project.path("reports", "first", "f-001", "run.sh")).parent.mkdir(parents=True)
        copy.write_bytes(SCRIPT)
    (stored,) = Memory(project).all
    assert stored.doubt(project) is None
    # With no copy, a cut inside the last word that fails cannot be seen.
    for length in range(len(SCRIPT) - (1 if copied else 3)):
        (stored.folder / "files/run.sh").write_bytes(SCRIPT[:length])
        if copied or not SCRIPT[:length].rstrip().endswith(b"exit"):
            assert "cut short" in stored.doubt(project), SCRIPT[:length]


def test_a_python_script_that_only_prepares_is_cut():
    script = b"#!/usr/bin/env python3\nimport sys\ndef prove():\n    print('X')\n    sys.exit(1)\nprove()\n"
    assert not truncation.cannot_fail(script)
    assert truncation.cannot_fail(script.removesuffix(b"prove()\n"))


@pytest.mark.parametrize("content", [b'{"title', b"", b'{"version": 99}', None])
def test_a_damaged_record_is_named_and_never_overwritten(project, content):
    record = store(project).folder / "finding.json"
    record.unlink() if content is None else record.write_bytes(content)
    with pytest.raises(UsageError, match=r"finding\.json"):
        acceptance.record(project, record.parent.name, "SHOP-1")
    assert store(project).folder != record.parent
    assert (record.read_bytes() if record.exists() else None) == content
    assert (len(Memory(project).damage), len(Memory(project).all)) == (1, 1)


def test_what_git_leaves_of_a_removed_defect_is_no_damage(project):
    folder = store(project).folder
    shutil.rmtree(folder / "files")
    (folder / "finding.json").unlink()
    assert not Memory(project).damage
    assert store(project).folder == folder


@pytest.mark.parametrize("name", ["", "0" * 16, "0" * 15, "f-9", "../x/f-1", "\x1b[2J", "r/"])
def test_a_name_that_means_nothing_is_a_usage_error(tmp_path, name):
    with pytest.raises(UsageError):
        acceptance.record(Project(tmp_path), name, "x")
    assert not list(tmp_path.iterdir())
