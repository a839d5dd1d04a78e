"""Runs a program that must not outlive this process, however this process ends.

This file is also the script that stands between the two. It sleeps on a pipe, and when the pipe closes it
ends the program's whole group.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

GRACE_SECONDS = 10


class Tethered:
    def __init__(self, argv: Sequence[object], env: Mapping[str, str], scratch: Path) -> None:
        """The folder `scratch` is removed when the program has ended."""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, scratch, *map(str, argv)],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=env,
            start_new_session=True,
        )

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    @property
    def last_words(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), 4000, max(size - 4000, 0)).decode(errors="replace")

    async def end(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._log.close()
        await asyncio.to_thread(self._process.wait)


def _supervise(argv: list[str]) -> None:
    try:
        program = subprocess.Popen(argv, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        sys.exit(f"{argv[0]}: {error.strerror}")

    def end_group(number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(program.pid, number)

    def watch() -> None:
        os.read(0, 1)
        # Asked first, so that the emulator gives up its locks.
        end_group(signal.SIGTERM)
        threading.Event().wait(GRACE_SECONDS)
        end_group(signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    program.wait()
    end_group(signal.SIGKILL)


if __name__ == "__main__":
    try:
        _supervise(sys.argv[2:])
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
