"""A console program, for the sweep in cli/lib."""

import re
import threading
from dataclasses import replace

from invocations.cases import Case
from invocations.crashes import Crash
from invocations.program import CPU_SECONDS, Program
from invocations.result import Result
from toolkit.errors import OutOfTime

from exe_sweep import invocation

SLASH_OPTION = re.compile(r"(?<![^\s\[|(])/(?=[A-Za-z?]\w*(?![\w/]))")
_turn = threading.Lock()


class WindowsProgram(Program):
    runner, reserve_seconds = invocation.__name__, 1
    _slashed = frozenset[str]()  # the options that its help writes as /X. The sweep knows them as -X.

    def run(self, case: Case, cpu_seconds: float = CPU_SECONDS) -> Result:
        with _turn:
            allowed = min(cpu_seconds, self.time_left())
            result = invocation.run(**self.as_typed(case).call(), timeout=allowed)
        if result.ending != "exited" and allowed < cpu_seconds:
            raise OutOfTime
        text = result.stdout + result.stderr
        if case.path[-1:] == ("-h",) and not re.search(r"(?m)^\s*-\w", text):
            return self.run(Case((*case.path[:-1], "/?")), cpu_seconds)
        if case.path[-1:] in (("--help",), ("-h",), ("/?",)):
            self._slashed |= {f"-{word}" for word in re.findall(SLASH_OPTION.pattern + r"(\w+)", text)}
            stdout, stderr = (SLASH_OPTION.sub("-", each) for each in (result.stdout, result.stderr))
            return replace(result, stdout=stdout, stderr=stderr)
        return result

    def crash(self, case: Case, result: Result) -> Crash | None:
        if not result.cause:
            return super().crash(case, result)
        place = " ".join([result.cause, *result.detail.splitlines()[:1]])
        return Crash(place, place, f"{result.cause}. {result.detail}", (result.cause,), by_the_system=True)

    def name_and_signature(self, crash: Crash, trigger: str) -> tuple[str, str]:
        """Not the address, which is another in the next build."""
        own = crash.marks[0], f"{crash.marks[0]} with {trigger}"
        return own if crash.by_the_system else super().name_and_signature(crash, trigger)

    def as_typed(self, case: Case) -> Case:
        """Also without the closed pipe, which only Linux has."""
        given = tuple(
            replace(each, parameter=replace(each.parameter, flags=(self.as_written(each.parameter.name),)))
            if each.parameter.name in self._slashed
            else each
            for each in case.given
        )
        return replace(case, given=given, closed_pipe=False)

    def as_written(self, option: str) -> str:
        return f"/{option[1:]}" if option in self._slashed else option
