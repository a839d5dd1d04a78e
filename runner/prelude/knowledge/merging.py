"""Merges a file that both sides changed, by what it means and not by its lines. No I/O."""

from dataclasses import dataclass
from typing import Any, Literal

from prelude.errors import UsageError
from prelude.knowledge import layout
from prelude.knowledge.lessons import Lesson, Revision, new_id, unite
from prelude.knowledge.library import decode, parse_lesson

Choice = Literal["local", "remote", "both"]
TEXTS = ("title", "applies_when", "guidance")


@dataclass(frozen=True)
class Conflict:
    """None stands for a file that is absent, or that Prelude will not read."""

    path: str
    base: bytes | None
    local: bytes | None
    remote: bytes | None

    @property
    def lessons(self) -> tuple[Lesson, Lesson] | None:
        """The local and the remote one, if both are sound."""
        local, remote = _lesson(self.path, self.local), _lesson(self.path, self.remote)
        return (local, remote) if local and remote else None

    @property
    def texts(self) -> tuple[list[str], list[str]]:
        """The local and the remote lines that a person chooses between."""
        if lessons := self.lessons:
            local, remote = ([f"{name}: {getattr(each, name)}" for name in TEXTS] for each in lessons)
        else:
            local, remote = (decode(each or b"(absent)").splitlines() for each in (self.local, self.remote))
        return local, remote

    @property
    def choices(self) -> tuple[Choice, ...]:
        return ("local", "remote", "both") if self.lessons else ("local", "remote")


def unseen_in_sweep(before: layout.Tree, local: layout.Tree, remote: layout.Tree) -> set[str]:
    """The files of a tool that one side changed while a person on the other put it in the sweep.

    A run may have changed them, so taking them unasked would put code in the sweep that nobody chose.
    """
    unseen = set()
    for one, other in ((local, remote), (remote, local)):
        joined = {
            layout.folder_of(path)
            for path in one
            if layout.is_declaration(path) and one[path] != before.get(path)
        } - {None}
        unseen |= {
            path
            for path in before.keys() | other.keys()
            if layout.folder_of(path) in joined
            and other.get(path) not in (before.get(path), one.get(path))
            and not path.endswith(f"/{layout.FAILURES}")
        }
    return unseen


def merge(conflict: Conflict, choice: Choice | None = None) -> layout.Changes | None:
    """What to change on the remote's side. None when it takes a person's choice, and there is none."""
    path = conflict.path
    if lessons := conflict.lessons:
        return _merge_lessons(path, _lesson(path, conflict.base), *lessons, choice)
    if conflict.local and conflict.remote and layout.category_of(path):
        if path.endswith(f"/{layout.FAILURES}"):
            lines = unite(decode(conflict.remote).splitlines(), decode(conflict.local).splitlines())
            return {path: "".join(f"{line}\n" for line in lines).encode()}
        if path.endswith(f"/{layout.DEPRECATED}"):
            return {}
    if choice is None:
        return None
    return {path: conflict.local} if choice == "local" else {}


def _merge_lessons(
    path: str, base: Lesson | None, local: Lesson, remote: Lesson, choice: Choice | None
) -> layout.Changes | None:
    winners = {name: _newer(name, base, local, remote) for name in TEXTS}
    if disputed := [name for name, winner in winners.items() if winner is None]:
        if choice is None:
            return None
        if choice == "both":
            twin = local.model_copy(update={"id": new_id()})
            return {path.replace(f"/{local.id}.json", f"/{twin.id}.json"): twin.dump()}
    chosen, loser = (local, remote) if choice == "local" else (remote, local)
    revisions = [*remote.revisions, *local.revisions]
    if disputed:
        revisions.append(
            Revision(at=loser.evidence[-1].at, **{each: getattr(loser, each) for each in disputed})
        )
    retirer = _newer("retired", base, local, remote)
    if retirer is None and local.retired and remote.retired:
        revisions.append(Revision(retired=local.retired))
    # An exception that a person took out stays out.
    kept = set(local.not_applies_when) & set(remote.not_applies_when)
    dropped = set(base.not_applies_when if base else ()) - kept
    update: dict[str, Any] = {
        **(local.model_extra or {}),
        **(remote.model_extra or {}),
        **{name: getattr(winner or chosen, name) for name, winner in winners.items()},
        "not_applies_when": tuple(
            each for each in unite(remote.not_applies_when, local.not_applies_when) if each not in dropped
        ),
        "status": "candidate",
        "retired": retirer.retired if retirer else remote.retired or local.retired,
        "revisions": tuple({each.dump(): each for each in revisions}.values()),
    }
    merged = Lesson.model_validate(dict(remote) | update)
    return {path: merged.supported(*local.evidence).dump()}


def _newer(name: str, base: Lesson | None, local: Lesson, remote: Lesson) -> Lesson | None:
    """The side whose text stands, or None if each has a text that the other never saw."""
    ours, theirs = getattr(local, name), getattr(remote, name)
    if ours == theirs or (base and getattr(base, name) == ours):
        return remote
    if base and getattr(base, name) == theirs:
        return local
    # A squashed merge on the remote hides the common commit, but the revisions still tell.
    we_saw = theirs and any(getattr(each, name) == theirs for each in local.revisions)
    they_saw = ours and any(getattr(each, name) == ours for each in remote.revisions)
    return None if bool(we_saw) == bool(they_saw) else local if we_saw else remote


def _lesson(path: str, content: bytes | None) -> Lesson | None:
    try:
        return parse_lesson(path, content) if content and layout.is_lesson(path) else None
    except UsageError:
        return None
