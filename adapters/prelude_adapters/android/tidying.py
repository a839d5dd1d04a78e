"""Puts a user's device right if the daemon is killed, which would leave it with a proxy that leads nowhere.

This file is also the script that does so. It reads the commands from its stdin.
"""

import asyncio
import contextlib
import json
import sys

from prelude.errors import PreludeError
from prelude.tether import Tether
from prelude_adapters.android.adb import Adb


class Tidier:
    def __init__(self, adb: Adb) -> None:
        self._tether = Tether(afterwards=[sys.executable, "-P", __file__, adb.server, adb.serial])

    def add(self, command: str) -> None:
        """For the device's shell. The last is run first."""
        self._tether.tell(json.dumps(command))

    def dismiss(self) -> None:
        self._tether.dismiss()


async def _tidy(adb: Adb, commands: list[str]) -> None:
    for command in reversed(commands):
        with contextlib.suppress(PreludeError):
            await adb.run(command)


if __name__ == "__main__":
    asyncio.run(_tidy(Adb(int(sys.argv[1]), sys.argv[2]), [json.loads(line) for line in sys.stdin]))
