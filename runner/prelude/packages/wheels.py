"""A wheel of the user's own. The host reads its name and the list of its commands, and runs none of it."""

import hashlib
import io
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from prelude import storage
from prelude.errors import UsageError
from prelude.scope import Package, parse_package
from prelude.text import one_line

MAX_BYTES, MAX_ENTRY_POINTS_BYTES = 200 * 1024 * 1024, 1024 * 1024

_FILE_NAME = re.compile(r"([A-Za-z0-9][\w.]*)-(\d[\w.!+]*)(?:-[\w.]+){3,4}\.whl", re.ASCII)
_COMMAND = re.compile(r"\w[\w.+-]{0,199}")


@dataclass(frozen=True)
class Wheel:
    file: str
    package: Package
    content: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        if not (named := _FILE_NAME.fullmatch(path.name)) or len(named[1]) > 100:
            raise UsageError(
                f"{one_line(path.name)} is not named like a wheel, as tool-1.0-py3-none-any.whl is. "
                "Give it the name that its build gave it."
            )
        name = parse_package(f"pypi:{named[1].rstrip('._')}").name
        return cls(path.name, Package("pypi", name, named[2]), storage.read(path, MAX_BYTES))

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def commands(self) -> list[str]:
        found = []
        try:
            with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
                names = archive.namelist()
                found += [m[1] for each in names if (m := re.fullmatch(r"[^/]+\.data/scripts/([^/]+)", each))]
                listed = [each for each in names if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", each)]
                for member in map(archive.getinfo, listed[:1]):
                    # The other methods inflate without bound, however little is read.
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("its list of commands is not compressed with deflate")
                    with archive.open(member) as file:
                        found += _console_scripts(file.read(MAX_ENTRY_POINTS_BYTES).decode("utf-8-sig"))
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError) as error:
            raise UsageError(f"{self.file} is not a readable wheel: {one_line(str(error))}.") from error
        return sorted({each for each in found if _COMMAND.fullmatch(each)})


def _console_scripts(entry_points: str) -> list[str]:
    section, names = "", []
    for line in map(str.strip, entry_points.splitlines()):
        if line.startswith("["):
            section = line.strip("[] ")
        elif section in ("console_scripts", "gui_scripts") and "=" in line:
            names.append(line.partition("=")[0].strip())
    return names
