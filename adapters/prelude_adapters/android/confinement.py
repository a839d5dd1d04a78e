"""Keeps the emulator and its adb server from the user's files, processes and network.

An app that breaks out of the emulator finds the system's programs, the folders named here, and the proxy.
"""

import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from prelude.device import NoDevice
from prelude.text import one_line

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys")
# Tries a file that it was not given, and shows that it ran.
PROOF = 'cat "$1" 2>/dev/null || echo confined'
OR_ACCEPT = 'To run it with all your rights, add "unconfined": true to devices.android in config.json.'


@dataclass(frozen=True)
class Confinement:
    reads: Sequence[Path]
    writes: Sequence[Path]
    ports: Sequence[int]
    """On loopback, for macOS. On Linux it has a network of its own."""

    def command(self, environ: Mapping[str, str]) -> list[str]:
        """The words to put before a command."""
        if sys.platform == "darwin":
            return ["/usr/bin/sandbox-exec", "-p", self._seatbelt_profile()]
        if not (bubblewrap := shutil.which("bwrap", path=environ.get("PATH"))):
            raise NoDevice(f"The emulator runs inside bubblewrap. Install that package. {OR_ACCEPT}")
        mounts = [
            *(("--ro-bind-try", path) for path in (*SYSTEM, *self.reads)),
            *(("--bind", path) for path in self.writes),
            ("--dev-bind-try", "/dev/kvm"),
        ]
        return [
            *(bubblewrap, "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--chdir", "/"),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
            *(str(word) for option, path in mounts for word in (option, path, path)),
            "--",
        ]

    async def prove(self, environ: Mapping[str, str]) -> None:
        """Raises `NoDevice` unless a confined command runs, and cannot read a file of the user's."""
        with tempfile.NamedTemporaryFile(dir="/tmp") as private:
            argv = [*self.command(environ), "/bin/sh", "-c", PROOF, "sh", private.name]
            done = await asyncio.to_thread(
                subprocess.run, argv, env=environ, stdin=subprocess.DEVNULL, capture_output=True
            )
        if done.stdout != b"confined\n":
            cause = one_line(done.stderr.decode(errors="replace"), 300) or f"it could read {private.name}"
            raise NoDevice(
                f"The emulator cannot be confined: {cause.rstrip('.')}. Check devices.android.share, and "
                f"that bubblewrap may make user namespaces. {OR_ACCEPT}"
            )

    def _seatbelt_profile(self) -> str:
        def under(*paths: Path) -> str:
            return " ".join(
                f"(subpath {json.dumps(str(each.resolve()), ensure_ascii=False)})" for each in paths
            )

        ports = " ".join(f'(remote ip "localhost:{port}")' for port in self.ports)
        given, private = under(*self.reads, *self.writes), under(*map(Path, ("/Users", "/Volumes", "/tmp")))
        # A later rule wins.
        return f"""(version 1) (allow default)
            (deny file-read-data {private} (subpath "/private/var/folders")) (allow file-read-data {given})
            (deny file-write*) (allow file-write* (subpath "/dev") {under(*self.writes)})
            (deny network-outbound) (allow network-outbound {ports} {given})
            (deny signal) (allow signal (target same-sandbox))
            (deny appleevent-send lsopen job-creation)"""
