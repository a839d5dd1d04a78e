"""Runs one shipped tool in the workbench, and records what it prints."""

import contextlib
import json
from dataclasses import dataclass

from prelude.calls import PILOT_CALLS
from prelude.channel import Kind
from prelude.errors import InfrastructureError, UsageError
from prelude.project.records import NotTested
from prelude.run.run import Run
from prelude.sandbox import Capture, Lines
from prelude.text import one_line

MAX_LINE_BYTES = 2 * 1024 * 1024
OVERRUN_SECONDS = 10
FIT_SECONDS = 30
MAX_REASONS = 20
USERS_FAULT, DOES_NOT_FIT = 2, 4


@dataclass(frozen=True)
class ShippedTool:
    category: str
    name: str
    title: str
    load: bool = False

    async def objection(self, run: Run) -> str | None:
        """Why it does not suit the target or the scope. Any other trouble shows when it runs."""
        printed = Capture(2000)
        ended = await run.workbench.run([self._path, "--fits", *_spec(run)], printed.add, timeout=FIT_SECONDS)
        return (
            one_line(str(printed.stderr), 600) or "It does not fit."
            if ended.exit_code == DOES_NOT_FIT
            else None
        )

    async def interrupt(self, run: Run) -> None:
        """Ask it to clean up and end."""
        await run.workbench.run(["pkill", "--oldest", "--full", self._path], Capture(0).add, timeout=10)

    async def run(self, run: Run, seconds: float) -> None:
        run.progress(note=f"{self.title}, for up to {seconds:.0f} s.")
        await self.call(run, seconds, *_spec(run))

    async def call(self, run: Run, seconds: float, *arguments: str) -> None:
        """A line of stdout is a finding. On stderr, JSON is progress, and the last other line the error."""
        streams = {Kind.DATA: Lines(MAX_LINE_BYTES), Kind.STDERR: Lines(MAX_LINE_BYTES)}
        last_words = "It gave no reason."

        async def take(kind: Kind, data: bytes) -> None:
            nonlocal last_words
            for line in filter(bytes.strip, streams[kind].feed(data)):
                message = None
                with contextlib.suppress(ValueError, RecursionError):
                    message = json.loads(line)
                if kind is Kind.STDERR and not isinstance(message, dict):
                    last_words = one_line(line.decode(errors="replace"), 600)
                    continue
                try:
                    await PILOT_CALLS.call(
                        run, "finding_record" if kind is Kind.DATA else "test_progress", message
                    )
                except UsageError as error:
                    # A finding that is lost must not leave the run looking clean.
                    if len(run.state.reasons) < MAX_REASONS:
                        run.state.reasons.append(f"{self.title}: a line could not be recorded. {error}")

        argv = [self._path, "--max-time", f"{seconds:.0f}", *arguments]
        ended = await run.workbench.run(argv, take, timeout=seconds + OVERRUN_SECONDS, load=self.load)
        if ended.timed_out:
            why = "It overran its time and was ended, so it may have left test data behind."
            run.progress(not_tested=[NotTested(what=f"{self.title}, in part", why=why)])
        elif ended.exit_code == USERS_FAULT:
            raise UsageError(last_words)
        elif ended.exit_code:
            raise InfrastructureError(f"{self.title} stopped. {ended.explanation or last_words}")

    @property
    def _path(self) -> str:
        return f"/skills/{self.category}/scripts/{self.name}/run"


def _spec(run: Run) -> list[str]:
    return ["--spec", run.spec] if run.spec else []


API_SWEEP = ShippedTool("rest-api", "api-sweep", "The API sweep")
