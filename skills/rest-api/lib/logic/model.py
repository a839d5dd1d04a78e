"""An API as the checks see it, whether it speaks REST or GraphQL."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rest.operations import Schema, words

from logic.session import PLACEHOLDER, Api, Call, Kind, Slot


@dataclass(frozen=True)
class Input:
    slot: Slot
    schema: Schema
    required: bool = False
    description: str = ""

    @property
    def name(self) -> str:
        return next(key for key in reversed(self.slot) if isinstance(key, str))

    @property
    def words(self) -> list[str]:
        return words(self.name)


@dataclass(frozen=True)
class Endpoint:
    label: str
    call: Call  # an ordinary one
    inputs: list[Input] = field(default_factory=list)  # none of which says what object is written
    description: str = ""


@dataclass
class Entity:
    """A kind of object that the tool can make."""

    name: str
    kind: Kind
    create: Endpoint
    read: Endpoint | None = None
    delete: Endpoint | None = None
    updates: list[Endpoint] = field(default_factory=list)
    actions: list[Endpoint] = field(default_factory=list)  # other writes to one object
    views: list[Endpoint] = field(default_factory=list)  # other reads of one object
    borrows: bool = False  # a new one refers to existing data, which a large number might drain

    @property
    def parents(self) -> list[str]:
        names = dict.fromkeys(PLACEHOLDER.findall(repr(self.kind.create)))
        return [name for name in names if name != "tag"]


@dataclass
class Collection:
    """A read that may turn out to be a list."""

    endpoint: Endpoint
    entity: str | None = None
    item: Endpoint | None = None  # reads the object whose id is `{{row}}`
    exports: list[Endpoint] = field(default_factory=list)


@dataclass
class Model:
    entities: dict[str, Entity] = field(default_factory=dict)
    collections: list[Collection] = field(default_factory=list)
    summaries: list[Endpoint] = field(default_factory=list)  # reads that may have counts
    reserved: dict[str, list[Endpoint]] = field(default_factory=dict)  # by the role that the spec demands
    gaps: list[tuple[str, str]] = field(default_factory=list)

    def families(self) -> dict[str | None, int]:
        """A number that kinds share when one refers to another. None stands for the existing data."""
        family: dict[str | None, int] = {name: n for n, name in enumerate([None, *self.entities])}
        for name, entity in self.entities.items():
            for other in [*entity.parents, *([None] if entity.borrows else [])]:
                joined = family.get(other)
                family = {each: family[name] if n == joined else n for each, n in family.items()}
        return family


@dataclass
class Check:
    where: str
    signature: str
    oracle: Callable[..., None]
    arguments: tuple[Any, ...]
    causes: list[str]  # once a defect is put down to one of these, the checks that share it are dropped
    severity: str = "medium"
    unless: list[str] = field(default_factory=list)  # other causes that would explain a failure
    scene: Api | None = None  # objects that are there already, to save making them again

    @property
    def expects_refusals(self) -> bool:
        """A mended check of access rightly accepts nothing."""
        return self.oracle.__module__.endswith(".access")
