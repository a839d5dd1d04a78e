"""`prelude export` and `prelude accept`: what a person does with a finding."""

import json
import os
from pathlib import Path
from typing import Any

import click

from prelude.cli import context, sandboxed
from prelude.cli.view import print_json
from prelude.errors import PreludeError, UsageError
from prelude.text import one_line


@click.group()
def export() -> None:
    """Print findings in a form for developers.

    FINDING is f-003 of the newest run, RUN/f-003, or a fingerprint, which also works in a clone.

    \b
      prelude export ticket f-003
      prelude export pytest > test_defects.py
      prelude export har f-003 > f-003.har
    """


@export.command()
@click.argument("finding")
def ticket(finding: str) -> None:
    """Print FINDING as a ticket, in Markdown."""
    from prelude.project.memory import Memory
    from prelude.report import exports

    click.echo(exports.ticket(Memory(context.project()), finding), nl=False)


@export.command()
@click.argument("names", metavar="[RUN | FINDING]...", nargs=-1)
@click.option(
    "--scope", type=click.Path(exists=True, path_type=Path), help="The scope for the tests to name."
)
def pytest(names: tuple[str, ...], scope: Path | None) -> None:
    """Print open defects as tests that fail while they exist.

    By default these are the newest run's, or in a clone with no run, all that are stored.
    """
    from prelude.project.memory import Memory
    from prelude.report import exports

    project = context.project()
    extra = [f"--scope={os.path.relpath(scope, project.root)}"] if scope else []
    click.echo(exports.pytest(Memory(project), names, extra), nl=False)


@export.command()
@click.argument("finding")
@sandboxed.replay_options
def har(finding: str, **given: Any) -> None:
    """Print the traffic of a rerun that reproduced FINDING, as HAR. Secrets are redacted.

    A clone has no traffic, so there the defect is replayed first, with the options of `prelude replay`.
    """
    from prelude.project import evidence, lookup
    from prelude.project.memory import Memory
    from prelude.project.redaction import Redactor

    project = context.project()
    found = lookup.find(
        Memory(project), finding, given["target"], lambda each: any(one.har for one in each.finding.attempts)
    )
    if found.in_run:
        digests = [each.har for each in found.in_run.finding.attempts]
    else:
        click.echo("No run here has its traffic, so it is replayed.", err=True)
        result = sandboxed.replayed(finding, err=True, **given)
        if result["verdict"] == "error":
            raise PreludeError("The replay could not tell, so there is no traffic to export.")
        digests = [each["har"] for each in result["attempts"]]
    if not (digest := next(filter(None, digests), None)):
        raise UsageError(f"{one_line(finding)} has no traffic: no rerun reproduced it over HTTP.")
    # An older Prelude knew fewer shapes of secret.
    print_json(Redactor().data(json.loads(evidence.fetch(project, digest))))


@click.command()
@click.argument("finding")
@click.option("--reason", metavar="TEXT", help="Why, such as the ticket that tracks it.")
@click.option("--undo", is_flag=True, help="Let it fail runs again.")
def accept(finding: str, reason: str | None, undo: bool) -> None:
    """Accept a defect as known. Later runs of its target still report it, and no longer fail for it.

    FINDING is f-003 of the newest run, RUN/f-003, or a fingerprint, which also works in a clone.

    \b
      prelude accept f-003 --reason "Tracked as SHOP-412"
    """
    from prelude.project import acceptance

    why = None if undo else one_line(reason or "No reason was given.", 1000)
    defect = acceptance.record(context.project(), finding, why)
    said = "No longer accepted" if undo else "Accepted as known"
    click.echo(f"{said} on {one_line(defect.target)}: {one_line(defect.title)}")
