"""Starts a fuzzer on a corpus of its seeds."""

import sys
import tempfile
from pathlib import Path

import atheris


def fuzz(check, seeds):
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Path(folder, str(number)).write_bytes(seed)
        # libFuzzer takes either folders, as a corpus, or files, to replay.
        replaying = any(Path(argument).is_file() for argument in sys.argv[1:])
        atheris.Setup(sys.argv if replaying else [*sys.argv, folder], check)
        atheris.Fuzz()
