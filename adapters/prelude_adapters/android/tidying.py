"""Puts a user's device right if the daemon is killed, which would leave it with a proxy that leads nowhere.

This file is also the script that does so. It collects commands from a pipe, and runs them when that closes.
"""

import asyncio
import contextlib
import json
import subprocess
import sys

from prelude.errors import PreludeError
from prelude_adapters.android.adb import Adb


class Tidier:
    def __init__(self, adb: Adb) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(adb.server), adb.serial],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def add(self, command: str) -> None:
        """For the device's shell. The last is run first."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(command).encode() + b"\n")

    def dismiss(self) -> None:
        with self._process:
            self._process.kill()


async def _tidy(adb: Adb, commands: list[str]) -> None:
    for command in reversed(commands):
        with contextlib.suppress(PreludeError):
            await adb.run(command)


if __name__ == "__main__":
    asyncio.run(_tidy(Adb(int(sys.argv[1]), sys.argv[2]), [json.loads(line) for line in sys.stdin]))
