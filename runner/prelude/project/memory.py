"""The project's defects, open and fixed, each under its own target: `.prelude/findings/`.

A folder is named for its defect's fingerprint, with a tag added when another target has that name.
Every change is made under one lock, to what is on disk at that moment, so that no write is lost.
"""

import contextlib
import hashlib
import re
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from prelude import locks, storage
from prelude.errors import UsageError
from prelude.project import evidence
from prelude.project.aliases import Aliases, TargetName, canonical
from prelude.project.defects import FILES, OBSERVED, RECORD, Defect, Remembered
from prelude.project.folder import Project
from prelude.project.records import Finding, Stored
from prelude.text import inert_json, one_line

NAME = re.compile(r"([0-9a-f]{16})(?:-([0-9a-f]{6}))?")
"""A fingerprint, and perhaps its target's tag."""

ATTRIBUTES = b"# A script must reach a clone byte for byte.\n* -text\n"


class Memory:
    """What is stored at one moment. Only the one that `locked` gives may be changed."""

    def __init__(self, project: Project) -> None:
        self.project, self.aliases = project, Aliases.of(project)
        self.damage: list[str] = []
        """A line for each folder whose record cannot be read."""
        self._by_fingerprint: defaultdict[str, list[Remembered]] = defaultdict(list)
        for folder in sorted(project.path("findings").glob("[!.]*/")):
            if _holds_a_defect(folder):
                try:
                    each = Remembered.read(project.path("findings", folder.name))
                    self._by_fingerprint[each.defect.identity].append(each)
                except UsageError as error:
                    self.damage.append(str(error))

    @property
    def all(self) -> list[Remembered]:
        return [each for found in self._by_fingerprint.values() for each in found]

    def of(self, target: TargetName) -> dict[str, Remembered]:
        """The target's own defects, by fingerprint."""
        found = {fingerprint: self.get(fingerprint, target) for fingerprint in list(self._by_fingerprint)}
        return {fingerprint: each for fingerprint, each in found.items() if each}

    def get(self, fingerprint: str, target: TargetName) -> Remembered | None:
        """Addresses that were declared the same later may each have stored it. An open one speaks for all."""
        found = sorted(self._copies(fingerprint, target), key=lambda each: each.defect.fixed_in is not None)
        if not found:
            return None
        known = next((each.defect.known for each in found if each.defect.known is not None), None)
        return Remembered(found[0].defect.model_copy(update={"known": known}), found[0].folder)

    def named(self, name: str) -> list[Remembered]:
        """What a person may mean by a fingerprint: one for each target that has it."""
        if not (match := NAME.fullmatch(name.strip().lower())):
            return []
        found = (
            self.get(match[1], each.defect.target_name)
            for each in self._by_fingerprint.get(match[1], ())
            if match[2] in (None, _tag(each.defect.target_name)) or each.folder.name == match[0]
        )
        return list({each.folder: each for each in found if each}.values())

    def choose(self, name: str) -> Remembered | None:
        """Raises when the name fits several targets, or a folder that is damaged."""
        found = self.named(name)
        if len(found) > 1:
            choices = (
                f"{self.name_of(each)} for {each.defect.target_identity or each.defect.target}"
                for each in found
            )
            raise UsageError(
                f"Several targets have this defect. Name one: {one_line(', '.join(choices), 2000)}."
            )
        if not found and (damage := [line for line in self.damage if f"/{name.lower()}/" in line]):
            raise UsageError(damage[0])
        return found[0] if found else None

    def name_of(self, remembered: Remembered) -> str:
        """The shortest name that means only this one."""
        defect = remembered.defect
        shared = len(self.named(defect.identity)) > 1
        return f"{defect.identity}-{_tag(defect.target_name)}" if shared else defect.identity

    def place(self, remembered: Remembered, arguments: list[str]) -> Stored:
        return Stored(name=self.name_of(remembered), folder=remembered.folder.name, arguments=arguments)

    def keep(self, finding: Finding, target: TargetName, run: str, arguments: list[str]) -> Remembered:
        """Store a defect that has just reproduced, or bring the stored one up to date and open it again."""
        files = {path: evidence.fetch(self.project, digest) for path, digest in finding.files.items()}
        fresh = finding.model_dump(include=Defect.model_fields.keys() - {"files", "known"})
        fresh |= {"files": list(files), "hashes": finding.files, "fixed_in": None}
        if not (copies := self._copies(finding.fingerprint, target)):
            named = {"target": target.name, "target_identity": target.identity, "arguments": arguments}
            return self._add(Defect(**fresh, **named, first_run=run), files)
        for each in copies:
            before = each.defect
            # The requests hold new ids in every run, which would change the file in every commit.
            same = before.hashes == finding.files and before.requests
            _write_files(self.project, each.folder, files)
            self.amend(
                each,
                **fresh | ({"requests": before.requests} if same else {}),
                target_identity=before.target_identity or target.identity,
                arguments=before.arguments if before.hashes else arguments,
            )
            for path in set(before.files) - files.keys():
                self.project.path("findings", each.folder.name, FILES, path).unlink(missing_ok=True)
        return self.get(finding.fingerprint, target) or copies[0]

    def mark(self, remembered: Remembered, **changes: str | None) -> None:
        """Change it under each address of its target."""
        for each in self._copies(remembered.defect.identity, remembered.defect.target_name):
            self.amend(each, **changes)

    def amend(self, remembered: Remembered, **changes: object) -> None:
        remembered.defect = Defect.model_validate(remembered.defect.model_dump() | changes)
        _write_record(self.project, remembered.folder, remembered.defect)

    def forget(self, remembered: Remembered) -> None:
        shutil.rmtree(remembered.folder, ignore_errors=True)
        found = self._by_fingerprint[remembered.defect.identity]
        found[:] = [each for each in found if each.folder != remembered.folder]

    def _copies(self, fingerprint: str, target: TargetName) -> list[Remembered]:
        found = self._by_fingerprint.get(fingerprint, ())
        return [each for each in found if self.aliases.same(each.defect.target_name, target)]

    def _add(self, defect: Defect, files: dict[str, bytes]) -> Remembered:
        """The folder appears whole, so that a crash or a reader never meets half of one."""
        project, tags = self.project, ("", f"-{_tag(defect.target_name)}", f"-{secrets.token_hex(3)}")
        places = (project.path("findings", defect.identity + tag) for tag in tags)
        folder = next(place for place in places if not _holds_a_defect(place))
        draft = project.path("work", "finding")
        shutil.rmtree(draft, ignore_errors=True)
        _write_files(project, draft, files)
        _write_record(project, draft, defect)
        folder.parent.mkdir(exist_ok=True)
        # Git leaves ignored files behind when a colleague has removed the defect.
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        self._by_fingerprint[defect.identity].append(added := Remembered(defect, folder))
        return added


@contextlib.contextmanager
def locked(project: Project) -> Iterator[Memory]:
    """Holds off every other writer, in this process or another."""
    path = project.path("work", "findings.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as lock:
            locks.wait_for(lock)
            yield (memory := Memory(project))
            if memory.all and not (attributes := project.path("findings", ".gitattributes")).exists():
                storage.write_atomically(attributes, ATTRIBUTES)
    except OSError as error:
        raise UsageError(f"Cannot write in {project.path('findings')}: {error.strerror}.") from error


def _tag(target: TargetName) -> str:
    return hashlib.sha256(canonical(target.identity or target.name).encode(errors="replace")).hexdigest()[:6]


def _holds_a_defect(folder: Path) -> bool:
    return (folder / RECORD).is_symlink() or (folder / RECORD).exists() or _has_files(folder / FILES)


def _has_files(folder: Path) -> bool:
    return any(path.is_file() and path.suffix != ".pyc" for path in folder.rglob("[!.]*"))


def _write_files(project: Project, folder: Path, files: dict[str, bytes]) -> None:
    for path, content in files.items():
        _write(project, folder / FILES / path, content)


def _write_record(project: Project, folder: Path, defect: Defect) -> None:
    # What was observed quotes the target's answers. That is evidence, which git never takes.
    if defect.actual != defect.signature:
        _write(project, folder / OBSERVED, defect.actual.encode(errors="replace"), storage.OWNER_ONLY)
    shared = defect.model_copy(update={"actual": defect.signature})
    _write(project, folder / RECORD, inert_json(shared.model_dump_json(indent=2)).encode() + b"\n")


def _write(project: Project, path: Path, content: bytes, mode: int | None = None) -> None:
    """Through no link, and only if it differs."""
    path = project.path(*path.relative_to(project.path()).parts)
    if not (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content):
        storage.write_atomically(path, content, mode)
