"""Processes of the host's that are cleared up when this one ends, even if it is killed."""

import asyncio
import contextlib
import os
import signal
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from subprocess import DEVNULL, PIPE
from typing import IO

from prelude.text import one_line

# Each reads a pipe that only this process holds open, and acts when it closes.
WHILE_OPEN = 'exec 3<&0 </dev/null; (cat <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'
ONCE_CLOSED = 'cat; exec "$@"'
WIND_UP_SECONDS = 60
KEPT_BYTES = 8192

Environment = Mapping[str, str]


def running(
    command: Sequence[str],
    env: Environment,
    output: IO[bytes] | int = DEVNULL,
    descriptors: Sequence[int] = (),
) -> contextlib.AbstractAsyncContextManager[asyncio.subprocess.Process]:
    """Run a command, which is killed with its children at the end."""
    return _tethered(WHILE_OPEN, command, env, output, descriptors)


def afterwards(command: Sequence[str], env: Environment) -> contextlib.AbstractAsyncContextManager[object]:
    """Run a command at the end."""
    return _tethered(ONCE_CLOSED, command, env, DEVNULL)


async def run(command: Sequence[str], env: Environment, seconds: float) -> str:
    """Run a command to its end, and return what it printed. Raises `OSError`, with the cause as a clause."""
    # Not a pipe, which a VM that the command starts would hold open.
    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_exec(
            *command, env=env, stdin=DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            raise OSError(f"it did not end in {seconds:.0f} s") from None
        finally:
            _kill(process)
        output.seek(0)
        printed = output.read(KEPT_BYTES).decode(errors="replace").strip()
    if process.returncode:
        raise OSError(f"it exited with {process.returncode}: {one_line(printed, 400).rstrip('.')}")
    return printed


@contextlib.asynccontextmanager
async def _tethered(
    script: str,
    command: Sequence[str],
    env: Environment,
    output: IO[bytes] | int,
    descriptors: Sequence[int] = (),
) -> AsyncIterator[asyncio.subprocess.Process]:
    process = await asyncio.create_subprocess_exec(
        "/bin/sh",
        "-c",
        script,
        "sh",
        *command,
        env=env,
        stdin=PIPE,
        stdout=output,
        stderr=output,
        pass_fds=descriptors,
        start_new_session=True,
    )
    assert process.stdin
    try:
        yield process
    finally:
        process.stdin.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), WIND_UP_SECONDS)
        _kill(process)


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
