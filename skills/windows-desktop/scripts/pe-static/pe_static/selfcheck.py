"""The checks against a 32-bit header with neither ASLR nor DEP, and against its clean twin."""

import struct
import tempfile
from pathlib import Path

from toolkit import twins

PLANTED = {("The program's header", "Built without ASLR"), ("The program's header", "Built without DEP")}
DYNAMIC_BASE, NX_COMPAT = 0x40, 0x100


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        defective, clean = Path(folder, "defective.exe"), Path(folder, "clean.exe")
        defective.write_bytes(_program(0))
        clean.write_bytes(_program(DYNAMIC_BASE | NX_COMPAT))
        return twins.selfcheck(str(defective), str(clean), PLANTED, {}, seconds=120)


def _program(characteristics: int) -> bytes:
    """A console program's headers, and no sections."""
    dos = struct.pack("<2s58xI", b"MZ", 64)
    file = struct.pack("<4sH14xHH", b"PE", 0x14C, 224, 0x102)
    optional = struct.pack("<H26xIII28xHH20xI128x", 0x10B, 0x400000, 4096, 512, 3, characteristics, 16)
    return (dos + file + optional).ljust(512, b"\0")
