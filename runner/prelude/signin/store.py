"""What a person's sign-in gave, kept in `PRELUDE_HOME` for its owner alone."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator
from pathlib import Path

from pydantic import BaseModel, Field

from prelude import locks, storage
from prelude.scope import Credential
from prelude.signin.saved import MAX_STATE_BYTES, State


class Stored(BaseModel):
    version: int = 1
    state: State | None = Field(None, repr=False)
    refresh_token: str | None = Field(None, repr=False)


class Store:
    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "sessions"

    def load(self, credential: Credential, secret: str = "") -> Stored | None:
        path = self.path(credential, secret)
        return storage.load(path, Stored, 2 * MAX_STATE_BYTES) if path.exists() else None

    def save(self, credential: Credential, stored: Stored, secret: str = "") -> None:
        self._make_folder()
        storage.save(self.path(credential, secret), stored, storage.OWNER_ONLY)

    @contextlib.asynccontextmanager
    async def turn(self, credential: Credential, secret: str) -> AsyncIterator[None]:
        """Other runs may share the session."""
        self._make_folder()
        with open(self.path(credential, secret).with_suffix(".lock"), "ab", opener=storage.for_owner) as lock:
            while not locks.take(lock):
                await asyncio.sleep(0.1)
            yield

    def path(self, credential: Credential, secret: str = "") -> Path:
        """By all that the scope says of it, so that another scope cannot claim it by its name."""
        digest = hashlib.sha256((credential.model_dump_json(exclude_defaults=True) + secret).encode())
        return self._folder / f"{credential.name[:100]}-{digest.hexdigest()[:32]}.json"

    def _make_folder(self) -> None:
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
