"""A service from the user's own image, with no network beyond the scope."""

import asyncio
import re

from prelude.errors import UsageError
from prelude.job import services
from prelude.job.inputs import Inputs
from prelude.job.job import Job
from prelude.project.records import Options
from prelude.sandbox import ServiceContainer
from prelude.scope import parse_url
from prelude.target_forms import Named
from prelude.targets.service import Instance, Service
from prelude.targets.target import TargetFacts, TargetLost
from prelude.text import one_line

# No spelling of the service's port may lead to whatever the host itself serves there.
LOOPBACK = ("localhost", "127.0.0.1", "::1")

_NAME = re.compile(r"[a-z0-9][\w-]*(?:[./:@]\w[\w-]*)*", re.ASCII | re.IGNORECASE)


class ImageService(Service):
    """Its address is on localhost, which servers that check the Host header accept."""

    def __init__(self, named: Named, options: Options) -> None:
        self._name, port = named.rest, options.port
        if port is None:
            raise UsageError("Say on which port the image serves HTTP, as in image:shop --port 8000.")
        if len(self._name) > 512 or not _NAME.fullmatch(self._name):
            raise UsageError(f"'{one_line(self._name, 80)}' is not an image's name, such as image:shop:1.4.")
        facts = TargetFacts("http", f"image:{self._name}", parse_url(f"http://localhost:{port}").origin)
        super().__init__(facts, options.max_time, LOOPBACK, port)
        self._services: list[ServiceContainer] = []

    async def start(self, job: Job, inputs: Inputs) -> None:
        self._image = await job.images.obtain(self._name, "target")
        await super().start(job, inputs)

    async def check(self) -> None:
        await asyncio.gather(*(service.check() for service in self._services))
        if fault := self._why_ended():
            raise TargetLost(f"{self.facts.name} {fault}.")
        await super().check()

    def _why_ended(self) -> str | None:
        """Why any instance was ended. A fresh one does not undo what the run then missed."""
        return next((service.fault for service in self._services if service.fault), None)

    def _lost(self, instance: Instance, fault: str) -> TargetLost:
        if self._image.architecture == "386":
            fault += ". Most 32-bit x86 programs can open no socket here, so test a 64-bit build"
        return super()._lost(instance, self._why_ended() or fault)

    async def _launch(self, instance: Instance) -> None:
        running = services.running(self._job, self._image.id, self._port, instance.keep)
        instance.guest, service = await instance.enter_async_context(running)
        self._services.append(service)
        instance.ended = service.ended

    def _deaf(self) -> str:
        return f"{super()._deaf()} (it declares {', '.join(self._image.ports) or 'no port'})"
