"""Rewrites a tar from a container, so that the engine unpacks only what was counted here."""

import tarfile
from typing import IO

from prelude.sandbox.docker import disk

KINDS = (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE)
BLOCK_BYTES = 4096


def repack(source: IO[bytes], sink: IO[bytes], limit_mb: int) -> None:
    """Raises `DiskFull`, or `tarfile.TarError` for anything but files, folders and links."""
    room = limit_mb * disk.MB
    try:
        with tarfile.open(fileobj=source, mode="r:") as given, tarfile.open(fileobj=sink, mode="w") as clean:
            for member in given:
                if member.type not in KINDS or member.size < 0:
                    raise tarfile.TarError("it holds a special file")
                if (room := room - max(member.size, BLOCK_BYTES)) < 0:
                    raise disk.over(limit_mb)
                plain = tarfile.TarInfo(member.name)
                for field in ("type", "mode", "uid", "gid", "mtime", "linkname"):
                    setattr(plain, field, getattr(member, field))
                plain.size = member.size if member.isreg() else 0
                clean.addfile(plain, given.extractfile(member) if member.isreg() else None)
    except (ValueError, OverflowError, MemoryError, RecursionError) as error:
        raise tarfile.TarError("it is malformed") from error
