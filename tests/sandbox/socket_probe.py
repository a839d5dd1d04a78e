"""Prints, for each family, the calls by which a socket can be made. None is bound or connected."""

import ctypes
import json
import mmap
import os
import struct

FAMILIES = {"inet": 2, "vsock": 40}
# int call(int number, int first, int second), through the kernel's entry for 32-bit code.
INT_80 = bytes.fromhex("53 89f8 89f3 89d1 31d2 cd80 5b c3")
MAP_32BIT = 0x40


def ways(family):
    libc = ctypes.CDLL(None)
    made = {"socket": libc.socket(family, 1, 0)}
    if os.uname().machine == "x86_64":
        # The kernel reads only the low half of the family.
        made["wide"] = libc.syscall(41, ctypes.c_ulong(1 << 32 | family), 1, 0)
        page = mmap.mmap(
            -1, 4096, mmap.MAP_PRIVATE | MAP_32BIT, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        )
        page.write(INT_80.ljust(16) + struct.pack("3i", family, 1, 0))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        call = ctypes.CFUNCTYPE(*[ctypes.c_int] * 4)(address)
        made |= {"32-bit": call(359, family, 1), "socketcall": call(102, 1, address + 16)}
    return [way for way, descriptor in made.items() if descriptor >= 0 and os.fstat(descriptor)]


if __name__ == "__main__":
    print(json.dumps({name: ways(family) for name, family in FAMILIES.items()}))
