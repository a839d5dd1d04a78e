"""Locks between processes, each on an open file. The kernel ends one with its holder, however that ends."""

import fcntl
import os
from pathlib import Path
from typing import IO, BinaryIO

from prelude import storage

# Not under PRELUDE_HOME, since two homes can share one engine or one device.
MACHINE_WIDE = Path("/tmp")


def take(file: IO[bytes], *, shared: bool = False) -> bool:
    """False, at once, if another holds it."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for(file: IO[bytes], *, shared: bool = False) -> None:
    fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def machine_wide(name: str) -> BinaryIO:
    """The file behind a lock that all of this user's homes share."""
    path = MACHINE_WIDE / f"prelude-{os.getuid()}-{name}.lock"
    return open(path, "ab", opener=lambda name, flags: storage.for_owner(name, flags | os.O_NOFOLLOW))
