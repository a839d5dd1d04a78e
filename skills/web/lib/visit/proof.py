"""The frame of a repro script."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping

from playwright.async_api import Cookie

from visit.checks import signed
from visit.login import arrive
from visit.site import open_site
from visit.tab import Tab


def prove(
    signature: str,
    attempt: Callable[[Tab], Awaitable[Mapping[str, object]]],
    user: str | None = None,
    hosts: Iterable[str] = (),
    skip: Iterable[str] = (),
    careful: bool = True,
    usual: Iterable[str] = (),
) -> None:
    """Print the signature and exit 1 if it is among what `attempt` returns.

    Requests to any origin but the target's and `hosts`, and for anything in `skip`, are aborted.
    Exit 0 says that the defect is gone, so it needs the tab to have met no obstacle but the `usual` ones.
    """

    async def visit() -> tuple[Mapping[str, object], set[str]]:
        async with open_site(hosts, skip) as site:
            site.quiet, site.patience = 0.6, 60  # reruns share a busy machine
            tab = await Tab.open(await arrive(site, user), careful)
            return signed(await attempt(tab)), tab.obstacles

    symptoms, obstacles = asyncio.run(visit())
    if signature in symptoms:
        detail = getattr(symptoms[signature], "detail", symptoms[signature])
        sys.stdout.flush()
        sys.stdout.buffer.write(f"{detail}\n{signature}\n".encode(errors="backslashreplace"))
        sys.exit(1)
    if unusual := obstacles - set(usual):
        sys.exit(f"Could not tell: {'; '.join(sorted(unusual))}.")


def session_cookies(
    user: str, hosts: Iterable[str] | None, answering: set[str] | None = None
) -> list[Cookie]:
    """Log in, to go on without a browser. `answering` is given the other origins that the login used."""

    async def visit() -> list[Cookie]:
        async with open_site(hosts) as site:
            site.answering = site.answering if answering is None else answering
            return await (await arrive(site, user)).context.cookies(site.target)

    return asyncio.run(visit())
