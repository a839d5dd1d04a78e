"""Fetches packages, resolved together, in sandboxes that reach nothing but their sources."""

import contextlib
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from prelude import egress, storage
from prelude.egress import Gate
from prelude.errors import UsageError
from prelude.packages.access import Access, Defaults
from prelude.packages.failures import cause, failure
from prelude.packages.wheels import Wheel
from prelude.sandbox import Capture, File, Sandbox
from prelude.scope import Package, parse_package
from prelude.settings import Settings

SCRIPT = Path(__file__).with_name("download.sh")
STEP_SECONDS = 15 * 60
MAX_BYTES = 1024 * 1024 * 1024
MAX_FILES = 2000
OUTPUT_BYTES = 32_000

_FILE_NAMES = {
    "pypi": re.compile(r"([^-/]+)-([^-/]+)-[^/]+\.whl|([^/]+)-([^-/]+?)\.(?:tar\.(?:gz|bz2|xz)|tgz|zip)"),
    "apt": re.compile(r"([^_/]+)_([^_/]+)_[^_/]+\.deb"),
}


@dataclass(frozen=True)
class Wanted:
    """Packages of one source, to be resolved and installed together."""

    packages: Sequence[Package]
    wheels: Sequence[Wheel] = ()

    @property
    def source(self) -> str:
        return self.packages[0].source if self.packages else "pypi"

    def __str__(self) -> str:
        return ", ".join([*(each.file for each in self.wheels), *map(str, self.packages)])


@dataclass(frozen=True)
class Download:
    hashes: dict[Package, str]
    """Each package that was asked for, with the version that was found, and its file's SHA-256."""
    files: dict[str, bytes]
    """What to install: the packages, and whatever they need."""


Start = Callable[[str, Access | None], contextlib.AbstractAsyncContextManager[tuple[Sandbox, Gate]]]
"""A fresh sandbox on an image, which reaches those sources or nothing."""


class Downloader:
    def __init__(self, start: Start, settings: Settings, shipped_image: str) -> None:
        """Only `shipped_image`, in which no package's code has run, is asked where the sources are."""
        self._start, self._settings, self._shipped_image = start, settings, shipped_image
        self._defaults: Defaults | None = None

    async def fetch(self, image: str, wanted: Wanted, check: Callable[[Package, str], None]) -> Download:
        """What `image` needs to have them. `check` sees each one's version and hash first, and may raise."""
        access = Access(wanted.source, self._settings, await self._ask_defaults(wanted))
        own = {each.file: each.content for each in wanted.wheels}
        specs = [str(each).partition(":")[2] for each in wanted.packages]
        async with self._start(image, access) as (sandbox, gate):
            await sandbox.put({f"asked/{name}": File(content) for name, content in own.items()})
            await _run(sandbox, gate, wanted, wanted.source, *specs, *(f"./asked/{name}" for name in own))
            files = await _collect(sandbox, wanted.source) | own
        hashes = dict(_identify(each, files) for each in wanted.packages)
        for found, sha256 in hashes.items():
            check(found, sha256)
        if archives := [name for name in files if not name.endswith((".whl", ".deb"))]:
            # To learn a source archive's name, pip ran its code, which could have swapped any file since.
            async with self._start(image, access) as (sandbox, gate):
                await sandbox.put({f"asked/{name}": File(files.pop(name)) for name in archives})
                await _run(sandbox, gate, wanted, "build", *specs)
                built = await _collect(sandbox, "pypi")
            # A build may not bring its own copy of a wheel that was downloaded.
            taken = {_named_by("pypi", name)[0] for name in files}
            files |= {name: built[name] for name in built if _named_by("pypi", name)[0] not in taken}
        return Download(hashes, files)

    async def _ask_defaults(self, wanted: Wanted) -> Defaults:
        if self._defaults is None:
            async with self._start(self._shipped_image, None) as (sandbox, _):
                answer = await _run(sandbox, None, wanted, "defaults")
            self._defaults = storage.parse(answer.encode(), Defaults, "The tools image's package sources")
        return self._defaults


async def _run(sandbox: Sandbox, gate: Gate | None, wanted: Wanted, step: str, *specs: str) -> str:
    output = Capture(OUTPUT_BYTES)
    argv = ["sh", "-euc", SCRIPT.read_text(), SCRIPT.name, step, *specs]
    ended = await sandbox.run(argv, output.add, timeout=STEP_SECONDS)
    if ended.exit_code == 0:
        return str(output.stdout)
    if ended.timed_out or ended.explanation:
        advice = ended.explanation or f"It took more than {STEP_SECONDS // 60} minutes."
    else:
        advice = (gate and _fault_of_source(gate)) or cause(str(output.stderr)) or "The cause is above."
    what = "build" if step == "build" else "fetch"
    raise failure(f"Could not {what} {wanted}", str(output.stderr), advice)


def _fault_of_source(gate: Gate) -> str | None:
    """pip takes a source that fails for one that lacks the package."""
    if gate.trouble and gate.trouble.startswith(egress.Refusal.phrase):
        return (
            "It asked for more than reading the package sources. If a mirror sends downloads to "
            "another host, add that to images.packageHosts in config.json; the audit log names it."
        )
    if gate.trouble:
        return f"{gate.trouble.split('. ')[0].rstrip('.')}. Check `images` in config.json, and SSL_CERT_FILE."
    last = gate.latest[-1] if gate.latest else None
    if last and last.url and last.status and (last.status in (401, 403, 429) or last.status >= 500):
        advice = "Check its user and password" if last.status in (401, 403) else "Try later, or set a mirror"
        return f"The source {last.url.origin} answered {last.status}. {advice} under `images` in config.json."
    return None


async def _collect(sandbox: Sandbox, source: str) -> dict[str, bytes]:
    names = [path.name for path in await sandbox.list_files("needed") if path.name == str(path)]
    if len(names) > MAX_FILES:
        raise UsageError(f"The packages need more than {MAX_FILES:,} others.")
    files, room = {}, MAX_BYTES
    for name in names:
        if _FILE_NAMES[source].fullmatch(name):
            files[name] = await sandbox.get(f"needed/{name}", room)
            room -= len(files[name])
    return files


def _named_by(source: str, file: str) -> tuple[str, str]:
    """The package's name and its version."""
    match = _FILE_NAMES[source].fullmatch(unquote(file))
    name, version = filter(None, match.groups()) if match else ("", "")
    return re.sub(r"[._-]+", "-", name.lower()) if source == "pypi" else name, version


def _identify(package: Package, files: Mapping[str, bytes]) -> tuple[Package, str]:
    """The version comes from the file's name, and so must pass as one that a person could have typed."""
    with contextlib.suppress(ValueError):
        [file] = [name for name in files if _named_by(package.source, name)[0] == package.name]
        found = Package(package.source, package.name, _named_by(package.source, file)[1])
        return parse_package(str(found)), hashlib.sha256(files[file]).hexdigest()
    raise UsageError(f"The source did not answer {package} with one file that names its version.")
