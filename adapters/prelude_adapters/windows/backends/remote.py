"""A VM that the user already has, reverted by the user's own commands."""

import asyncio
import contextlib
import shlex
import socket

from prelude.device import Host, NoDevice, lease
from prelude.text import one_line
from prelude_adapters.windows.backends import host_command
from prelude_adapters.windows.backends.machine import Network
from prelude_adapters.windows.backends.vm import VirtualMachine, reaches_the_host
from prelude_adapters.windows.config import PLACE, Remote
from prelude_adapters.windows.guest import Guest, System


class RemoteMachine(VirtualMachine):
    backend = "remote"

    def __init__(self, host: Host, config: Remote) -> None:
        super().__init__(host, config)
        self._config, self._port = config, config.port or config.usual_port
        self._lease: contextlib.AsyncExitStack | None = None

    async def boot(self, guest_program: bytes) -> None:
        if not self._lease:
            held, host = contextlib.AsyncExitStack(), self._config.host.lower()
            # Behind a forwarded port, the port tells one VM from another.
            name = f"{host}:{self._port}" if host in ("localhost", "127.0.0.1") else host
            await held.enter_async_context(lease(f"the VM at {name}", self._host.note))
            self._lease = held
        await self._revert()
        await self._attach(self._config.host, self._port, guest_program)

    async def check_network(self, guest: Guest, system: System) -> Network:
        ways = ["has a default route"] * system.has_default_route + await guest.ways_out()
        own = await asyncio.to_thread(self._own_address)
        if await reaches_the_host(guest, own, own):
            ways.append("reached a port of this machine's")
        if ways and not self._config.uncontained:
            raise NoDevice(
                f"The VM {' and '.join(ways)}, so the app could get past the scope. "
                "Put it on a network with no gateway, turn IPv6 off as prepare.ps1 does, and firewall it "
                f"from this machine, or set {PLACE}.remote.uncontained to true."
            )
        found = " and ".join(ways) or "has no gateway and no IPv6, and did not reach a port of this machine's"
        caveats = ["The VM was not contained: the scope held only for requests through the proxy."] * bool(
            ways
        )
        proxy = await self._host.proxy_socket()
        if port := await self._use(lambda: self._transport.tunnel(proxy)):
            way = "The proxy reaches it through SSH."
        else:
            way = "The proxy does not reach it."
            caveats.append("The app had no way to the run's proxy, which needs SSH with port forwarding.")
        description = f"Its network is the user's to contain. From inside, it {found}. {way}"
        return Network(description, f"127.0.0.1:{port}" if port else None, tuple(caveats))

    async def release(self) -> None:
        await self.halt()
        held, self._lease = self._lease, None
        if held:
            async with held:
                try:
                    # Or the app, and the trust in the run's CA, would stay in a running VM.
                    await self._revert()
                except NoDevice as error:
                    self._host.note(str(error))

    async def _revert(self) -> None:
        for command in self._config.revert:
            try:
                await host_command.run(command, self._host.settings.environ, self.boot_seconds)
            except OSError as error:
                raise NoDevice(
                    f"The VM could not be reverted by `{one_line(shlex.join(command))}` "
                    f"({error.strerror or error}). "
                    f"Check {PLACE}.remote.revert in config.json."
                ) from error

    def _own_address(self) -> str:
        """This machine's address on the way to the VM. Connecting a datagram socket sends nothing."""
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.connect((self._config.host, self._port))
                return str(probe.getsockname()[0])
        except OSError as error:
            raise NoDevice(
                f"The VM's network cannot be checked. Give {PLACE}.remote.host an IPv4 address."
            ) from error
