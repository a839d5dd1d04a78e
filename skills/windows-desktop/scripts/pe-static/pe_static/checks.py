"""What can be wrong with a header. No I/O."""

from collections.abc import Iterator

from executable import Header
from toolkit.static import Flaw


def aslr(header: Header) -> Iterator[Flaw]:
    if not header.aslr:
        expected = "It can be loaded at a random address: link with /DYNAMICBASE, and keep its relocations."
        actual = "It is always at one address, which makes any memory error easier to exploit."
        yield Flaw("Built without ASLR", "low", "header", expected, actual)


def dep(header: Header) -> Iterator[Flaw]:
    if not header.dep:
        expected = "Its data cannot be run as code: link with /NXCOMPAT."
        yield Flaw("Built without DEP", "low", "header", expected, "It is 32-bit, and lacks NX_COMPAT.")
