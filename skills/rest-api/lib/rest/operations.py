"""An API's operations, in one shape whichever spec version or link they came from."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toolkit import caution, recorded
from toolkit.settings import READING

Schema = dict[str, Any]
VARIABLE = re.compile(r"\{([^{}/]+)\}")
# The host marks with this a spec that it drew from recorded requests, and the fields of each first example.
RECORDED = "x-recorded"


@dataclass(frozen=True)
class Parameter:
    location: str  # path, query or header
    name: str
    schema: Schema
    required: bool = False
    separator: str | None = None  # joins an array's items; None repeats the name
    description: str = ""


@dataclass(eq=False)
class Operation:
    method: str
    path: str  # a template, as the spec spells it
    prefix: str = ""  # what stands between the origin and the path
    parameters: list[Parameter] = field(default_factory=list)
    body: Schema | None = None
    media_type: str = "application/json"
    responses: dict[str, Schema | None] = field(default_factory=dict)
    description: str = ""
    server: str | None = None  # the path of a server of its own, in place of the spec's
    is_recorded: bool = False  # its examples are from a request that someone really sent
    is_linked: bool = False  # found by a link, which the caution rule has passed
    is_page: bool = False  # it is linked, and answered with a page, a file or a redirect

    @property
    def label(self) -> str:
        return f"{self.method} {recorded.other_origin()}{self.path}"

    @cached_property
    def acts(self) -> bool:
        """Whether the caution rule keeps it to the sweep's own objects."""
        return not self.is_linked and caution.acts(self.path, method=self.method)

    @property
    def writes(self) -> bool:
        return self.method not in READING or self.acts

    @property
    def shape(self) -> str:
        """The path without the names of its variables, which differ between operations on one thing."""
        return VARIABLE.sub("{}", self.path).rstrip("/")

    @property
    def items(self) -> dict[str, str]:
        """For each path variable, the shape of the item that it names: `/pets/{}` for `/pets/{id}/toys`."""
        return {m[1]: VARIABLE.sub("{}", self.path[: m.end()]) for m in VARIABLE.finditer(self.path)}

    def parameter(self, location: str, name: object) -> Parameter | None:
        return next((p for p in self.parameters if (p.location, p.name) == (location, name)), None)


def words(text: str) -> list[str]:
    """The lower-case words of a name or a sentence, in camel, snake or any other case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


def noun(item: str) -> str:
    """What an item's shape calls one of its kind: `category` for `/categories/{}`."""
    last = (words(item) or ["item"])[-1]
    return re.sub(r"(?<=ss)es$|(?<=x)es$|(?<!s)s$", "", re.sub(r"ies$", "y", last)) or "item"
