"""Tells whether two names mean one target: another tag, another build, or a declared other address."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, Field, field_validator

from prelude import storage, target_forms
from prelude.project.folder import Project
from prelude.scope import BadUrl, parse_url

_IMAGE_ID = re.compile(r"(?:sha256:)?[0-9a-f]{12,64}")
_DEFAULT_REGISTRY = re.compile(r"^(?:(?:index\.)?docker\.io/)?(?:library/)?")
_ADDRESS_WITHOUT_SCHEME = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+|\[[\w:]+\]):\d+(?:/.*)?", re.I)


@dataclass(frozen=True)
class TargetName:
    name: str
    identity: str | None = None
    """What an app calls itself in every build. Its file's name then counts for nothing."""


class _Declared(BaseModel):
    same_targets: list[list[Annotated[str, Field(min_length=1, max_length=2000)]]] = Field([], max_length=200)

    @field_validator("same_targets")
    @classmethod
    def _name_whole_addresses(cls, groups: list[list[str]]) -> list[list[str]]:
        for name in (name.strip() for group in groups for name in group):
            if "://" in name or _ADDRESS_WITHOUT_SCHEME.fullmatch(name):
                parse_url(name)
        return groups


class Aliases:
    def __init__(self, groups: Iterable[Sequence[str]] = ()) -> None:
        """Each group names one target. Groups that share a name are one group."""
        self._keys: dict[str, str] = {}
        for group in groups:
            names = {canonical(name) for name in group}
            joined = {self._keys[name] for name in names if name in self._keys}
            names |= {name for name, key in self._keys.items() if key in joined}
            self._keys |= dict.fromkeys(names, min(names, default=""))

    @classmethod
    def of(cls, project: Project) -> Self:
        if not project.exists:
            return cls()
        return cls(storage.load(project.path("project.json"), _Declared, 256 * 1024).same_targets)

    def same(self, stored: TargetName, given: TargetName) -> bool:
        """What was stored without an identity can be known only by its name."""
        key = self._key(stored.identity or stored.name)
        if stored.identity:
            return key == self._key(given.identity or given.name)
        return key in (self._key(given.name), self._key(given.identity or given.name))

    def addresses(self, name: str) -> list[str]:
        """The name, then its declared others."""
        key = self._key(name)
        return [name, *sorted(other for other, its in self._keys.items() if its == key)]

    def _key(self, name: str) -> str:
        name = canonical(name)
        return self._keys.get(name, name)


def canonical(name: str) -> str:
    """One spelling for all the ways to name a target on the command line."""
    form, name, rest = target_forms.parse(name.strip())
    if form is target_forms.URL:
        with contextlib.suppress(BadUrl):
            return str(parse_url(name)).removesuffix("/")
    if form is target_forms.IMAGE and not _IMAGE_ID.fullmatch(rest):
        repository = re.sub(r":[^/:]*$", "", rest.partition("@")[0])
        return f"image:{_DEFAULT_REGISTRY.sub('', repository)}"
    if form in (target_forms.IMAGE, target_forms.COMMAND):
        return f"{name.partition(':')[0].lower()}:{' '.join(rest.split())}"
    return name
