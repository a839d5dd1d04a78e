"""Runs a command, and prints a tar of all that it changed: changes.py FOLDER_TO_IGNORE COMMAND...

It runs in a container under gVisor, which keeps what is written where the engine cannot save it.
"""

import os
import stat
import subprocess
import sys
import tarfile
from collections.abc import Iterator

Listing = dict[str, tuple[int, ...]]


def _walk(folder: str, ignored: set[str]) -> Iterator[tuple[str, tuple[int, ...]]]:
    for entry in list(os.scandir(folder)):
        if entry.path not in ignored:
            found = entry.stat(follow_symlinks=False)
            owner = (found.st_mode, found.st_uid, found.st_gid)
            if stat.S_ISDIR(found.st_mode):
                yield entry.path, owner
                yield from _walk(entry.path, ignored)
            elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                yield entry.path, (*owner, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _write(before: Listing, after: Listing) -> None:
    # A tar cannot delete. So a folder that lost something is replaced by a file, and then sent whole.
    shrunk = {os.path.dirname(path) for path in before.keys() - after.keys()}
    if "/" in shrunk:
        sys.exit("It removed something from the root folder, which cannot be saved.")
    whole: set[str] = set()
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
        for path, facts in after.items():
            if os.path.dirname(path) in whole:
                whole.add(path)
            elif path in shrunk:
                whole.add(path)
                archive.addfile(tarfile.TarInfo(path[1:]))
            if path in whole or before.get(path) != facts:
                archive.add(path, recursive=False)


def main(folder: str, *command: str) -> None:
    with open("/proc/mounts") as mounts:
        ignored = {folder, *(line.split()[1] for line in mounts)}
    before = dict(_walk("/", ignored))
    if status := subprocess.call(command, stdout=sys.stderr):
        sys.exit(status)
    _write(before, dict(_walk("/", ignored)))


if __name__ == "__main__":
    main(*sys.argv[1:])
