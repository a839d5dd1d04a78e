"""Runs a command of the host's to its end."""

import asyncio
import contextlib
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL

from prelude.text import one_line

KEPT_BYTES = 8192


async def run(command: Sequence[str], env: Mapping[str, str], seconds: float) -> str:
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


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
