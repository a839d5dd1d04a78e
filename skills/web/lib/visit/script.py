"""Writes a repro script from a tab's steps, with this package beside it."""

import shutil
from pathlib import Path

from toolkit import caution
from toolkit.scripts import freeze

from visit.tab import Step, Tab

_PACKAGE = Path(__file__).parent
_TEMPLATE = '''#!/usr/bin/env python3
"""Exits 1 and prints SIGNATURE when the defect shows on PRELUDE_TARGET. Needs Playwright and ./visit."""

from visit import {module}
from visit.proof import prove

SIGNATURE = {signature!r}


async def attempt(tab):
{steps}
    await tab.take_stock()
    return await {check}(tab)


prove({arguments})
'''


def copy_package(folder: Path) -> list[str]:
    """Returns the paths that a finding lists as its `files`."""
    (folder / "visit").mkdir(parents=True, exist_ok=True)
    sources = [
        path
        for path in sorted(_PACKAGE.glob("*.*"))
        if path.suffix in (".py", ".js") and path.name != "script.py"
    ]
    copies = [str(shutil.copyfile(source, folder / "visit" / source.name)) for source in sources]
    return [*copies, *freeze(folder, caution)]


def script_source(tab: Tab, steps: list[Step], check: str, signature: str, careful: bool = True) -> str:
    """`check` is a name such as `checks.overflow`."""
    reachable = {tab.site.origin, *tab.site.answering}
    refused = tab.refused | tab.visitor.refused
    options = {
        "user": tab.visitor.user,
        "hosts": sorted(tab.site.answering),
        "skip": sorted(name for name in refused if name.startswith(("/", *reachable))),
        "usual": sorted(tab.obstacles),
    }
    arguments = ["SIGNATURE", "attempt", *(f"{name}={value!r}" for name, value in options.items() if value)]
    return _TEMPLATE.format(
        module=check.partition(".")[0],
        signature=signature,
        steps="\n".join(f"    await tab.{call(step)}" for step in steps),
        check=check,
        arguments=", ".join([*arguments, *([] if careful else ["careful=False"])]),
    )


def call(step: Step) -> str:
    return f"{step.action}({', '.join([*map(repr, step.arguments), *['write=True'] * step.write])})"
