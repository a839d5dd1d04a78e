"""A program or a wheel of the user's as a `cli:` target."""

import shlex
import zipfile

import pytest

from prelude.cli.local_files import bring_in
from prelude.cli.mcp_grant import Grant
from prelude.errors import UsageError
from tests.packages.indexes import Source

SCRIPT = b"#!/bin/sh\n"
WHEEL = "dist/tool-1.0-py3-none-any.whl"


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PRELUDE_HOME", str(tmp_path / "home"))

    def write(name, content=SCRIPT, mode=0o755):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode)
        return str(path)

    return write


def wheel_with(entry_points):
    with zipfile.ZipFile(WHEEL, "w") as archive:
        archive.writestr("tool-1.0.dist-info/entry_points.txt", entry_points)


@pytest.mark.parametrize(
    ("typed", "inside"),
    [
        ("cli:./build/tool", "cli:tool"),
        ("CLI: build/tool --fast 'a b'", "cli:tool --fast 'a b'"),
        ("cli:~/build/to*", "cli:tool"),
        ("cli:{}", "cli:tool"),
        ("cli:env A=b/c ./build/tool", "cli:env A=b/c tool"),
    ],
)
def test_a_program_is_copied_in_and_known_by_its_name(write, typed, inside):
    path = write("build/tool")
    target, options = bring_in(typed.format(path), {"include": [path][: "fast" in typed]})
    assert (target, options["include"]) == (inside, [path])


def test_a_path_may_hold_a_space_and_a_program_stays_in_its_included_folder(write, tmp_path):
    path = write("my build/tool")
    assert bring_in("cli:my build/tool", {})[1]["include"] == [path]
    target, options = bring_in("cli:my build/tool", {"include": [str(tmp_path / "my build")]})
    assert (shlex.split(target[4:]), len(options["include"])) == (["/workspace/include/my build/tool"], 1)


@pytest.mark.parametrize(
    "typed", ["cli:tool", "cli:/bin/sh -c", "cli:include/tool", "cli:cat ./tool", "cli:'", "http://a/tool"]
)
def test_what_names_the_sandboxs_own_program_copies_nothing(write, typed):
    write("tool")
    assert bring_in(typed, {}) == (typed, {"include": [], "packages": [], "wheels": []})


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (b"\xcf\xfa\xed\xfe", 0o755, "macOS"),
        (b"MZ", 0o755, "without cli:"),
        (b"#!/bin/sh\r\n", 0o755, "LF"),
        (b"\xef\xbb\xbf#!/bin/sh\n", 0o755, "BOM"),
        (b"print(1)\n", 0o755, "no #! line"),
        (SCRIPT, 0o644, "chmod"),
    ],
)
def test_a_file_that_cannot_start_is_refused_with_the_cause(write, content, mode, cause):
    write("tool", content, mode)
    with pytest.raises(UsageError, match=cause):
        bring_in("cli:./tool", {})


def test_a_path_that_names_no_single_file_is_refused(write):
    write("build/a"), write("build/b")
    for typed, cause in (("./c", "no file"), ("./build", "not a file"), ("build/*", "build/a, build/b")):
        with pytest.raises(UsageError, match=cause):
            bring_in(f"cli:{typed}", {})


@pytest.mark.parametrize(
    ("entry_points", "rest", "inside"),
    [
        ("[console_scripts]\nonly = a:b\n[other]\nplugin = a:b\n", " -v", "only -v"),
        ("\ufeff[console_scripts]\r\n  other=a:b\r\n\r\n  Tool = a:b\r\n", "", "Tool"),
        ("[console_scripts]\ntool = a:b\nother = a:b\n", " other -v", "other -v"),
    ],
)
def test_a_wheel_is_installed_and_known_by_its_command(write, entry_points, rest, inside):
    path = write(WHEEL)
    wheel_with(entry_points)
    target, options = bring_in(f"cli:dist/*.whl{rest}", {"packages": ["pypi:a", WHEEL]})
    assert (target, options["wheels"], options["packages"]) == (f"cli:{inside}", [path], ["pypi:a"])


def test_a_wheel_that_names_no_single_command_is_refused(write):
    write(WHEEL, b"not a zip"), write("tool.whl")
    for typed, cause in ((WHEEL, "not a readable wheel"), ("tool.whl", "not named like a wheel")):
        with pytest.raises(UsageError, match=cause):
            bring_in(f"cli:{typed}", {})
    for scripts, cause in (("a = a:b\nb = a:b", "commands a, b"), ("../a = a:b\n-a = a:b", "no command")):
        wheel_with(f"[console_scripts]\n{scripts}")
        with pytest.raises(UsageError, match=cause):
            bring_in(f"cli:{WHEEL}", {})


def test_an_mcp_client_cannot_have_a_file_of_the_hosts_copied_in(write):
    (source := Source()).wheel("tool", "1.0")
    write("tool"), write(WHEEL, *source.files.values())
    for target, option in (("cli:./tool", "include"), (f"cli:{WHEEL}", "wheels")):
        assert Grant(None, None, {}).order(target, None)["options"][option] == []
        # The control: the user's own target is.
        assert Grant(target, None, {}).order(None, None)["options"][option] != []
