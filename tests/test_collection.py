"""Parallel workers each collect the suite, and run nothing if they name its tests differently."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def collected(folder, hash_seed):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-m", "", "-p", "no:cacheprovider"],
        cwd=folder,
        env={**os.environ, "PYTHONHASHSEED": str(hash_seed), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    return [line for line in done.stdout.splitlines() if "::" in line]


@pytest.mark.slow
def test_no_name_of_a_test_depends_on_the_clock_or_on_chance():
    # Collecting takes seconds, so a timestamp in a gzip or zip header differs between the two.
    root = Path(__file__).parents[1]
    assert collected(root, 1) == collected(root, 2) != []


@pytest.mark.parametrize("values", ["[time.time()]", "set('abcdefgh')"])
def test_a_name_that_does_would_be_noticed(tmp_path, values):
    test = f"import pytest, time\n@pytest.mark.parametrize('value', {values})\ndef test(value): ...\n"
    (tmp_path / "test_varying.py").write_text(test)
    assert collected(tmp_path, 1) != collected(tmp_path, 2)
