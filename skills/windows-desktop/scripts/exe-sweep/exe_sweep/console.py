"""A console program gets cli-sweep's help-reading, inputs and judgement. Only running it differs."""

import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cli_sweep import crashes, repro
from cli_sweep.cases import Case, Command
from cli_sweep.crashes import Crash
from cli_sweep.main import Sweep
from cli_sweep.process import CPU_SECONDS, Program, Result
from cli_sweep.triage import Triage
from cli_sweep.values import FOLDER
from toolkit import output
from toolkit.command import Job
from toolkit.errors import OutOfTime

from exe_sweep import invocation

RESERVE_SECONDS = 1
SLASH_OPTION = re.compile(r"(?<![^\s\[|(])/(?=[A-Za-z?]\w*(?![\w/]))")
PREAMBLE = f'''#!/usr/bin/env python3
{Path(invocation.__file__).read_text()}

import subprocess, sys, time


def run(arguments, files={{}}, stdin=None, env={{}}, timeout=40):
    done = invoke(arguments, {{"{FOLDER}": None, **files}}, files.get(stdin, b""), env, timeout)
    if done["timed_out"]:
        raise subprocess.TimeoutExpired(arguments, timeout)
    return done["exit_code"], "\\n".join([done["stderr"], *(each["cause"] for each in done["crashes"])])


'''


@dataclass(frozen=True)
class Outcome(Result):
    cause: str = ""
    detail: str = ""


def sweep(job: Job, name: str) -> None:
    # Its scripts differ from cli-sweep's only in their `run`.
    repro.SCRIPTS, repro.PREAMBLE = Path("exe-sweep"), PREAMBLE
    WindowsSweep(job, WindowsProgram(job, name)).run()
    if (notes := output.NOTES / "cli-sweep.md").exists():
        notes.replace(output.NOTES / "exe-sweep.md")


class WindowsProgram(Program):
    def __init__(self, job: Job, name: str) -> None:
        self.name, self._job = name, job
        self._turn = threading.Lock()
        self._slashed: set[str] = set()
        """The options that its help writes as /X. cli-sweep knows them as -X."""

    def run(self, case: Case, cpu_seconds: float = CPU_SECONDS) -> Result:
        result = self._invoke(case, cpu_seconds)
        if case.path[-1:] == ("-h",) and not re.search(r"(?m)^\s*-\w", result.stdout + result.stderr):
            result = self._invoke(Case((*case.path[:-1], "/?")), cpu_seconds)
        if case.path[-1:] in (("--help",), ("-h",)):
            stdout, stderr = (each.replace("\r\n", "\n") for each in (result.stdout, result.stderr))
            words = re.findall(SLASH_OPTION.pattern + r"(\w+)", stdout + stderr)
            self._slashed |= {f"-{word}" for word in words}
            return replace(result, stdout=SLASH_OPTION.sub("-", stdout), stderr=SLASH_OPTION.sub("-", stderr))
        return result

    def as_typed(self, case: Case) -> Case:
        """With its options as the program writes them, and without the closed pipe that only Linux has."""
        given = tuple(
            replace(each, parameter=replace(each.parameter, flags=(self.as_written(each.parameter.name),)))
            if each.parameter.name in self._slashed
            else each
            for each in case.given
        )
        return replace(case, given=given, closed_pipe=False)

    def as_written(self, option: str) -> str:
        return f"/{option[1:]}" if option in self._slashed else option

    def _invoke(self, case: Case, seconds: float) -> Outcome:
        files: dict[str, bytes | None] = {FOLDER: None}
        data = case.input.data() if case.input else None
        if case.input and (data is not None or case.input.is_folder):
            files[case.input.name] = data
            if any(each.value == FOLDER for each in case.given):
                files[f"{FOLDER}/{case.input.name}"] = data
        with self._turn:
            allowed, started = min(seconds, self._job.remaining - RESERVE_SECONDS), time.monotonic()
            if self._job.interrupted or allowed <= 0:
                raise OutOfTime
            done = invocation.invoke(
                self.as_typed(case).arguments(),
                files,
                (data or b"") * case.on_stdin,
                dict(case.environment),
                allowed,
            )
            took = time.monotonic() - started
        if done["timed_out"] and allowed < seconds:
            raise OutOfTime
        cause, detail = next(((each["cause"], each["detail"]) for each in done["crashes"]), ("", ""))
        # The device does not tell work from waiting, and waiting is the one that is more often excused.
        return Outcome(
            "idle" if done["timed_out"] else "exited",
            done["exit_code"] or 0,
            done["stdout"],
            done["stderr"],
            took,
            cause,
            detail,
        )


class WindowsSweep(Sweep):
    def __init__(self, job: Job, program: WindowsProgram) -> None:
        # It starts from a command of this sandbox's, which is then replaced.
        super().__init__(replace(job, target="true"))
        self._job, self._program, self._triage = job, program, WindowsTriage(program)
        self._spell = program.as_written

    def _as_written(self, unit: output.Unit) -> str:
        command, _, option = unit.name.rpartition(" ")
        return f"{command} {self._spell(option)}" if unit.unit == "options" else unit.name


class WindowsTriage(Triage):
    def __init__(self, program: WindowsProgram) -> None:
        super().__init__(program)
        self._writer = WindowsWriter(program, self.history.control)

    def compare_zones(self, command: Command) -> None:
        """Windows takes its time zone from no variable."""

    def _crash(self, case: Case, result: Result) -> Crash | None:
        if isinstance(result, Outcome) and result.cause:
            place = " ".join([result.cause, *result.detail.splitlines()[:1]])
            return Crash(place, place, result.detail, (result.cause,), signal=1)
        return crashes.read(replace(result, stderr=result.stderr.replace("\r\n", "\n")), self._program.name)


class WindowsWriter(repro.Writer):
    def __init__(self, program: WindowsProgram, control: Callable[[Case], tuple[Case, int]]) -> None:
        def typed_control(case: Case) -> tuple[Case, int]:
            sound, code = control(case)
            return program.as_typed(sound), code

        super().__init__(program.name, typed_control)
        self._as_typed = program.as_typed

    def crash(self, case: Case, crash: Crash, trigger: str, valid: bool) -> None:
        case = self._as_typed(case)
        if not crash.signal:
            super().crash(case, crash, trigger, valid)
            return
        # Not the address, which is another in the next build.
        cause = crash.marks[0]
        self._report(
            case,
            f"crashes with {repro.blame(case, trigger)}: {cause}",
            "high",
            "A result, or an error message that says what is wrong.",
            f"It crashes: {cause}. {crash.message}",
            f"{cause} with {trigger}",
            repro.CRASH.format(run=repro._call(case), condition=f"{cause!r} in errors"),
        )

    def hang(self, case: Case, control: Case, trigger: str) -> None:
        super().hang(self._as_typed(case), self._as_typed(control), trigger)
