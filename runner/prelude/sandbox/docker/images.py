"""The engine's images, for a job."""

import asyncio
from typing import TYPE_CHECKING

from prelude import images
from prelude.sandbox.docker.layers import Layers
from prelude.sandbox.output import Excerpt
from prelude.sandbox.runtime import ForeignImage, Layer, OnProgress
from prelude.settings import SandboxConfig, Settings

if TYPE_CHECKING:
    from prelude.sandbox.docker.runtime import DockerRuntime


class DockerImages:
    def __init__(self, runtime: "DockerRuntime", limits: SandboxConfig) -> None:
        self.altered: set[str] = set()
        """Images in which a package's code has run as root, and may have changed the guest."""
        self._client, self._layers = runtime.client, Layers(runtime, limits.disk_mb)

    async def ensure(self, recipe: str, settings: Settings, progress: OnProgress) -> str:
        return (await asyncio.to_thread(images.ensure, self._client, settings, recipe, progress)).id

    async def obtain(self, name: str, settings: Settings, progress: OnProgress) -> ForeignImage:
        found = await asyncio.to_thread(images.obtain, self._client, settings, name, progress)
        return ForeignImage(
            found["Id"], found["Architecture"], list(found["Config"].get("ExposedPorts") or ())
        )

    async def find_layer(self, key: str) -> str | None:
        if image := await self._layers.find(key):
            self.altered.add(image)
        return image

    async def add_layer(self, parent: str, layer: Layer, output: Excerpt, seconds: float) -> str:
        self.altered.add(image := await self._layers.build(parent, layer, output, seconds))
        return image
