"""An API as the checks see it, whether it speaks REST or GraphQL."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rest.operations import Schema, words

from logic.session import PLACEHOLDER, Call, ObjectType, Slot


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


@dataclass
class Entity:
    """A kind of object that the tool can make."""

    name: str
    create: Endpoint
    id_at: Slot | str
    read: Endpoint | None = None
    delete: Endpoint | None = None
    updates: list[Endpoint] = field(default_factory=list)
    actions: list[Endpoint] = field(default_factory=list)  # other writes to one object
    views: list[Endpoint] = field(default_factory=list)  # other reads of one object
    borrows: bool = False  # a new one refers to existing data, which a large number might drain
    read_from_list: bool = False  # it has no address of its own

    def __str__(self) -> str:
        endpoints = [self.create, self.read, *self.updates, *self.actions, self.delete]
        return f"{self.name}: {', '.join(each.label for each in endpoints if each)}"

    @property
    def id_field(self) -> str | None:
        return None if isinstance(self.id_at, str) else str(self.id_at[-1])

    @property
    def type(self) -> ObjectType:
        read, delete = (each.call if each else None for each in (self.read, self.delete))
        row_key = self.id_field if self.read_from_list else None
        return ObjectType(self.create.call, read, delete, self.id_at, row_key)


@dataclass
class Collection:
    """A read that may turn out to be a list."""

    endpoint: Endpoint
    entity: str | None = None
    item: Call | None = None  # reads the object whose id is `{{row}}`


@dataclass
class Model:
    entities: dict[str, Entity] = field(default_factory=dict)
    collections: list[Collection] = field(default_factory=list)

    def families(self) -> dict[str | None, int]:
        """A number that kinds share when one refers to another. None stands for the existing data."""
        family: dict[str | None, int] = {name: n for n, name in enumerate([None, *self.entities])}
        for name, entity in self.entities.items():
            parents = set(PLACEHOLDER.findall(repr(entity.create.call))) & self.entities.keys()
            for other in [*parents, *([None] if entity.borrows else [])]:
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

    @property
    def topic(self) -> str:
        return self.oracle.__module__.rpartition(".")[2]
