"""Makes one document of a Compose file, its override file, and what they include and extend."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from prelude import storage
from prelude.errors import UsageError
from prelude.targets.compose import document, keys
from prelude.targets.compose.budget import Budget
from prelude.targets.compose.folder import Folder
from prelude.targets.compose.model import Document, Include
from prelude.targets.compose.variables import Interpolator
from prelude.text import one_line

MAX_CHAIN = 20
DEFAULT_NAMES = ("compose", "docker-compose")
# Any other list is added to.
REPLACED = ("command", "entrypoint", "test")

Tree = dict[str, Any]
Place = tuple[str, ...]
Variables = Mapping[str, str]


class Loader:
    def __init__(self, path: Path, given: Variables) -> None:
        self.folder, self.budget = Folder(path.parent), Budget()
        self.interpolator = Interpolator(self.budget)
        self.files = [str(self.folder.root / path.name)]
        """The named file, then the one that overrides it."""
        self.variables = given
        self.variables_of: dict[str, Variables] = {}
        """By service, since an included file has a `.env` of its own."""
        self.values = set(given.items())
        """Every variable that `--env` or an env file has set, with its value."""
        self._read: dict[tuple[str, str], tuple[Tree, list[Place]]] = {}
        if path.stem in DEFAULT_NAMES:
            beside = (str(self.folder.root / f"{path.stem}.override.{end}") for end in ("yml", "yaml"))
            self.files += [each for each in beside if os.path.lexists(each)][:1]

    def load(self) -> Document:
        root = str(self.folder.root)
        self.variables = self._with_defaults(self.variables, root, [])
        tree = self._project(self.files, root, self.variables, 0)
        with self.reading(self.files[0]):
            return _validated(tree, root)

    def env_file(self, name: str, variables: Variables, *, raw: bool = False) -> dict[str, str]:
        content = self.folder.read(name)
        self.budget.spend(len(variables))
        with self.reading(name):
            found = self.interpolator.env_file(content, variables, raw=raw)
        self.values.update(found.items())
        return found

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """An error names the file."""
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{one_line(os.path.relpath(name, self.folder.root))}: {error}") from error

    def _with_defaults(self, given: Variables, base: str, env_files: Sequence[str]) -> Variables:
        # Files often start a path with ${PWD}, which a shell would have set.
        found, usual = {"PWD": "."}, os.path.join(base, ".env")
        for name in env_files or ([usual] if os.path.lexists(usual) and not os.path.isdir(usual) else []):
            found |= self.env_file(name, {"PWD": ".", **given})
        self.budget.spend(len(given))
        return {**found, **given}

    def _project(self, names: Sequence[str], base: str, variables: Variables, depth: int) -> Tree:
        if depth > MAX_CHAIN:
            raise UsageError(f"`include` goes round in a circle, or more than {MAX_CHAIN} files deep.")
        project: Tree = {}
        outer, self._read = self._read, {}
        for name in names:
            tree, cleared = self._file(name, base, variables)
            for each in map(Include.model_validate, tree.get("include", ())):
                folder = str(self.folder.find(each.project_directory or os.path.dirname(each.path[0])))
                its = self._with_defaults(variables, folder, each.env_file)
                project = self._merged(project, self._project(each.path, folder, its, depth + 1))
            services = {
                each: self._service(name, base, each, variables, 0) for each in tree.get("services", ())
            }
            self.variables_of |= {each: variables for each in services if each not in self.variables_of}
            project = self._merged(self._without(project, cleared), tree | {"services": services})
        self._read = outer
        return {
            key: value for key, value in project.items() if key != "include" and not (depth and key == "name")
        }

    def _service(self, file: str, base: str, name: str, variables: Variables, depth: int) -> Tree:
        tree, cleared = self._file(file, base, variables)
        if name not in tree.get("services", ()):
            raise UsageError(f"`extends` names the service {one_line(name)}, which {one_line(file)} lacks.")
        own = dict(tree["services"][name])
        if not (extends := own.pop("extends", None)):
            return own
        if depth > MAX_CHAIN:
            raise UsageError(f"`extends` of {name} goes round in a circle, or more than {MAX_CHAIN} deep.")
        if other := extends.get("file"):
            file, base = other, os.path.dirname(other)
        inherited = self._service(file, base, extends["service"], variables, depth + 1)
        self.budget.spend(len(cleared))
        within = [place[2:] for place in cleared if place[:2] == ("services", name)]
        return self._merged(self._without(inherited, within), own)

    def _file(self, name: str, base: str, variables: Variables) -> tuple[Tree, list[Place]]:
        """In long forms and with absolute paths, and the places where it discards what came before."""
        if (name, base) not in self._read:
            content, cleared = self.folder.read(name), list[Place]()
            with self.reading(name):
                self.budget.spend(1, len(content))
                tree = document.parse(content, self.budget)
                if not isinstance(tree, dict) or not tree.keys() & Document.model_fields.keys():
                    if name != self.files[0] and not tree:
                        return {}, []
                    raise UsageError(
                        "It is not a Compose file, as it has no `services`. A spec goes in --spec."
                    )
                tree = {key: value for key, value in tree.items() if not key.startswith("x-")}
                valid = _validated(self._expanded(tree, variables, (), cleared), base)
                keys.require_known(valid, "")
            self._read[name, base] = valid.model_dump(exclude_unset=True), cleared
        return self._read[name, base]

    def _expanded(self, value: Any, variables: Variables, place: Place, cleared: list[Place]) -> Any:
        self.budget.spend(1, len(place[-1]) if place else 0)
        if len(place) > document.MAX_DEPTH:
            raise UsageError(f"It is nested more than {document.MAX_DEPTH} deep.")
        if isinstance(value, document.Replacing):
            cleared.append(place)
            value = None if value.is_reset else value.value
        if isinstance(value, dict):
            expanded = {
                key: self._expanded(each, variables, (*place, key), cleared) for key, each in value.items()
            }
            return {key: each for key, each in expanded.items() if not getattr(value[key], "is_reset", False)}
        if isinstance(value, list):
            return [self._expanded(each, variables, (*place, "-"), cleared) for each in value]
        try:
            return value and self.interpolator.expand(value, variables)
        except UsageError as error:
            raise UsageError(f"{one_line('.'.join(place))}: {error}") from error

    def _merged(self, first: Tree, second: Tree) -> Tree:
        self.budget.spend(len(first) + len(second))
        merged = first | second
        for key in first.keys() & second.keys():
            if isinstance(first[key], dict) and isinstance(second[key], dict):
                merged[key] = self._merged(first[key], second[key])
            elif isinstance(first[key], list) and isinstance(second[key], list) and key not in REPLACED:
                self.budget.spend(len(first[key]))
                merged[key] = first[key] + second[key]
        return merged

    def _without(self, tree: Tree, places: Sequence[Place]) -> Tree:
        for key, *deeper in filter(None, places):
            self.budget.spend(len(tree))
            if not deeper:
                tree = {name: value for name, value in tree.items() if name != key}
            elif isinstance(tree.get(key), dict):
                tree = tree | {key: self._without(tree[key], [tuple(deeper)])}
        return tree


def _validated(tree: Tree, base: str) -> Document:
    try:
        return Document.model_validate(tree, context=base)
    except ValidationError as error:
        raise UsageError(f"{storage.explain(error)}.") from error
