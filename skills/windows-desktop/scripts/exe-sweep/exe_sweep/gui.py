"""The sweep of a GUI program, and the words of its findings."""

from collections.abc import Iterator

import device
from toolkit import output
from toolkit.command import Job
from toolkit.errors import TargetError
from toolkit.finding import Finding
from walks.defects import Defect
from walks.driver import Crash, Step
from walks.sweep import Phase, Sweep

from exe_sweep.driver import START_SECONDS, Windows
from exe_sweep.screens import CONTROLS, PHASES, Window

HIDDEN_MENU = "Wine does not show a menu that the program builds as it runs."
RESPONDS = {"performance": "Each window had to respond within 5 s of every step."}


class GuiSweep(Sweep):
    phases = {name: Phase(looks_at=RESPONDS if name == CONTROLS else {}) for name in PHASES}  # noqa: RUF012
    why_avoided = "It may reach beyond the program."

    def __init__(self, job: Job, program: str) -> None:
        self._program, self._driver = program, Windows()
        super().__init__(job, self._driver, Window)

    def start(self) -> Crash | None:
        if crash := self.explorer.start():
            return crash
        if not self.chart.places:
            code = self._driver.exit_code
            when = f"in {START_SECONDS} s" if code is None else f"and exited with {code}"
            raise TargetError(f"{self._program} showed no window {when}. It may need arguments: use a model.")
        roles = {control["role"] for control in device.call("outline")}
        if "menubar" in roles and not roles & {"menu", "menuitem"}:
            self.chart.gaps["The menu bar"] = HIDDEN_MENU
            output.units([output.Unit("controls", "The menu bar", why=HIDDEN_MENU)])
        return None

    def cause(self, crash: Crash, title: str, last: Step) -> str:
        # An address in a library says little about whose mistake it is.
        place = crash["detail"].partition("\n")[0]
        return f"{crash['cause']} {place if self._program in place else (title, _control(last))}"

    def claim(self, defect: Defect) -> Finding:
        cause, is_crash, last = defect.crash["cause"], defect.crash["kind"] == "crash", defect.steps[-1]
        what = f"crashes at {_control(last)}: {cause}" if is_crash else f"hangs at {_control(last)}"
        return Finding(
            title=f"{self._program} {what}",
            severity="high" if is_crash else "medium",
            where=f'{self._program}, "{output.line(defect.title, 60) or self._program}"',
            expected="It does what was asked, or says why not, and goes on responding.",
            actual=f"{cause[:1].upper()}{cause[1:]}. {defect.crash['detail']}",
            signature=output.line(f"{cause} at {_control(last)}"),
        )

    def conclude(self) -> Iterator[tuple[str, str]]:
        for screen in (place.screen for place in self.chart.places.values() if len(place.screen.key) == 1):
            yield f'What is drawn in "{screen.title}"', "It lists no controls. A model can go by screenshots."

    def describe(self, step: Step) -> str:
        text, control = step.get("text", ""), _control(step)
        text = f"{text[0]} {len(text)} times" if len(text) > 30 and len(set(text)) == 1 else text
        typed = f"Type {text} into {control}" if text else f"Empty {control}"
        return {
            "launch": f"Start {self._program}",
            "type": typed
            + (f", a file of {len(step['file'])} bytes" if step.get("file") is not None else ""),
            "click": f"Click {control}",
            "next": f"Choose the next entry of {control}",
            "key": f"Press {text}",
            "close": "Close the window",
        }[step["do"]]


def _control(step: Step) -> str:
    return str(step["on"]["name"]) if "on" in step else "the start"
