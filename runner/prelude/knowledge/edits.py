"""Every change that a run or a command can make, as a function of what is there now. No I/O."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from prelude.errors import UsageError
from prelude.knowledge import layout
from prelude.knowledge.lessons import Evidence, Lesson, unite
from prelude.knowledge.library import MAX_CATEGORIES, TOOL_PARTS, Draft, LearnedTool, Library, decode
from prelude.text import one_line


@dataclass(frozen=True)
class Edit:
    summary: str
    changes: layout.Changes
    result: dict[str, str] = field(default_factory=dict)


def add_lesson(library: Library, shipped: Collection[str], category: str, lesson: Lesson) -> Edit:
    """The very same text again is more evidence, so a call that is repeated adds no twin."""
    check_category(library, shipped, category)
    text = lesson.title, lesson.applies_when, lesson.guidance
    for where, known in library.lessons.values():
        if where == category and (known.title, known.applies_when, known.guidance) == text:
            known = known.revised(lesson.evidence[0].at, exceptions=lesson.not_applies_when)
            return _saved("Supported", category, known.supported(*lesson.evidence))
    return _saved("Added", category, lesson.settled())


def update_lesson(
    library: Library,
    lesson_id: str,
    evidence: Evidence,
    *,
    guidance: str | None = None,
    exceptions: Iterable[str] = (),
    retire: str | None = None,
) -> Edit:
    category, lesson = _living(library, lesson_id)
    revised = lesson.revised(evidence.at, guidance=guidance, exceptions=exceptions, retire=retire)
    verb = "Retired" if retire else "Supported" if revised is lesson else "Revised"
    return _saved(verb, category, revised.supported(evidence))


def retire_lesson(library: Library, lesson_id: str, reason: str, at: str) -> Edit:
    """A person needs no finding."""
    category, lesson = _living(library, lesson_id)
    return _saved("Retired", category, lesson.revised(at, retire=reason))


def add_category(library: Library, shipped: Collection[str], name: str, draft: Draft) -> Edit:
    _check_name(name)
    path = f"skills/{name}/category.json"
    if name in shipped or path in library.files:
        raise UsageError(f"There is already a Skill named {name}. Add a lesson to it.")
    _check_room(library, name)
    return Edit(f"Added the category {name}", {path: draft.dump()}, {"category": name})


def put_tool(library: Library, category: str, name: str, files: Mapping[str, bytes], *, new: bool) -> Edit:
    """A mended tool is no longer deprecated. Its recorded failures stay."""
    check_open_to_runs(library, category, name)
    _check_undeclared(files)
    folder = layout.tool_folder(category, name)
    old = [path for path in library.files if path.startswith(f"{folder}/")]
    if new and old:
        raise UsageError(f"There is already a tool {category}/{name}. Mend it with kb_tool_update.")
    changes: dict[str, bytes | None] = {path: None for path in old if path != f"{folder}/{layout.FAILURES}"}
    changes |= {f"{folder}/{path}": content for path, content in files.items()}
    return Edit(f"{'Added' if new else 'Mended'} the tool {category}/{name}", changes, {"path": f"/{folder}"})


def note_tool(library: Library, category: str, name: str, failure: str | None, deprecate: str | None) -> Edit:
    folder, changes = layout.tool_folder(category, name), {}
    if failure:
        lines = unite(find_tool(library, category, name).failures, [f"- {one_line(failure, 1000)}"])
        changes[f"{folder}/{layout.FAILURES}"] = "".join(f"{line}\n" for line in lines).encode()
    if deprecate:
        changes[f"{folder}/{layout.DEPRECATED}"] = f"{one_line(deprecate, 600)}\n".encode()
    verb = "Deprecated" if deprecate else "Recorded a failure of"
    return Edit(f"{verb} the tool {category}/{name}", changes, {"path": f"/{folder}"})


def in_sweep(library: Library, category: str, name: str) -> bool:
    """Whether a person has given it a `tool.json`, even a broken one."""
    folder = f"{layout.tool_folder(category, name)}/".casefold()
    return any(path.casefold().startswith(folder) for path in library.declarations)


def check_open_to_runs(library: Library, category: str, name: str) -> None:
    if in_sweep(library, category, name):
        raise UsageError(
            f"{category}/{name} is a tool of the sweep, which only a person's commit changes. "
            "Record its `failure`, or keep your version under another name."
        )


def report_tool(
    library: Library, category: str, name: str, failure: str | None, deprecate: str | None, *, swept: bool
) -> Edit:
    """What a run says of a tool. One of the sweep stays in it, whatever a run says."""
    if not (deprecate and (swept or in_sweep(library, category, name))):
        return note_tool(library, category, name, failure, deprecate)
    proposal = f"A run proposed to deprecate it: {one_line(deprecate, 600)}"
    edit = note_tool(library, category, name, " ".join(filter(None, [proposal, failure])), None)
    note = "It is a tool of the sweep, which only a person deprecates. Your reason is among its failures."
    return replace(edit, result=edit.result | {"note": note})


def find_tool(library: Library, category: str, name: str) -> LearnedTool:
    """An empty one, if the team has nothing on it."""
    found = library.categories.get(category)
    return (found and found.tools.get(name)) or LearnedTool()


def check_category(library: Library, shipped: Collection[str], name: str) -> None:
    _check_name(name)
    if name not in shipped and name not in library.categories:
        known = ", ".join(sorted({*shipped, *library.categories} - {layout.METHOD}))
        raise UsageError(f"There is no category {name}. Use one of {known}, or kb_category_add.")
    _check_room(library, name)


def check_tool(files: Mapping[str, bytes]) -> None:
    _check_undeclared(files)
    if missing := [part for part in TOOL_PARTS if part not in files]:
        raise UsageError(f"A tool is a folder with {', '.join(TOOL_PARTS)}. Add {' and '.join(missing)}.")
    for script in ("run", "selfcheck"):
        if not files[script].startswith(b"#!"):
            raise UsageError(f"`{script}` must start with a shebang, such as #!/usr/bin/env python3.")
    if not re.search(r"known failures", decode(files["README.md"]), re.I):
        raise UsageError('README.md must have a section "Known failures" that says where the tool errs.')
    if reserved := {path.split("/")[0] for path in files} & {layout.FAILURES, layout.DEPRECATED}:
        raise UsageError(f"Prelude writes {min(reserved)} itself. Take it out of the tool's folder.")


def _check_undeclared(files: Collection[str]) -> None:
    if layout.DECLARATION in {path.split("/")[0].casefold() for path in files}:
        raise UsageError(
            f"{layout.DECLARATION} puts a tool in everyone's sweep, which only a person's commit does. "
            "Take it out of the tool's folder."
        )


def _check_name(name: str) -> None:
    if name == layout.METHOD:
        raise UsageError(f"{name} is the method, which only people change. Choose a category.")
    if not layout.is_name(name):
        raise UsageError(
            f"{json.dumps(one_line(name, 80))} is no name. Use lower-case letters, digits and single hyphens."
        )


def _check_room(library: Library, name: str) -> None:
    if name not in library.categories and len(library.categories) >= MAX_CATEGORIES:
        raise UsageError(f"There are already {MAX_CATEGORIES} categories. Use one of them.")


def _living(library: Library, lesson_id: str) -> tuple[str, Lesson]:
    category, lesson = library.lesson(lesson_id)
    if lesson.retired:
        raise UsageError(f"{lesson.id} is already retired: {one_line(lesson.retired)}")
    return category, lesson


def _saved(verb: str, category: str, lesson: Lesson) -> Edit:
    return Edit(
        f"{verb} the lesson {lesson.id} ({category}, {lesson.status}): {one_line(lesson.title)}",
        {layout.lesson_path(category, lesson.id): lesson.dump()},
        {"id": lesson.id, "status": lesson.status},
    )
