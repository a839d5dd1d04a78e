"""Keeps an emulator from the user's files, processes and network.

An app that breaks out of its virtual machine finds the system's programs, and the paths named here.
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
from typing import Annotated

from pydantic import Field

from prelude.device import NoDevice
from prelude.settings import Section
from prelude.text import one_line

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys")
# Tries a file that it was not given, and shows that it ran.
PROOF = '(true <"$1") 2>/dev/null || echo confined'


class Confinable(Section):
    """The settings of a backend that runs an emulator."""

    share: tuple[Annotated[str, Field(pattern=r"^(/|~/)")], ...] = ()
    """More paths that it may read."""
    unconfined: bool = False


@dataclass(frozen=True)
class Confinement:
    config: Confinable
    place: str
    """Where `config` is in config.json."""
    reads: Sequence[Path]
    writes: Sequence[Path]
    ports: Sequence[int]
    """On loopback, for macOS. On Linux it has a network of its own."""

    async def prefix(self, environ: Mapping[str, str]) -> list[str]:
        """The words to put before a command. Raises `NoDevice` unless they are seen to confine one."""
        if self.config.unconfined:
            return []
        shared = [Path(environ.get("HOME", "/"), each.removeprefix("~/")) for each in self.config.share]
        reads = [*self.reads, *shared]
        words = self._seatbelt(reads) if sys.platform == "darwin" else self._bubblewrap(reads, environ)
        with tempfile.NamedTemporaryFile(dir="/tmp") as private:
            argv = [*words, "/bin/sh", "-c", PROOF, "sh", private.name]
            done = await asyncio.to_thread(
                subprocess.run, argv, env={}, stdin=subprocess.DEVNULL, capture_output=True
            )
        if done.stdout != b"confined\n":
            cause = one_line(done.stderr.decode(errors="replace"), 300) or f"it could read {private.name}"
            raise self._refusal(
                cause.rstrip("."), f"Check {self.place}.share, and that bubblewrap may make user namespaces"
            )
        return words

    def _refusal(self, cause: str, fix: str) -> NoDevice:
        return NoDevice(
            f"The emulator cannot be confined: {cause}. {fix}. To run it with all your rights, add "
            f'"unconfined": true to {self.place} in config.json.'
        )

    def _bubblewrap(self, reads: Sequence[Path], environ: Mapping[str, str]) -> list[str]:
        if not (bubblewrap := shutil.which("bwrap", path=environ.get("PATH"))):
            raise self._refusal("bubblewrap is missing", "Install that package")
        mounts = [
            *(("--ro-bind-try", path) for path in (*SYSTEM, *reads)),
            *(("--bind", path) for path in self.writes),
            ("--dev-bind-try", "/dev/kvm"),
        ]
        return [
            *(bubblewrap, "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--chdir", "/"),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
            *(str(word) for option, path in mounts for word in (option, path, path)),
            "--",
        ]

    def _seatbelt(self, reads: Sequence[Path]) -> list[str]:
        def under(*paths: Path) -> str:
            return " ".join(
                f"(subpath {json.dumps(str(each.resolve()), ensure_ascii=False)})" for each in paths
            )

        ports = " ".join(f'(remote ip "localhost:{port}")' for port in self.ports)
        given, private = under(*reads, *self.writes), under(*map(Path, ("/Users", "/Volumes", "/tmp")))
        # A later rule wins.
        profile = f"""(version 1) (allow default)
            (deny file-read-data {private} (subpath "/private/var/folders")) (allow file-read-data {given})
            (deny file-write*) (allow file-write* (subpath "/dev") {under(*self.writes)})
            (deny network-outbound) (allow network-outbound {ports} {given})
            (deny signal) (allow signal (target same-sandbox))
            (deny appleevent-send lsopen job-creation)"""
        return ["/usr/bin/sandbox-exec", "-p", profile]
