"""`prelude call` and `prelude tools`: the tool table, for an outside pilot."""

import json
import sys

import click

from prelude.cli import context, options
from prelude.cli.view import print_json
from prelude.daemon import client
from prelude.errors import UsageError
from prelude.text import one_line


@click.command()
@click.argument("run")
@click.argument("tool")
@click.argument("arguments", default="{}", metavar="[JSON]")
def call(run: str, tool: str, arguments: str) -> None:
    """Call TOOL in RUN, and print its result as JSON. Exits 1 on a tool error.

    A JSON of `-` is read from stdin.

    \b
      prelude call RUN shell '{"command": "curl -i $PRELUDE_TARGET"}'
    """
    try:
        parsed = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The arguments are not JSON: {error}.") from error
    answer = client.ask(context.home(), "call", run=run, tool=tool, arguments=parsed)
    if answer is None:
        raise UsageError(
            f"Run {one_line(run)} is not running. Start one with `prelude test TARGET --pilot external`."
        )
    print_json(answer.get("result", answer))
    sys.exit(1 if "error" in answer else 0)


@click.command()
@options.as_json
def tools(as_json: bool) -> None:
    """List the tools that a pilot can call. --json gives their schemas."""
    from prelude.calls import PILOT_CALLS

    described = PILOT_CALLS.describe()
    if as_json:
        print_json(described)
        return
    for tool in described:
        schema = tool["input_schema"]
        names = [name if name in schema.get("required", ()) else f"[{name}]" for name in schema["properties"]]
        click.echo(f"{tool['name']}({', '.join(names)})")
        click.echo(click.wrap_text(tool["description"], initial_indent="    ", subsequent_indent="    "))
