"""Prelude's filter of system calls, for a container in which no guest can be trusted to close vsock.

It takes the place of the engine's own, as an engine accepts only one. So it lists what is allowed: what
ordinary programs need, and sockets of four families. `socketcall`, which hides the family, is refused whole.
"""

from pathlib import Path

PROFILE = Path(__file__).with_suffix(".json")


def option(brand: str) -> str:
    """Docker takes the profile itself, and Podman the name of a file on its machine."""
    return f"seccomp={PROFILE if brand == 'Podman' else PROFILE.read_text()}"
