"""The user's Windows disk image, booted by QEMU on an overlay that is thrown away."""

import os
import shlex
import shutil
import socket
import sys
import tempfile
from pathlib import Path

from prelude.device import Host, NoDevice
from prelude.errors import UsageError
from prelude.text import one_line
from prelude_adapters.windows.backends import tether
from prelude_adapters.windows.backends.machine import Network
from prelude_adapters.windows.backends.vm import VirtualMachine, reaches_the_host
from prelude_adapters.windows.config import PLACE, Qemu
from prelude_adapters.windows.guest import Guest, System
from prelude_adapters.windows.transports import relay

PROGRAM = "qemu-system-x86_64"
RESTRICTIONS = "restrict=on,ipv6=off"
# Addresses in QEMU's own network. An unrestricted guest finds the host's loopback at the first.
THE_HOST, PROXY, PROXY_PORT = "10.0.2.2", "10.0.2.100", 3128


def command(config: Qemu, login_port: int, proxy: Path) -> list[str]:
    # A `guestfwd` to a socket carries only one connection, and one to a command any number.
    to_proxy = shlex.join([sys.executable, "-IS", relay.__file__, str(proxy)])
    network = [
        f"user,id=net,{RESTRICTIONS}",
        f"hostfwd=tcp:127.0.0.1:{login_port}-:{config.usual_port}",
        f"guestfwd=tcp:{PROXY}:{PROXY_PORT}-cmd:{_quoted(to_proxy)}",
    ]
    return [
        PROGRAM,
        *("-nodefaults", "-no-user-config", "-display", "none", "-vga", "std"),
        *("-machine", f"q35,accel={'hvf' if sys.platform == 'darwin' else 'kvm'}:tcg", "-cpu", "max"),
        *("-m", str(config.memory_mb), "-smp", str(config.cpus)),
        # It holds for every drive, also those in `arguments`. QEMU unlinks each overlay once it is open.
        "-snapshot",
        *("-drive", f"file={_quoted(str(config.image))},format={config.format},if=ide"),
        *("-netdev", ",".join(network), "-device", "e1000e,netdev=net,romfile="),
        *config.arguments,
    ]


class QemuMachine(VirtualMachine):
    backend = "qemu"

    def __init__(self, host: Host, config: Qemu) -> None:
        super().__init__(host, config)
        self._config = config
        if not (config.image.is_file() and os.access(config.image, os.R_OK)):
            raise UsageError(
                f"Cannot read the disk image {config.image}. Check {PLACE}.qemu.image in config.json."
            )

    async def boot(self, guest_program: bytes) -> None:
        env = {
            name: value for name, value in self._host.settings.environ.items() if name in ("PATH", "TMPDIR")
        }
        if not shutil.which(PROGRAM, path=env.get("PATH")):
            raise NoDevice(f"{PROGRAM} is not installed. Install QEMU, such as Debian's qemu-system-x86.")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._host.note(f"Booting {Path(self._config.image).name}.")
        self._log = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        argv = command(self._config, port, await self._host.proxy_socket())
        self._process = await self._running.enter_async_context(tether.running(argv, env, self._log))
        await self._attach("127.0.0.1", port, guest_program)

    async def check_network(self, guest: Guest, system: System) -> Network:
        if await reaches_the_host(guest, "127.0.0.1", THE_HOST):
            raise NoDevice(
                f"The VM reached a port of this machine's. Take any network out of {PLACE}.qemu.arguments."
            )
        if not await guest.reaches(PROXY, PROXY_PORT):
            raise NoDevice("The VM cannot reach the run's proxy. Check that it gets its address by DHCP.")
        return Network(
            "QEMU lets it reach only the run's proxy. From inside, "
            "that answered and another port of the host did not.",
            f"{PROXY}:{PROXY_PORT}",
            ("A program that ignores the system's proxy had no network.",),
        )

    def _ended(self) -> str | None:
        if self._process.returncode is None or self._log.closed:
            return None
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 400))
        said = one_line(self._log.read().decode(errors="replace"), 400)
        return f"QEMU ended with {self._process.returncode}. {said} Check {PLACE}.qemu, and the free memory."


def _quoted(value: str) -> str:
    return value.replace(",", ",,")
