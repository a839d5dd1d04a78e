"""The lines at the foot of a terminal that say where a run stands."""

import os
from collections.abc import Mapping
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.rule import Rule
from rich.text import Text

from prelude.events import Status


class Panel:
    def __init__(self, stream: TextIO, colours: Mapping[str, str]) -> None:
        self._colours = colours
        console = Console(file=stream, color_system=None if os.environ.get("NO_COLOR") else "auto")
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._live.start()

    def print(self, line: str) -> None:
        """Above the panel. `line` has been made printable, so its only escapes are our colours."""
        self._live.console.print(Text.from_ansi(line), soft_wrap=True)

    def update(self, status: Status) -> None:
        used = [f"{_minutes(status['seconds'])} of {_minutes(status['max_seconds'])}"]
        if spent := status["spending"]:
            cost = spent["cost_usd"]
            used.append(
                f"{spent['tokens']:,} tokens"
                if cost is None
                else f"${cost:.2f} of ${spent['max_cost_usd']:.2f}"
            )
        defects = Text(", ").join(
            Text(f"{status['defects'][severity]} {severity}", style=colour)
            for severity, colour in self._colours.items()
            if severity in status["defects"]
        )
        waiting = f"; {status['unverified']} to verify" if status["unverified"] else ""
        lines = [
            Text.assemble(
                (f"{status['phase'].capitalize():<10}", "bold"),
                ", ".join([*used, f"knowledge base {status['knowledge']}"]),
            ),
            Text.assemble("Defects   ", defects or "none yet", waiting),
            Text(f"Requests  {status['allowed']:,} allowed, {status['refused']:,} refused"),
            Text(f"Running   {status['running'] or '-'}"),
        ]
        for line in lines:
            line.no_wrap, line.overflow = True, "ellipsis"
        self._live.update(Group(Rule(style="dim"), *lines), refresh=True)

    def close(self) -> None:
        self._live.stop()


def _minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
