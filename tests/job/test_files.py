import pytest

from prelude.errors import UsageError
from prelude.job import files


def make(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_a_split_spec_brings_the_files_that_it_names_and_no_others(tmp_path):
    make(
        tmp_path,
        {
            "api/spec/main.yaml": "a: {$ref: 'my%20pet.yaml#/x'}\nb:\n  $ref: ../common/error.json\n"
            "c: {$ref: '#/d'}",
            "api/spec/my pet.yaml": "$ref: main.yaml",
            "api/spec/unrelated.yaml": "",
            "api/common/error.json": '{"$ref": "https://elsewhere.example/a.json"}',
        },
    )
    inside, found = files.spec(tmp_path / "api/spec/main.yaml", tmp_path / "project")
    assert inside == "/workspace/spec/spec/main.yaml"
    assert sorted(found) == ["spec/common/error.json", "spec/spec/main.yaml", "spec/spec/my pet.yaml"]


@pytest.mark.parametrize("reference", ["../../secret.json", "../.docker/config.json", "link.json"])
def test_a_spec_cannot_fetch_the_users_other_files(tmp_path, reference):
    make(tmp_path, {"a/b/main.yaml": f"$ref: {reference}", "secret.json": "", "a/.docker/config.json": ""})
    (tmp_path / "a/b/link.json").symlink_to(tmp_path / "secret.json")
    with pytest.raises(UsageError, match="will not copy"):
        files.spec(tmp_path / "a/b/main.yaml", tmp_path / "a")


def test_an_included_folder_leaves_links_and_hidden_files_behind(tmp_path):
    make(tmp_path, {"src/app.py": "", "src/.env": "", "src/.git/config": "", "secret": "", ".named": ""})
    (tmp_path / "src/link").symlink_to(tmp_path / "secret")
    (tmp_path / "src/up").symlink_to(tmp_path)
    assert list(files.included([tmp_path / "src", tmp_path / ".named"], "in")) == [
        "in/src/app.py",
        "in/.named",
    ]


def test_including_too_much_is_refused(tmp_path, monkeypatch):
    make(tmp_path, {"src/a": "x" * 6, "src/b": "x" * 6})
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(UsageError, match="Include less"):
        files.included([tmp_path / "src"], "in")
