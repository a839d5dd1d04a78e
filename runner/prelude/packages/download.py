"""Fetches a package in sandboxes that reach nothing but its sources."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from prelude import egress, storage
from prelude.egress import Gate
from prelude.errors import UsageError
from prelude.packages.access import Access, Defaults
from prelude.packages.output import failure
from prelude.sandbox import Capture, File, Sandbox
from prelude.scope import Package, parse_package
from prelude.settings import Settings

SCRIPT = Path(__file__).with_name("download.sh")
STEP_SECONDS = 15 * 60
MAX_BYTES = 1024 * 1024 * 1024
MAX_FILES = 2000

_VERSIONS = {
    "pypi": re.compile(r"[^-/]+-([^-/]+)-[^/]+\.whl|[^/]+-([^-/]+?)\.(?:tar\.gz|tar\.bz2|tgz|zip)"),
    "apt": re.compile(r"[^_/]+_([^_/]+)_[^_/]+\.deb"),
}


@dataclass(frozen=True)
class Download:
    package: Package
    """With the version that was found."""
    sha256: str
    files: dict[str, bytes]
    """What to install: the package, and whatever it needs."""


Start = Callable[[str, Access | None], contextlib.AbstractAsyncContextManager[tuple[Sandbox, Gate]]]
"""A fresh sandbox on an image, which reaches those sources or nothing."""


class Downloader:
    def __init__(self, start: Start, settings: Settings, shipped_image: str) -> None:
        """Only `shipped_image`, in which no package's code has run, is asked where the sources are."""
        self._start, self._settings, self._shipped_image = start, settings, shipped_image
        self._defaults: Defaults | None = None

    async def fetch(self, image: str, package: Package, check: Callable[[str, str], None]) -> Download:
        """What `image` needs to have the package. `check` sees its version and hash first, and may raise."""
        access = Access(package.source, self._settings, await self._ask_defaults(package))
        async with self._start(image, access) as (sandbox, gate):
            await _run(sandbox, gate, package.source, package)
            asked = await _collect(sandbox, "asked", "")
            found, sha256 = _identify(package, asked)
            check(found.version or "", sha256)
            if package.source == "apt":
                return Download(found, sha256, await _collect(sandbox, "needed", ".deb") | asked)
        # To learn a source archive's name, pip ran its code, which could have swapped any file since.
        async with self._start(image, access) as (sandbox, gate):
            await sandbox.put({f"asked/{name}": File(content) for name, content in asked.items()})
            await _run(sandbox, gate, "wheels", found)
            return Download(found, sha256, await _collect(sandbox, "needed", ".whl"))

    async def _ask_defaults(self, package: Package) -> Defaults:
        if self._defaults is None:
            async with self._start(self._shipped_image, None) as (sandbox, _):
                answer = await _run(sandbox, None, "defaults", package)
            self._defaults = storage.parse(answer.encode(), Defaults, "The tools image's package sources")
        return self._defaults


async def _run(sandbox: Sandbox, gate: Gate | None, step: str, package: Package) -> str:
    output = Capture(8000)
    argv = ["sh", "-euc", SCRIPT.read_text(), SCRIPT.name, step, package.name, str(package).partition(":")[2]]
    ended = await sandbox.run(argv, output.add, timeout=STEP_SECONDS)
    if ended.exit_code == 0:
        return str(output.stdout)
    if ended.timed_out or ended.explanation:
        advice = ended.explanation or f"It took more than {STEP_SECONDS // 60} minutes."
    elif gate and gate.trouble and gate.trouble.startswith(egress.Refusal.phrase):
        advice = "It asked for more than reading the package sources. If a mirror sends downloads to "
        advice += "another host, add that to images.packageHosts in config.json; the audit log names it."
    elif gate and gate.trouble:
        advice = (
            f"{gate.trouble.split('. ')[0].rstrip('.')}. Check `images` in config.json, and SSL_CERT_FILE."
        )
    else:
        advice = "Check its name and version."
    raise failure(f"Could not fetch {package}", str(output.stderr), advice)


async def _collect(sandbox: Sandbox, folder: str, suffix: str) -> dict[str, bytes]:
    names = [path.name for path in await sandbox.list_files(folder) if path.name == str(path)]
    if len(names) > MAX_FILES:
        raise UsageError(f"The package needs more than {MAX_FILES:,} others.")
    files, room = {}, MAX_BYTES
    for name in names:
        if name.endswith(suffix):
            files[name] = await sandbox.get(f"{folder}/{name}", room)
            room -= len(files[name])
    return files


def _identify(package: Package, asked: Mapping[str, bytes]) -> tuple[Package, str]:
    """The version comes from the file's name, and so must pass as one that a person could have typed."""
    with contextlib.suppress(ValueError):
        [(name, content)] = asked.items()
        if match := _VERSIONS[package.source].fullmatch(unquote(name)):
            found = Package(package.source, package.name, match[match.lastindex or 0])
            return parse_package(str(found)), hashlib.sha256(content).hexdigest()
    raise UsageError(f"The source did not answer {package} with one file that names its version.")
