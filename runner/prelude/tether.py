"""Ties a program, and the clearing up after it, to this process's life, however this process ends.

This file is also the script that stands between the two. It sleeps on a pipe that only this process holds,
and imports only the standard library.
"""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from typing import IO, Self

AFTERWARDS_SECONDS = 120


class Tether:
    def __init__(
        self,
        program: Sequence[object] = (),
        *,
        afterwards: Sequence[object] = (),
        env: Mapping[str, str] | None = None,
        output: IO[bytes] | int = subprocess.DEVNULL,
        descriptors: Sequence[int] = (),
        grace: float = 0,
    ) -> None:
        """Start `program`. At the end it has `grace` seconds to leave, and is killed with its children.

        `afterwards` runs once it has gone, or at the end if there is none.
        """
        self._script = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=descriptors,
            start_new_session=True,
        )
        commands = [[str(word) for word in command] for command in (program, afterwards)]
        self.tell(json.dumps([*commands, env if env is None else dict(env), list(descriptors), grace]))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.end()

    @property
    def exit_code(self) -> int | None:
        """The program's, once it has ended."""
        return self._script.poll()

    def tell(self, line: str) -> None:
        """Add to what `afterwards` reads on its stdin."""
        assert self._script.stdin
        with contextlib.suppress(BrokenPipeError):
            self._script.stdin.write(f"{line}\n".encode())
            self._script.stdin.flush()

    async def end(self) -> None:
        assert self._script.stdin
        with contextlib.suppress(BrokenPipeError):
            self._script.stdin.close()
        await asyncio.to_thread(self._script.wait)

    def dismiss(self) -> None:
        """There is nothing left to clear up. Only for one with no program."""
        with self._script:
            self._script.kill()


def _supervise(argv: list[str], env: dict[str, str] | None, descriptors: list[int], grace: float) -> int:
    try:
        program = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, env=env, pass_fds=descriptors, start_new_session=True
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return 127
    for descriptor in descriptors:
        os.close(descriptor)

    def end_group(number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(program.pid, number)

    def watch() -> None:
        while os.read(0, 4096):
            pass
        end_group(signal.SIGTERM)
        threading.Event().wait(grace)
        end_group(signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    code = program.wait()
    end_group(signal.SIGKILL)
    return code if code >= 0 else 128 - code


def _main() -> int:
    program, afterwards, env, descriptors, grace = json.loads(sys.stdin.buffer.readline())
    if program:
        code, told = _supervise(program, env, descriptors, grace), b""
    else:
        code, told = 0, sys.stdin.buffer.read()
    if afterwards:
        subprocess.run(afterwards, input=told, env=env, timeout=AFTERWARDS_SECONDS)
    return code


if __name__ == "__main__":
    sys.exit(_main())
