"""What has become of each invocation, and so what the sweep may claim. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import replace

from toolkit.output import Unit

from invocations.cases import Case, Command
from invocations.crashes import Crash
from invocations.result import Result

_USAGE = re.compile(r"(?im)^[ \t]*usage(:\s*[^\d\s]| of |[ \t\r]*$)")
_LISTS_OPTION = re.compile(r"(?m)^[ \t]*--?[A-Za-z]")
_READ_CHARACTERS = 4000


class History:
    def __init__(self) -> None:
        self.taken: dict[Case, bool] = {}
        """For each case that was run, whether the program accepted it or it gave a defect."""
        self.first_crash: Crash | None = None
        self._helps: set[str] = set()
        self._sound: dict[Case, Result] = {}
        """The first that each command accepted, and until then any other that ended without a crash."""

    @property
    def starts(self) -> bool:
        return bool(self._sound)

    def add_help(self, case: Case, result: Result, crash: Crash | None) -> None:
        if _LISTS_OPTION.search(text := result.stdout + result.stderr):
            self._helps.add(_letters(text))
        self._note(case, replace(result, is_help=True), crash)

    def add(self, case: Case, result: Result, crash: Crash | None) -> Result:
        """The result, marked if it is only the help again."""
        text = f"{result.stdout[:_READ_CHARACTERS]}\n{result.stderr[:_READ_CHARACTERS]}"
        is_help = bool(_USAGE.search(text)) or _letters(result.stdout + result.stderr) in self._helps
        result = replace(result, is_help=is_help)
        self.taken[case] = result.accepted
        self._note(case, result, crash)
        return result

    def control(self, case: Case) -> tuple[Case, int]:
        """What shows best that the program still works, with its exit code."""
        sound, result = max(
            list(self._sound.items()),
            key=lambda each: (each[1].accepted and each[0].path == case.path, each[1].code == 0),
        )
        return sound, result.code

    def of(self, command: Command) -> dict[Case, bool]:
        return {case: taken for case, taken in list(self.taken.items()) if case.path == command.base.path}

    def units(self, name: str, command: Command, refusal: str, untried: str) -> Iterator[Unit]:
        tried = self.of(command)
        works = any(tried.values())
        if works:
            yield Unit("commands", name, state="exercised")
        else:
            yield Unit("commands", name, why=refusal)
        for option in command.options:
            ends = [taken for case, taken in tried.items() if any(g.parameter == option for g in case.given)]
            named = f"{name} {option.name}"
            if any(ends):
                yield Unit("options", named, state="exercised")
            elif ends:
                why = "It refused each value that was tried." if works else refusal
                yield Unit("options", named, why=why)
            else:
                yield Unit("options", named, why=untried)

    def _note(self, case: Case, result: Result, crash: Crash | None) -> None:
        self.first_crash = self.first_crash or crash
        if crash or result.ending != "exited" or case.closed_pipe:
            return
        known = [each for other, each in list(self._sound.items()) if other.path == case.path]
        if not known or (result.accepted and not any(each.accepted for each in known)):
            self._sound[case] = result


def _letters(text: str) -> str:
    """The same however its options and its lines' ends are written."""
    return re.sub(r"\W", "", text[: 2 * _READ_CHARACTERS])[: _READ_CHARACTERS // 4]
