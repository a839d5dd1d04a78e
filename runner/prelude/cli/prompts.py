"""What a run asks of the person at the terminal: an approval, or the pilot's one round of questions."""

import contextlib
import json
import os
import select
import sys
import termios
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prelude.cli import context
from prelude.daemon import client
from prelude.errors import UsageError
from prelude.events import ApprovalAsked, QuestionsAsked
from prelude.text import one_line

if TYPE_CHECKING:
    from prelude.project.scopes import ScopeFile


def pending_approvals() -> dict[tuple[str, str], str]:
    """The question for each run and subject that waits on a person."""
    return {(job["id"], subject): question for job in _jobs() for subject, question in job["pending"].items()}


def approve(event: ApprovalAsked, *, attended: bool) -> None:
    question, run, subject = one_line(event["question"], 600), event["run"], event["subject"]
    if (run, subject) not in pending_approvals():
        return
    if not attended:
        click.echo(f"Waiting for approval: {question}. Give it with: prelude approve {run}", err=True)
        return
    # What was typed before the question is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    click.echo(f"Approve? {question} [y/N] ", nl=False, err=True)
    while not select.select([sys.stdin], [], [], 1)[0]:
        # It may time out, or be answered from another terminal.
        if (run, subject) not in pending_approvals():
            click.echo(err=True)
            return
    yes = sys.stdin.readline().strip().lower() in ("y", "yes")
    with contextlib.suppress(UsageError):
        client.ask(context.home(), "approve", run=run, subject=subject, yes=yes)


def answer(event: QuestionsAsked) -> None:
    run = event["run"]
    if not _is_asking(run):
        return
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    click.echo(
        "The pilot asks this once. Leave an answer empty to let it assume. Answers go to the model, so "
        "type no secret here: declare it in the scope, and you will get a hidden prompt.",
        err=True,
    )
    answers = [
        click.prompt(one_line(question, 500), default="", show_default=False, prompt_suffix="\n> ", err=True)
        for question in event["questions"]
    ]
    while _is_asking(run):
        try:
            reply: dict[str, object] = {"answers": answers}
            if click.confirm("Edit the scope before it freezes?", err=True) and (scope := _edit_scope(event)):
                context.ask_for_secrets(scope)
                names = set(scope.scope.variables) & os.environ.keys()
                reply |= {
                    "scope": context.as_sent(scope),
                    "secrets": {name: os.environ[name] for name in names},
                }
            client.ask(context.home(), "answer", run=run, reply=reply)
            return
        except UsageError as error:
            click.echo(one_line(str(error), 1000), err=True)
    click.echo("The run has gone on without your answers.", err=True)


def _edit_scope(event: QuestionsAsked) -> "ScopeFile | None":
    from prelude import storage
    from prelude.project import scopes

    project = context.project()
    path = Path(event["path"]) if event["path"] else project.path("scope.json")
    if not path.exists():
        storage.write_atomically(path, json.dumps(event["scope"], indent=2).encode() + b"\n")
    click.edit(filename=str(path))
    edited = scopes.read_scope(path)
    if not context.confirm_scope(edited, "The scope is now:"):
        return None
    if path == project.scope_path:
        scopes.trust(context.home(), project, edited)
    return edited


def _is_asking(run: str) -> bool:
    return any(job["id"] == run and job["asking"] for job in _jobs())


def _jobs() -> list[dict[str, Any]]:
    return client.ask(context.home(), "jobs") or []
