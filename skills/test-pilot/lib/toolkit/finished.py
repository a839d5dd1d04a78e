"""The pieces of work that a tool has finished, so that `--resume` goes on where it stopped."""

import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any


class Finished:
    """Names, each with a value that JSON can hold. They are kept at once, since a tool may be killed."""

    def __init__(self, file: Path, resume: bool) -> None:
        self.earlier: dict[str, Any] = {}  # what the turns before this one finished
        self._now: set[str] = set()
        self._file, self._lock = file, threading.Lock()
        if not resume:
            file.unlink(missing_ok=True)
        for line in file.read_bytes().splitlines() if file.exists() else []:
            with suppress(ValueError):  # a line may have been cut off
                self.earlier |= json.loads(line)

    def __contains__(self, name: str) -> bool:
        return name in self.earlier or name in self._now

    def add(self, name: str, value: Any = None) -> None:
        self._file.parent.mkdir(exist_ok=True)
        with self._lock, self._file.open("a") as file:
            self._now.add(name)
            file.write("\n" + json.dumps({name: value}))
