"""The text of a repro script, and the frame that it runs in."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping

from visit.checks import signed
from visit.login import arrive
from visit.site import open_site
from visit.tab import Step, Tab

_SCRIPT = """from visit import {module}
from visit.proof import prove

SIGNATURE = {signature!r}


async def attempt(tab):
{steps}
    await tab.take_stock()
    return await {check}(tab)


prove(SIGNATURE, attempt{options})
"""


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


def script_source(tab: Tab, steps: Iterable[Step], check: str, signature: str, careful: bool = True) -> str:
    """`check` is a name such as `checks.overflow`."""
    reachable, refused = ("/", tab.site.origin, *tab.site.answering), tab.refused | tab.visitor.refused
    options = {
        "user": tab.visitor.user,
        "hosts": sorted(tab.site.answering),
        "skip": sorted(name for name in refused if name.startswith(reachable)),
        "usual": sorted(tab.obstacles),
    }
    given = [f", {name}={value!r}" for name, value in options.items() if value]
    calls = (f"{do}({', '.join([*map(repr, words), *['write=True'] * write])})" for do, words, write in steps)
    return _SCRIPT.format(
        module=check.partition(".")[0],
        signature=signature,
        steps="\n".join(f"    await tab.{call}" for call in calls),
        check=check,
        options="".join(given) + ", careful=False" * (not careful),
    )
