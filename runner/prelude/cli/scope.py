"""`prelude scope`: explain, trust and import scopes."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from prelude.cli import context
from prelude.cli.login import try_credentials
from prelude.errors import UsageError
from prelude.text import one_line, printable

if TYPE_CHECKING:
    from prelude.policy import Policy
    from prelude.project.scopes import ScopeFile
    from prelude.scope import Scope


@click.group()
def scope() -> None:
    """Check, trust and import what Prelude may reach."""


@scope.command()
@click.argument("method", required=False)
@click.argument("url", required=False)
@click.option(
    "--scope", "path", type=click.Path(path_type=Path), help="A file other than the project's scope."
)
@click.option("--load", is_flag=True, help="Judge the request as part of a load test that starts now.")
@click.option(
    "--login", is_flag=True, help="Try each credential, on URL if you give one. This sends requests."
)
def check(method: str | None, url: str | None, path: Path | None, load: bool, login: bool) -> None:
    """Explain the scope, or give its verdict on METHOD URL. Nothing is sent, except with --login.

    Exits 0 when allowed, 1 when refused or when a credential fails, and 2 on a bad file.
    """
    from prelude.policy import read_policy
    from prelude.project import scopes
    from prelude.scope import describe

    if login:
        # Only a scope that the user named or trusts may send a password anywhere.
        sys.exit(0 if try_credentials(context.scope_file(path) or _project_scope(), url or method) else 1)
    if (method or load) and not url:
        raise UsageError("Give a method and a URL, as in: prelude scope check GET https://shop.example/")
    scope_file = scopes.read_scope(path) if path else _project_scope()
    if not path and not scopes.is_trusted(context.settings().home, context.project(), scope_file):
        click.echo(
            "Runs do not use this scope until you have read it and run `prelude scope trust`.", err=True
        )
    policy, in_force = read_policy()
    rules = policy.cap(scope_file.scope)
    if method is None or url is None:
        click.echo("\n".join(describe(rules)))
        if in_force:
            click.echo("\n  ".join([f"Capped by the policy {in_force.title}:", *in_force.caps]))
    elif not _show_verdict(rules, policy, method.upper(), url, load):
        sys.exit(1)


def _show_verdict(rules: "Scope", policy: "Policy", method: str, text: str, load: bool) -> bool:
    from datetime import UTC, datetime

    from prelude.scope import BadUrl, Refused, Request, excludes_address, judge, parse_url

    if not (method.isascii() and method.replace("-", "").isalpha()):
        raise UsageError(f'"{one_line(method, 40)}" is not a method. The method comes first, then the URL.')
    try:
        url = parse_url(text)
    except BadUrl as error:
        raise UsageError(f"That URL cannot be judged: {error}.") from error
    websocket = text.lower().startswith("ws")
    request = Request(method, url, (), websocket, 0 if load else None)
    verdict = policy.rule_on(request, judge(rules, request, datetime.now(UTC)))
    if not isinstance(verdict, Refused) and excludes_address(rules, url.host, url.port):
        verdict = Refused("excluded", "The scope excludes this address.")
    if isinstance(verdict, Refused):
        click.echo(f"Refused ({verdict.code}): {verdict.reason}")
        return False
    ground = f'the target "{verdict.entry.host}"' if verdict.entry else "egress_allowlist or a login"
    click.echo(f"Allowed by {ground}, at up to {verdict.max_rps} requests a second.")
    if verdict.production:
        click.echo("This is production, so a person must also approve it in each run.")
    return True


@scope.command()
def trust() -> None:
    """Show the project's scope, and record its present content as your own."""
    from prelude.project import scopes
    from prelude.scope import describe

    scope_file = _project_scope()
    click.echo("\n".join(describe(scope_file.scope)))
    if sys.stdin.isatty() and not click.confirm("Are you authorised to test all of this?"):
        click.echo("Not trusted.")
        sys.exit(1)
    scopes.trust(context.settings().home, context.project(), scope_file)
    click.echo(f"Trusted {printable(str(scope_file.path))}. After a change it needs trusting again.")


def _project_scope() -> "ScopeFile":
    from prelude.project import scopes

    path = context.project().scope_path
    if not path.exists():
        raise UsageError(
            f"This project has no scope. Write {path}, starting from "
            '{"targets": [{"host": "localhost:8000"}]}, or name a file with `scope check --scope`.'
        )
    return scopes.read_scope(path)


@scope.command("import")
@click.argument("file", type=click.Path(path_type=Path))
def import_(file: Path) -> None:
    """Print a read-only scope made from a host list, a Burp scope or a HackerOne CSV.

    What was left out or changed is listed on stderr.
    """
    from prelude.project.scopes import read_bounded
    from prelude.scope_import import import_scope

    imported = import_scope(read_bounded(file, "the file to import"), str(file))
    click.echo(json.dumps(imported.scope.model_dump(mode="json", exclude_defaults=True), indent=2))
    for note in imported.notes:
        click.echo(note, err=True)
    click.echo('Every target is read-only until you give it "allowed".', err=True)


@scope.command()
def schema() -> None:
    """Print the JSON Schema of scope.json, for editors."""
    from prelude.scope import Scope

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    click.echo(json.dumps(dialect | Scope.model_json_schema(), indent=2))
