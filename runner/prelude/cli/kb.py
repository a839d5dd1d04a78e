"""`prelude kb`: the knowledge base, for people."""

import difflib
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from prelude.cli import context, options
from prelude.cli.view import print_json
from prelude.errors import InfrastructureError, PreludeError, UsageError
from prelude.text import count, one_line, printable

if TYPE_CHECKING:
    from prelude.knowledge.base import KnowledgeBase, SetAside
    from prelude.knowledge.library import Library
    from prelude.knowledge.merging import Choice, Conflict
    from prelude.knowledge.sharing import Sharing

SYNC_SECONDS = 120
MAX_DIFF_LINES = 60
OFFERS = {"local": "keep local", "remote": "take remote", "both": "keep both", "abort": "abort"}
MEANINGS = {
    "local": "on this machine only. Set kb.remote in config.json to share it.",
    "synced": "the remote has all that was learned here.",
    "pending": "the next run, or `prelude kb sync`, will exchange changes with the remote.",
    "conflict": "both sides changed the same text. Choose with `prelude kb sync`.",
}


@click.group()
def kb() -> None:
    """Read, share and tend the knowledge base."""


@kb.command("list")
@click.argument("category", required=False)
@options.as_json
def list_(category: str | None, as_json: bool) -> None:
    """List the lessons and tools that runs have learned."""
    library = _read(_open())
    rows: list[dict[str, str]] = []
    for name, found in library.categories.items():
        if category is None or category.lower() == name:
            rows += [
                {"id": each.id, "category": name, "status": each.status, "title": each.title}
                for each in found.lessons
            ]
            rows += [
                {
                    "id": f"{name}/{tool_name}",
                    "category": name,
                    "status": "deprecated" if tool.deprecated else "tool",
                    "title": tool.summary or "Shipped with Prelude.",
                }
                for tool_name, tool in found.tools.items()
            ]
    if as_json:
        return print_json(rows)
    lines = [
        f"{row['id']:20}  {row['status']:10}  {row['category']:15}  {one_line(row['title'])}" for row in rows
    ]
    about = f" about {one_line(category)}" if category else ""
    return click.echo("\n".join(lines) or f"Nothing has been learned{about} yet.")


@kb.command()
@click.argument("name")
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Show a lesson by its id, a tool as CATEGORY/NAME, or a Skill as a run sees it."""
    from prelude.knowledge.skills import Skills, read_shipped

    library, name = _read(_open()), name.strip().lower()
    if name.startswith("les-"):
        category, lesson = library.lesson(name)
        stored = {"category": category, **lesson.model_dump(mode="json", exclude_none=True)}
        return print_json(stored) if as_json else click.echo(_describe(stored))
    category, _, tool = name.partition("/")
    path = f"skills/{category}/scripts/{tool}/README.md" if tool else f"skills/{category}/SKILL.md"
    if (page := Skills(read_shipped(), library).files.get(path)) is None:
        raise UsageError(f"There is no lesson, tool or Skill {one_line(name)}. See `prelude kb list`.")
    text = page.decode(errors="replace")
    return (
        print_json({"path": f"/{path}", "text": text}) if as_json else click.echo(printable(text), nl=False)
    )


@kb.command()
@options.as_json
def status(as_json: bool) -> None:
    """Say where the knowledge base is, and how it stood at its last exchange with the remote."""
    from prelude.knowledge.sharing import Sharing

    _report(Sharing(base := _open()), base, as_json)


@kb.command()
@click.option(
    "--keep",
    type=click.Choice(["local", "remote", "both"], case_sensitive=False),
    help="Settle every conflict this way without asking. Only lessons can be kept both ways.",
)
@options.as_json
def sync(keep: "Choice | None", as_json: bool) -> None:
    """Fetch, merge and push. Exits 1 if a conflict is left, and 3 if the remote could not be used."""
    base = _open()
    sharing = _sync(base, keep)
    _report(sharing, base, as_json)
    sys.exit({"conflict": 1, "pending": InfrastructureError.exit_code}.get(sharing.state(), 0))


@kb.command()
@click.argument("name")
@click.option("--reason", required=True, help="Why it no longer holds.")
def retire(name: str, reason: str) -> None:
    """Take a lesson, or a tool as CATEGORY/NAME, out of use. It stays in the repository."""
    from prelude.knowledge import edits, layout
    from prelude.knowledge.skills import read_shipped

    name, reason = name.strip().lower(), one_line(reason, 2000)
    if not reason:
        raise UsageError("Give a --reason that a colleague will understand.")
    _check_private(reason)

    def make(library: "Library") -> edits.Edit:
        category, _, tool = name.partition("/")
        folder = layout.tool_folder(category, tool)
        if not tool:
            return edits.retire_lesson(library, name, reason, f"{datetime.now(UTC):%Y-%m-%d}")
        if not (edits.find_tool(library, category, tool).files or f"{folder}/run" in read_shipped()):
            raise UsageError(f"There is no tool {one_line(name)}. See `prelude kb list`.")
        return edits.note_tool(library, category, tool, None, reason)

    base = _open()
    click.echo(base.write(make, "By `prelude kb retire`.").summary)
    if base.config.remote:
        click.echo("The next run, or `prelude kb sync`, will share this.")


def offer_resolution() -> None:
    """If the last exchange met a conflict, let the person settle it now. No fault here stops a run."""
    from prelude.knowledge import place

    try:
        settings = context.settings()
        if settings.config.kb.remote and place.load_memo(settings).conflicts:
            _sync(_open(), None)
    except PreludeError as error:
        click.echo(f"The knowledge base was left as it is. {printable(str(error))}", err=True)


def _open() -> "KnowledgeBase":
    from prelude.knowledge.base import KnowledgeBase

    base = KnowledgeBase(context.settings(), _tell_of_tampering)
    base.look()
    return base


def _tell_of_tampering(undone: "SetAside") -> None:
    from prelude.project import audit

    click.echo(printable(str(undone)), err=True)
    if (project := context.project()).exists:
        audit.append(project, "kb", "kb-tampering", **undone.details)


def _read(base: "KnowledgeBase") -> "Library":
    library, warnings = base.read()
    for warning in warnings:
        click.echo(warning, err=True)
    return library


def _check_private(text: str) -> None:
    from prelude.knowledge.privacy import Privacy
    from prelude.project.redaction import Redactor
    from prelude.project.scopes import read_scope
    from prelude.scope import Scope

    path = context.project().scope_path
    scope = read_scope(path).scope if path.exists() else Scope.empty()
    Privacy(scope, Redactor(), context.settings().environ).check("The reason", text)


def _sync(base: "KnowledgeBase", keep: "Choice | None") -> "Sharing":
    from prelude.knowledge.sharing import Sharing

    sharing = Sharing(base)
    choices: dict[Conflict, Choice] = {}
    while True:
        sharing.sync(SYNC_SECONDS, choices)
        if sharing.problem or not sharing.conflicts:
            return sharing
        for conflict in sharing.conflicts:
            choice = keep if keep in conflict.choices else _ask(conflict)
            if choice is None:
                return sharing
            choices[conflict] = choice


def _ask(conflict: "Conflict") -> "Choice | None":
    """None when the person aborts, or there is nobody to ask."""
    if not context.has_terminal():
        return None
    click.echo(f"Both sides changed {one_line(conflict.path)}:", err=True)
    diff = list(difflib.unified_diff(*conflict.texts, "local", "remote", lineterm="", n=1))
    for line in diff[:MAX_DIFF_LINES]:
        click.echo(f"  {printable(line[:4000])}", err=True)
    if diff[MAX_DIFF_LINES:]:
        click.echo(f"  and {count(len(diff) - MAX_DIFF_LINES, 'more line')}", err=True)
    offered = [*conflict.choices, "abort"]
    question = ", ".join(OFFERS[each] for each in offered).capitalize() + "?"
    answer = click.prompt(
        question, type=click.Choice(offered, case_sensitive=False), default="abort", err=True
    )
    return next((choice for choice in conflict.choices if choice == answer), None)


def _report(sharing: "Sharing", base: "KnowledgeBase", as_json: bool) -> None:
    from prelude.knowledge.git import without_password
    from prelude.knowledge.skills import load

    library, warnings = base.read()[0], load(base).warnings
    state, remote = sharing.state(), base.config.remote
    tools = sum(bool(tool.files) for each in library.categories.values() for tool in each.tools.values())
    facts: dict[str, Any] = {
        "state": state,
        "dir": str(base.repository.folder),
        "remote": remote and without_password(remote),
        "branch": base.memo.branch or None,
        "commit": base.tip,
        "lessons": len(library.lessons),
        "tools": tools,
        "problem": sharing.problem,
        "conflicts": base.memo.conflicts if state == "conflict" else [],
        "warnings": warnings,
    }
    if as_json:
        return print_json(facts)
    lines = [
        f"{state}: {MEANINGS[state]}",
        *(f"  {each}" for each in filter(None, [sharing.problem, *facts["conflicts"]])),
        f"{count(len(library.lessons), 'lesson')} and {count(tools, 'tool')} in {facts['dir']}",
        *(f"{name.capitalize()}: {facts[name]}" for name in ("branch", "remote") if facts[name]),
        *warnings,
    ]
    return click.echo(printable("\n".join(lines)))


def _describe(lesson: dict[str, Any]) -> str:
    rows = [
        (lesson["id"], lesson["title"]),
        ("Status", f"{lesson['status']}, in {lesson['category']}"),
        *([("Retired", lesson["retired"])] if "retired" in lesson else []),
        ("Applies when", lesson["applies_when"]),
        *(("Not when", each) for each in lesson["not_applies_when"]),
        ("Guidance", lesson["guidance"]),
        *(
            (
                "Evidence",
                " ".join(each.get(key, "") for key in ("at", "project", "report", "finding", "verdict")),
            )
            for each in lesson["evidence"]
        ),
        *(
            (f"Until {each.get('at', 'later')}", each["guidance"])
            for each in lesson["revisions"]
            if "guidance" in each
        ),
    ]
    return "\n".join(one_line(f"{name}: {text}", 4400) for name, text in rows)
