"""Reads the header of a Windows program. As a command, it prints what `read` finds in a file, as JSON."""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import pefile  # type: ignore[import-not-found,import-untyped,unused-ignore]

MACHINES = {0x14C: "x86", 0x8664: "x64", 0xAA64: "ARM64", 0x1C4: "ARM", 0x200: "Itanium"}
SUBSYSTEMS = {1: "driver", 2: "gui", 3: "console"}
IMPORTS, RESOURCES, SIGNATURE, DOTNET = 1, 2, 4, 14
MAX_IMPORTS = 500


class Unreadable(Exception):
    """It is no PE file, or a damaged one."""


@dataclass(frozen=True)
class Header:
    machine: str
    kind: str
    """`console`, `gui`, `dll`, `driver` or `other`."""
    dotnet: bool
    aslr: bool
    dep: bool
    signed: bool
    """Whether it carries a signature. Nothing here checks one."""
    imports: list[str]
    """The DLLs without which it cannot start."""
    product: str
    original_name: str
    """Both are from its version resource, and empty without one."""


def read(content: bytes) -> Header:
    try:
        image = pefile.PE(data=content, fast_load=True)
        image.parse_data_directories([IMPORTS, RESOURCES], import_dllnames_only=True)
    except Exception as error:
        # Damage shows as almost any exception.
        raise Unreadable(getattr(error, "value", "its header is damaged")) from error
    file, optional = image.FILE_HEADER, image.OPTIONAL_HEADER
    if any(each.PointerToRawData + each.SizeOfRawData > len(content) + 4096 for each in image.sections):
        raise Unreadable("it is cut short")
    present = {number for number, entry in enumerate(optional.DATA_DIRECTORY) if entry.Size}
    imports = getattr(image, "DIRECTORY_ENTRY_IMPORT", [])[:MAX_IMPORTS]
    blocks = (block for resource in getattr(image, "FileInfo", []) for block in resource)
    tables = (table.entries for block in blocks for table in getattr(block, "StringTable", []))
    names: dict[bytes, bytes] = next(tables, {})
    return Header(
        machine=MACHINES.get(file.Machine, f"machine {file.Machine:#x}"),
        kind="dll" if file.IMAGE_FILE_DLL else SUBSYSTEMS.get(optional.Subsystem, "other"),
        dotnet=DOTNET in present,
        aslr=optional.IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE and not file.IMAGE_FILE_RELOCS_STRIPPED,
        # A 64-bit process always has it.
        dep=optional.IMAGE_DLLCHARACTERISTICS_NX_COMPAT
        or image.PE_TYPE == pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS,
        signed=SIGNATURE in present,
        imports=[each.dll.decode(errors="replace")[:260] for each in imports],
        product=names.get(b"ProductName", b"").decode(errors="replace")[:260],
        original_name=names.get(b"OriginalFilename", b"").decode(errors="replace")[:260],
    )


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(read(Path(sys.argv[1]).read_bytes()))))
    except Unreadable as problem:
        sys.exit(str(problem))
