"""`prelude runs`, `watch`, `stop`, `report` and `approve`: runs that are under way or past."""

import click

from prelude.cli import context, options, testing
from prelude.cli.prompts import pending_approvals
from prelude.cli.view import View, print_json
from prelude.daemon import client
from prelude.errors import UsageError
from prelude.events import Finished
from prelude.text import one_line


@click.command()
@options.as_json
def runs(as_json: bool) -> None:
    """List the project's runs, oldest first."""
    from prelude.project.records import DEFECTS
    from prelude.project.runs import RunFolder

    rows: list[dict[str, object]] = []
    for folder in RunFolder.all(context.project()):
        try:
            live, state, findings = folder.is_live, folder.load_state(), folder.load_findings()
        except UsageError as error:
            click.echo(f"prelude: {one_line(str(error), 1000)}", err=True)
            continue
        status = "interrupted" if state.status == "running" and not live else state.status
        defects = sum(finding.verdict in DEFECTS for finding in findings)
        rows.append(
            {
                "run": state.id,
                "status": status,
                "pilot": state.pilot,
                "defects": defects,
                "target": _without_secrets(state.target),
            }
        )
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo("No runs yet. Start one with `prelude test TARGET`.")
    else:
        rows.insert(0, {name: name.upper() for name in rows[0]})
        for row in rows:
            click.echo(
                "{run:<23} {status:<12} {pilot:<9} {defects:>7}  ".format(**row)
                + one_line(str(row["target"]))
            )


@click.command()
@click.argument("run", required=False)
@options.as_json
def watch(run: str | None, as_json: bool) -> None:
    """Follow RUN, by default the newest, to its report and exit code. Ctrl-C leaves it running."""
    view = View(err=as_json, attended=context.has_terminal())
    run = run or _newest()
    if not (finished := _result(run)):
        with _connect(run) as connection:
            connection.send(op="watch", run=run)
            last = testing.follow(connection, view, "finished", stop_on_interrupt=False)
        assert last["event"] == "finished"
        finished = last
    testing.finish(finished, view, as_json)


@click.command()
@click.argument("run", required=False)
def stop(run: str | None) -> None:
    """Stop RUN, by default the newest. Its findings are kept, and it writes a partial report."""
    run = run or _newest()
    with _connect(run) as connection:
        connection.ask("stop", run=run)
    click.echo(f"Stopped {one_line(run)}.")


@click.command()
@click.argument("run", required=False)
@options.as_json
def report(run: str | None, as_json: bool) -> None:
    """Write the report of RUN, by default the newest, again from what it stored."""
    from prelude.project.runs import RunFolder
    from prelude.report import publish

    project = context.project()
    published = publish(RunFolder.find(project, run)).model_dump(mode="json")
    View(err=as_json, attended=False).conclude(published, project.root)
    if as_json:
        print_json(published)


@click.command()
@click.argument("run", required=False)
@click.argument("what", required=False)
@click.option("--deny", is_flag=True, help="Answer no.")
@options.as_json
def approve(run: str | None, what: str | None, deny: bool, as_json: bool) -> None:
    """List what waits for a person, or approve it for RUN. Name WHAT when several wait."""
    rows = [
        {"run": job, "what": subject, "question": question}
        for (job, subject), question in pending_approvals().items()
        if run in (None, job) and what in (None, subject)
    ]
    if run:
        if len(rows) != 1:
            waiting = f"Name one of: {', '.join(row['what'] for row in rows)}." if rows else "Nothing does."
            raise UsageError(f"One approval must be waiting in {one_line(run)}. {waiting}")
        client.ask(context.home(), "approve", run=run, subject=rows[0]["what"], yes=not deny)
    if as_json:
        print_json(rows)
    elif run:
        click.echo(f"{'Denied' if deny else 'Approved'}: {one_line(rows[0]['question'], 600)}")
    else:
        lines = [one_line("{run}  {what}  {question}".format(**row), 800) for row in rows]
        click.echo("\n".join(lines) or "Nothing waits for approval.")


def _without_secrets(target: str) -> str:
    """Only a query or a login can hold one, and the scanner is slow to load."""
    if not set(target) & set("?@"):
        return target
    from prelude.project.redaction import Redactor

    return Redactor().text(target)


def _result(run: str) -> Finished | None:
    """What a run that is over would have told a watcher. None for any other."""
    from prelude.project.runs import RunFolder
    from prelude.report import build, publish

    project = context.project()
    folder = next((each for each in RunFolder.all(project) if each.id == run), None)
    if not folder or folder.is_live:
        return None
    state = folder.load_state()
    # One that crashed has written no report.
    result = publish(folder) if state.status == "running" else build(state, folder.load_findings())
    code = result.exit_code(state.options.fail_on)
    return {
        "event": "finished",
        "root": str(project.root),
        "report": result.model_dump(mode="json"),
        "exit_code": code,
    }


def _newest() -> str:
    from prelude.project.runs import RunFolder

    return RunFolder.find(context.project(), None).id


def _connect(run: str) -> client.Connection:
    if connection := client.find(context.home()):
        return connection
    raise UsageError(f"Run {one_line(run)} is not running. `prelude runs` lists runs.")
