"""What a job tells whoever is watching it. A slow or absent watcher never holds the job up."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from itertools import islice
from typing import cast

from prelude.events import Event
from prelude.project.redaction import Redactor

HISTORY = 2000
# What a watcher shows of an event. The rest are names that it acts on.
SHOWN = ("text", "title", "reason", "message", "target", "question")


class Events:
    def __init__(self, redactor: Redactor | None = None) -> None:
        self._redactor = redactor or Redactor()
        self._history: deque[Event] = deque(maxlen=HISTORY)
        self._sent = 0
        self._closed = False
        self._changed = asyncio.Event()

    def note(self, text: str) -> None:
        self.emit({"event": "note", "text": text})

    def build(self, text: str) -> None:
        self.emit({"event": "build", "text": text})

    def emit(self, event: Event) -> None:
        shown = {name: self._redactor.data(value) for name, value in event.items() if name in SHOWN}
        self._history.append(cast(Event, {**event, **shown}))
        self._sent += 1
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    async def follow(self) -> AsyncIterator[Event]:
        """Every event that is still remembered, then each new one, until the job ends."""
        seen = 0
        while seen < self._sent or not self._closed:
            if seen == self._sent:
                self._changed.clear()
                await self._changed.wait()
            unseen, seen = list(islice(reversed(self._history), self._sent - seen)), self._sent
            for event in reversed(unseen):
                yield event
