"""Shortened from what pip 23 and apt 2.6 print."""

import pytest

from prelude.packages.failures import cause, failure

NO_VERSION = "ERROR: Could not find a version that satisfies the requirement "
BUILD = "Processing ./asked/fast-json-1.2.tar.gz\n  error: subprocess-exited-with-error\n      "


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (f"{NO_VERSION}absent (from versions: none)", "The index has no absent"),
        (f"{NO_VERSION}a==9 (from versions: 1.0, 2.0)", "fits ==9. The newest are 1.0, 2.0."),
        (f"{NO_VERSION}b>=2 (from a) (from versions: none)", "a needs b>=2. The index has no b"),
        (
            f"Collecting a\n× pip subprocess to install\n  {NO_VERSION}b (from versions: none)",
            "Building a needs b",
        ),
        (f"require a different python version: 1\n{NO_VERSION}a (from versions: none)", "another Python"),
        ("ERROR: Package 'a' requires a different Python: 3.11.2 not in '>=3.13'", "a needs Python >=3.13"),
        ("ERROR: a-1-cp312-cp312-win_amd64.whl is not a supported wheel on this platform.", "another system"),
        (f"{BUILD}error: command 'x86_64-linux-gnu-gcc' failed: No such file or directory", "--with apt:gcc"),
        (f"{BUILD}a.c:1:10: fatal error: ffi.h: No such file or directory", "the header ffi.h"),
        (
            f"{BUILD}NameError: name 'execfile' is not defined",
            "fast-json has no wheel for the sandbox, and its",
        ),
        ("E: Version '9' for 'jq' was not found", "no version 9 of jq"),
        ("E: Can't select candidate version from package awk as it has no candidate", "awk is only a name"),
    ],
)
def test_a_failure_is_put_down_to_its_cause_and_only_a_missing_name_to_the_name(output, said):
    assert said in cause(output)
    assert ("Check its name" in cause(output)) == ("absent" in output)


def test_what_is_not_understood_is_not_blamed_on_anything_and_stays_text():
    assert cause("Killed") is None
    output = f"{BUILD}OSError: \x1b[2J https://me:hunter2@mirror.example/"
    shown = str(failure("Could not build a", output, cause(output)))
    assert shown.count("mirror.example") == 2 and "hunter2" not in shown and "\x1b" not in shown
