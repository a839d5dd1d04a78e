"""A service from the user's own image, with no network beyond the scope."""

import asyncio
import functools
import re
from collections.abc import Mapping

from prelude import egress, images
from prelude.errors import UsageError
from prelude.images.steps import archive
from prelude.job.job import Job
from prelude.sandbox import Capture, Sandbox
from prelude.sandbox.docker.service import ServiceContainer
from prelude.scope import parse_url
from prelude.targets.service import Instance, Service
from prelude.targets.target import TargetLost
from prelude.text import one_line

# No spelling of the service's port may lead to whatever the host itself serves there.
LOOPBACK = ("localhost", "127.0.0.1", "::1")
BUNDLE = "/run/prelude/ca.pem"

_NAME = re.compile(r"[a-z0-9][\w-]*(?:[./:@]\w[\w-]*)*", re.ASCII | re.IGNORECASE)


class ImageService(Service):
    """Its address is on localhost, which servers that check the Host header accept."""

    def __init__(self, name: str, port: int) -> None:
        self._name = name.strip()
        if len(self._name) > 512 or not _NAME.fullmatch(self._name):
            raise UsageError(f"'{one_line(name, 80)}' is not an image's name, such as image:shop:1.4.")
        super().__init__(parse_url(f"http://localhost:{port}").origin, LOOPBACK, port)
        self.name = f"image:{self._name}"
        self._services: list[ServiceContainer] = []

    async def start(self, job: Job) -> None:
        self._image = await asyncio.to_thread(
            images.obtain, job.runtime.client, job.settings, self._name, job.build_progress()
        )
        job.images["target"] = self._image["Id"]
        await super().start(job)

    async def check(self) -> None:
        await asyncio.gather(*(service.check() for service in self._services))
        if fault := self._why_ended():
            raise TargetLost(f"{self.name} {fault}.")
        await super().check()

    def _why_ended(self) -> str | None:
        """Why any copy was ended. A fresh one does not undo what the run then missed."""
        return next((service.fault for service in self._services if service.fault), None)

    def _lost(self, instance: Instance, fault: str) -> TargetLost:
        if self._image["Architecture"] == "386":
            fault += ". Most 32-bit x86 programs can open no socket here, so test a 64-bit build"
        return super()._lost(instance, self._why_ended() or fault)

    async def _launch(self, instance: Instance) -> None:
        job = self._job
        guest = await job.runtime.start(await job.image("python"), "target")
        instance.guest = await instance.enter_async_context(guest)
        service = ServiceContainer(job.runtime, job.settings.config.sandbox, guest)
        instance.push_async_callback(service.close)
        self._services.append(service)
        env, files = await self._wire(guest)
        await service.start(self._image["Id"], env, archive(files) if files else None, instance.keep)
        instance.ended = service.ended

    def _deaf(self) -> str:
        exposed = ", ".join(self._image["Config"].get("ExposedPorts") or ()) or "no port"
        return f"{super()._deaf()} (it declares {exposed})"

    async def _wire(self, guest: Sandbox) -> tuple[Mapping[str, str], Mapping[str, bytes]]:
        """Open the way to what else the scope names. Returns the variables and files that lead there."""
        way_out = self._job.egress
        if len(way_out.scope.targets) + len(way_out.scope.egress_allowlist) == 1:
            await guest.set_up({})
            return {}, {}
        network = way_out.network()
        network["loopback"] = [(host, port) for host, port in network["loopback"] if port != self._port]
        network["ports"] = [port for port in network["ports"] if port != self._port]
        await guest.set_up(
            {}, network, {"egress": functools.partial(egress.serve, egress.Gate(way_out, "target"))}
        )
        printed = Capture(64_000)
        await guest.run(["printenv"], printed.add, timeout=60)
        pairs = (line.partition("=") for line in str(printed.stdout).splitlines())
        env = {name: value for name, _, value in pairs if name.lower().endswith("_proxy") or value == BUNDLE}
        return env, {BUNDLE[1:]: await guest.get(BUNDLE, 4_000_000)}
