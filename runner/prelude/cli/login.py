"""`prelude login`, and `prelude scope check --login`. Neither needs the daemon or an engine."""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from prelude.cli import context
from prelude.errors import UsageError
from prelude.text import one_line

if TYPE_CHECKING:
    from prelude.job.job import Job
    from prelude.project.scopes import ScopeFile
    from prelude.scope import Credential, Scope
    from prelude.signin.saved import State


@click.command()
@click.argument("name")
@click.option(
    "--scope", "path", type=click.Path(path_type=Path), help="A file other than the project's scope."
)
@click.option(
    "--from",
    "saved",
    type=click.Path(path_type=Path),
    help="Take the session from a file that Playwright saved.",
)
@click.option("--forget", is_flag=True, help="Remove the stored session.")
def login(name: str, path: Path | None, saved: Path | None, forget: bool) -> None:
    """Sign in yourself as the scope's credential NAME, for single sign-on, SMS or a QR code.

    The session is stored in PRELUDE_HOME, for you alone, and later runs use it.
    """
    import asyncio

    from prelude.job import files
    from prelude.signin.store import Store, Stored

    scope_file = context.scope_file(path)
    credential, store = _for_a_person(scope_file, name), Store(context.home())
    assert scope_file and credential.page_for_a_person
    if forget:
        store.path(credential).unlink(missing_ok=True)
        click.echo(f"No session of {credential.name} is stored now.")
        return
    if credential.oauth:
        if saved:
            raise UsageError(f'--from is for a credential with "browser", and {credential.name} has "oauth".')
        asyncio.run(_authorize(scope_file, credential))
    else:
        state = files.storage_state(saved)[0] if saved else _from_the_browser(credential.page_for_a_person)
        store.save(credential, Stored(state=_in_scope(state, scope_file.scope)))
    click.echo(f"Stored the session of {credential.name}. `prelude scope check --login` tries it.")


def try_credentials(scope_file: "ScopeFile", url: str | None) -> bool:
    """Prints a line for each. False if one failed."""
    import asyncio

    from prelude.role import Role
    from prelude.scope import BadUrl, parse_url
    from prelude.signin.trial import try_credential

    try:
        page = parse_url(url) if url else None
    except BadUrl as error:
        raise UsageError(f"That URL cannot be tried: {error}.") from error
    if not scope_file.scope.credentials:
        raise UsageError("The scope has no credential. `prelude init --help` shows how to add one.")

    async def each_in_turn() -> bool:
        failed = False
        with _job(scope_file) as job:
            for credential in job.scope.credentials:
                gate = job.gate(Role.HEALTH, label="sign-in", reading=True)
                outcome = await try_credential(credential, job.sign_ins, gate, page)
                click.echo(one_line(job.redactor.known(outcome.said), 1000))
                failed |= outcome.failed
        return not failed

    return asyncio.run(each_in_turn())


def _for_a_person(scope_file: "ScopeFile | None", name: str) -> "Credential":
    known = {each.name: each for each in scope_file.scope.credentials} if scope_file else {}
    if not (credential := known.get(name.strip().upper())):
        example = {"name": "ANN", "browser": {"url": "https://shop.example/"}}
        raise UsageError(
            f'The scope has no credential {one_line(name, 60)}. Add one to its "credentials", such as '
            f"{json.dumps(example)}."
        )
    if not credential.page_for_a_person:
        raise UsageError(
            f"{credential.name} needs no person. Set {credential.variable}, and try it with "
            "`prelude scope check --login`."
        )
    return credential


@contextlib.contextmanager
def _job(scope_file: "ScopeFile") -> Iterator["Job"]:
    from prelude.job.job import Job
    from prelude.job.orders import Order
    from prelude.job.spec import Resources

    context.ask_for_secrets(scope_file)
    context.locate_certificates(scope_file)
    order = Order(settings=context.settings(), project=context.project(), scope=scope_file)
    with Job(order, Resources(), scope_file).without_sandboxes() as job:
        yield job


async def _authorize(scope_file: "ScopeFile", credential: "Credential") -> None:
    import webbrowser

    from prelude.cli.redirect import Redirect
    from prelude.signin.attempts import SignInFailed
    from prelude.signin.oauth import OAuthLogin

    assert credential.oauth
    # The other credentials' secrets are not needed for this.
    alone = scope_file.model_copy(
        update={"scope": scope_file.scope.model_copy(update={"credentials": [credential]})}
    )
    with _job(alone) as job, Redirect(credential.oauth.redirect_port) as redirect:
        method = job.sign_ins.method(credential)
        assert isinstance(method, OAuthLogin)
        url, verifier = method.authorization(redirect.url, redirect.state)
        click.echo(f"Sign in at this address, in a browser on this machine:\n{one_line(url, 8000)}", err=True)
        if context.has_terminal():
            webbrowser.open(url)
        try:
            await method.redeem(job.sign_ins.client(credential), redirect.code(), redirect.url, verifier)
        except SignInFailed as failure:
            raise UsageError(f"The provider {failure}.") from failure


def _from_the_browser(url: str) -> "State":
    from prelude import storage
    from prelude.cli import browser
    from prelude.signin.saved import State

    with browser.opened(url) as window:
        click.echo(
            "Sign in in the window that has opened, and leave it open. Then press Enter here.", err=True
        )
        if not sys.stdin.readline():
            raise UsageError(f"Nobody pressed Enter. Run this at a terminal, {browser.OTHERWISE}.")
        return storage.parse(json.dumps(window.state()).encode(), State, "The browser's session")


def _in_scope(state: "State", scope: "Scope") -> "State":
    """A person's session with their identity provider opens far more than the targets, and is left behind."""
    from prelude.scope import BadUrl, parse_url
    from prelude.scope.pattern import parse_pattern

    hosts = [parse_pattern(each.host).host for each in scope.targets]

    def is_target(origin: str) -> bool:
        with contextlib.suppress(BadUrl):
            return scope.has_target_at(parse_url(origin))
        return False

    state.cookies = [
        each
        for each in state.cookies
        if any(map(each.is_for, hosts))
        or any(entry for _, entry in scope.inclusions.find(each.domain.lstrip(".")))
    ]
    state.origins = [each for each in state.origins if each.items and is_target(each.origin)]
    if not (state.cookies or state.origins):
        raise UsageError("That session holds nothing for the scope's targets. Sign in until you see one.")
    return state
