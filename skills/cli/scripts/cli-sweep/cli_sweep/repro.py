"""Writes a finding, and the script that proves it. Each exits 2 unless the program still works without it."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from toolkit import output

from cli_sweep.cases import Case
from cli_sweep.crashes import Crash
from cli_sweep.values import FOLDER

SCRIPTS = Path("cli-sweep")
GROWTH = 9
"""How many times the work of an input may be spent on one four times as long. Its square would be 16."""
SHOWN_BYTES = 300
# In POSIX's form, which needs no zone files. At any hour, one of the far ones is on another day.
UTC, FAR_ZONES = "UTC0", ("EAST-14", "WEST+12")

PREAMBLE = f'''#!/usr/bin/env python3
import os, shlex, subprocess, sys, tempfile, time
from pathlib import Path

PROGRAM = [os.path.abspath(w) if os.path.isfile(w) else w for w in shlex.split(os.environ["PRELUDE_TARGET"])]


def run(arguments, files={{}}, stdin=os.devnull, env={{}}, stdout=subprocess.DEVNULL, timeout=40):
    """In a new folder. A file whose content is None is a folder."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as errors:
        for name, content in {{"{FOLDER}": None, **files}}.items():
            Path(home, name).mkdir() if content is None else Path(home, name).write_bytes(content)
        env = {{**os.environ, "HOME": home, "LC_ALL": "C.UTF-8", **env}}
        with Path(home, stdin).open("rb") as source:
            done = subprocess.run(
                PROGRAM + arguments, cwd=home, env=env, timeout=timeout,
                stdin=source, stdout=stdout, stderr=errors,
            )
        errors.seek(0)
        return done.returncode, errors.read().decode(errors="replace")


'''
CONTROL = """code, errors = {run}  # This one worked when the defect was found.
if code != {code}:
    print(f"The program no longer runs as it did. It exited {{code}}. {{errors[-1000:]}}", file=sys.stderr)
    sys.exit(2)

"""
CLOSED_PIPE = "reader, closed_pipe = os.pipe()\nos.close(reader)\n"
CRASH = """code, errors = {run}
print(errors[-3000:], file=sys.stderr)
if {condition}:
"""
HANG = """started = time.monotonic()
{control}  # This one ends.
patience = min(40, max(6, 15 * (time.monotonic() - started)))
try:
    {run}
except subprocess.TimeoutExpired:
"""
GROWS = """def seconds(records):
    before = sum(os.times()[2:4])
    {run}
    return sum(os.times()[2:4]) - before


start, small, large = seconds(1), seconds({records}), seconds(4 * {records})
print(f"{records} records took {{small:.2f}} s, and 4 times as many {{large:.2f}} s", file=sys.stderr)
if large - start > max(1, {growth} * (small - start)):
"""
ZONE = """def printed(zone):
    with tempfile.TemporaryFile() as output:
        code, _ = {run}
        output.seek(0)
        return code, output.read()


first, far, last = printed({utc!r}), printed({zone!r}), printed({utc!r})
print(f"In UTC: {{first[1][:500]}}\\nElsewhere: {{far[1][:500]}}", file=sys.stderr)
if first[0] == far[0] == 0 and first == last != far:
"""


class Writer:
    def __init__(self, program: str, control: Callable[[Case], tuple[Case, int]]) -> None:
        """`control` gives, for a case, a sound one and its exit code."""
        self._program, self._control = program, control
        self._numbers = itertools.count(1)
        self.count = 0

    def crash(self, case: Case, crash: Crash, trigger: str, valid: bool) -> None:
        condition = (
            f"all(mark in errors for mark in {list(crash.marks)})"
            if crash.marks
            else f"code == {-crash.signal}"
        )
        self._report(
            case,
            f"crashes with {blame(case, trigger)}: {crash.signature}",
            "high" if crash.signal else "medium" if valid else "low",
            "A result, or an error message that says what is wrong.",
            f"It {'is killed by a signal' if crash.signal else 'ends in a stack trace'}: {crash.message}",
            crash.signature,
            CLOSED_PIPE * case.closed_pipe + CRASH.format(run=_call(case), condition=condition),
        )

    def hang(self, case: Case, control: Case, trigger: str) -> None:
        self._report(
            case,
            f"hangs with {trigger}",
            "medium",
            f"It ends, as `{control.shown(self._program)}` does.",
            "It does not end, though its standard input has.",
            f"Hangs with {trigger}",
            HANG.format(control=_call(control), run=_call(case, "timeout=patience")),
        )

    def growth(self, case: Case) -> None:
        assert case.input
        records = case.input.records
        self._report(
            case,
            "takes time that grows much faster than its input",
            "medium",
            "Four times the input takes about four times as long.",
            f"{4 * records} records take over {GROWTH} times the processor time of {records}.",
            "Time grows much faster than the input",
            GROWS.format(run=_call(case, "timeout=100", records="records"), records=records, growth=GROWTH),
            timeout_s=180,
        )

    def zone(self, case: Case, zone: str, in_utc: str, elsewhere: str) -> None:
        lines = itertools.zip_longest(in_utc.splitlines(True), elsewhere.splitlines(True), fillvalue="")
        usual, changed = next((one.strip(), other.strip()) for one, other in lines if one != other)
        self._report(
            replace(case, environment=(("TZ", zone),)),
            "prints what depends on the time zone, though its help says UTC",
            "medium",
            "The same output in every time zone.",
            f"With TZ={UTC} it prints {usual!r}, and with TZ={zone} {changed!r}.",
            "The output depends on the time zone",
            ZONE.format(run=_call(case, 'env={"TZ": zone}', "stdout=output"), utc=UTC, zone=zone),
        )

    def _report(
        self,
        case: Case,
        what: str,
        severity: str,
        expected: str,
        actual: str,
        signature: str,
        body: str,
        timeout_s: int = 60,
    ) -> None:
        self.count = number = next(self._numbers)
        where, signature = " ".join([self._program, *case.path]), output.line(signature)
        SCRIPTS.mkdir(exist_ok=True)
        script = SCRIPTS / f"repro-{number:02}.py"
        control, code = self._control(case)
        body = CONTROL.format(run=_call(control), code=code) + body
        script.write_text(f"{PREAMBLE}{body}    print({signature!r})\n    sys.exit(1)\n", encoding="utf-8")
        script.chmod(0o755)
        output.finding(
            {
                "title": output.line(f"{where} {what}"),
                "severity": severity,
                "where": output.line(where),
                "expected": output.line(expected, 1000),
                "actual": output.line(actual, 1000),
                "steps": [output.line(step, 1000) for step in (*_set_up(case), case.shown(self._program))],
                "repro": str(script),
                "signature": signature,
                "timeout_s": timeout_s,
            }
        )


def blame(case: Case, trigger: str) -> str:
    return "no arguments" if case == Case(case.path) else trigger


def _set_up(case: Case) -> list[str]:
    if case.input and case.input.is_folder:
        return [f"Make a folder named {case.input.name}"]
    if case.input and (data := case.input.data()) is not None:
        start = data[:SHOWN_BYTES].decode(errors="backslashreplace") + "..." * (len(data) > SHOWN_BYTES)
        return [f"Write {case.input.name} ({len(data)} bytes){': ' * bool(data)}{start}"]
    return []


def _call(case: Case, *more: str, records: str = "") -> str:
    """The call of the script's `run`. `records` is an expression to use in place of the input's own count."""
    parts = [repr(case.arguments())]
    given = case.input
    if given and (given.is_folder or given.records or given.content is not None):
        content, kind = repr(given.content), given.format
        if given.records:
            record = f"{kind.record.replace('$word', 'alpha')!r}.replace('$n', str(n + 1))"
            body = f"{kind.separator!r}.join({record} for n in range({records or given.records}))"
            content = f"({kind.head!r} + {body} + {kind.tail!r}).encode()"
        in_folder = not given.is_folder and FOLDER in (each.value for each in case.given)
        names = [given.name, *[f"{FOLDER}/{given.name}"] * in_folder]
        parts.append("{" + ", ".join(f"{name!r}: {content}" for name in names) + "}")
        parts += [f"stdin={given.name!r}"] * (case.on_stdin and not given.is_folder)
    parts += [f"env={dict(case.environment)}"] * bool(case.environment)
    parts += ["stdout=closed_pipe"] * case.closed_pipe
    return f"run({', '.join([*parts, *more])})"
