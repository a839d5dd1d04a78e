"""The images that a job uses, by the names that it knows them by."""

import asyncio
from collections.abc import Iterator, Mapping

from prelude.job.events import Events
from prelude.sandbox import ForeignImage, ImageStore, OnProgress
from prelude.settings import Settings


class Images(Mapping[str, str]):
    """Holds the id of each that is in use."""

    def __init__(self, store: ImageStore, settings: Settings, events: Events, tools: str) -> None:
        self._store, self._settings, self._events, self._tools = store, settings, events, tools
        self._ids: dict[str, str] = {}
        self._used: set[str] = set()

    def __getitem__(self, name: str) -> str:
        return self._ids[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    async def ensure(self, name: str) -> str:
        """The image's id, building it first if need be. An id that was given out names itself."""
        if name in self._used:
            return name
        if name not in self._ids:
            recipe = self._tools if name == "tools" else name
            self.use(name, await self._store.ensure(recipe, self._settings, self._progress()))
        return self._ids[name]

    async def obtain(self, name: str, known_as: str) -> ForeignImage:
        image = await self._store.obtain(name, self._settings, self._progress())
        self.use(known_as, image.id)
        return image

    async def find(self, name: str, known_as: str) -> ForeignImage | None:
        if image := await self._store.find(name):
            self.use(known_as, image.id)
        return image

    def use(self, name: str, image: str) -> None:
        """For the sandboxes that start from now on."""
        self._ids[name] = image
        self._used.add(image)

    def _progress(self) -> OnProgress:
        loop = asyncio.get_running_loop()

        def progress(line: str) -> None:
            loop.call_soon_threadsafe(self._events.build, line)

        return progress
