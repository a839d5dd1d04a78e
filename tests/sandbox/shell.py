import asyncio
from dataclasses import dataclass
from pathlib import Path

from prelude.sandbox import Capture, Exit

PATIENCE = 120
"""Only keeps a broken test from hanging."""

SOCKET_PROBE = Path(__file__).with_name("socket_probe.py").read_text()


@dataclass
class Ran:
    exit: Exit
    stdout: str
    stderr: str


async def sh(sandbox, script, timeout=PATIENCE, **options):
    output = Capture(100_000)
    ended = await sandbox.run(["bash", "-c", script], output.add, timeout=timeout, **options)
    return Ran(ended, str(output.stdout), str(output.stderr))


async def out(sandbox, script, **options):
    """What a script that must succeed printed."""
    ran = await sh(sandbox, script, **options)
    assert ran.exit.exit_code == 0, ran
    return ran.stdout.strip()


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.05)
