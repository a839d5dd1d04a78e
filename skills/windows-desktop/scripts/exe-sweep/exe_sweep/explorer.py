"""Walks through a GUI program: finds its screens, and tries each one's plans."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import device
from toolkit import output
from toolkit.command import Job
from toolkit.errors import OutOfTime, TargetError

from exe_sweep import plans, steps
from exe_sweep.findings import Findings
from exe_sweep.plans import Plan
from exe_sweep.steps import Control, Step

MAX_SCREENS = 60
MAX_PATH = 16
MAX_TRAIL = 30
PATIENCE_SECONDS = 1
RESERVE_SECONDS = 2
HIDDEN_MENU = "Wine does not show a menu that the program builds as it runs"
BEYOND = "It may reach beyond the program."


@dataclass(frozen=True, eq=False)
class Screen:
    title: str
    names: frozenset[str]
    """Of its controls. Two windows that have the same are one screen."""
    path: Plan
    plans: Iterator[tuple[int, Plan]]


class Explorer:
    def __init__(self, job: Job, program: str) -> None:
        self._job, self._program = job, program
        self._findings = Findings(program, lambda: job.remaining > 5 * RESERVE_SECONDS)
        self._screens: dict[frozenset[str], Screen] = {}
        self._upcoming: dict[Screen, tuple[int, Plan]] = {}
        self._trail: Plan = []
        """Every step since the program started."""
        self._shown: Mapping[str, Control] = {}
        self._fatal: set[tuple[Screen, Step]] = set()
        self._tried = Counter[Screen]()
        self._used = defaultdict[Screen, set[str]](set)
        self._typed: set[str] = set()
        self._gaps: dict[str, str] = {}

    def run(self) -> None:
        launched = steps.start()
        if failure := steps.failure():
            # That may be the device's doing, so it is no finding. The host has seen it, and says so.
            output.not_tested(
                [(f"The screens of {self._program}", f"it fails as it starts: {failure['cause']}")]
            )
            return
        self._look(None, [])
        if not self._shown:
            code = launched["exit_code"]
            what = (
                f"showed no window in {steps.START_SECONDS} s"
                if code is None
                else f"exited with {code} and showed no window"
            )
            raise TargetError(
                f"{self._program} {what}, so nothing could be tried. It may need arguments: use a model."
            )
        self._note_hidden_menu()
        try:
            while self._upcoming:
                screen, (_, plan) = min(self._upcoming.items(), key=lambda each: each[1][0])
                self._try(screen, plan)
                self._advance(screen)
        except OutOfTime:
            self._gaps |= {f'The rest of "{each.title}"': "the time ran out" for each in self._upcoming}
        self._sum_up()

    def _advance(self, screen: Screen) -> None:
        if upcoming := next(screen.plans, None):
            self._upcoming[screen] = upcoming
        else:
            self._upcoming.pop(screen, None)

    def _try(self, screen: Screen, plan: Plan) -> None:
        if (screen, plan[-1]) in self._fatal:
            return
        try:
            self._go_to(screen)
            for step in plan:
                # A field that holds the value is left alone.
                if (
                    step.file is None
                    and step.do == "type"
                    and self._shown.get(step.control, {}).get("text") == step.text
                ):
                    continue
                failure = self._take(step)
                self._used[screen].add(step.control)
                self._typed |= {step.text} if step.do == "type" else set()
                if failure:
                    done = plan[: plan.index(step) + 1]
                    self._findings.add(
                        failure, screen.title, [[*screen.path, step], screen.path + done, self._trail]
                    )
                    if len(plan) == 1 or failure["kind"] == "hang":
                        self._fatal.add((screen, step))
                    self._shown = {}
                    break
            else:
                self._look(screen, plan)
                if not self._shown and len(plan) == 1:
                    self._fatal.add((screen, plan[0]))
            self._tried[screen] += 1
        except steps.Missing as cause:
            self._gaps.setdefault(f'Part of "{screen.title}"', str(cause))
            self._shown = {}

    def _go_to(self, screen: Screen) -> None:
        """From where the program is if that lies on the way, since starting it again takes longest."""
        if self._rest_of_path(screen) is None and (way_out := plans.dismissal(self._shown)):
            self._take_on_the_way(way_out, screen)
            self._shown = steps.screen()
        rest = self._rest_of_path(screen)
        if rest is None or len(self._trail) > MAX_TRAIL:
            self._check_time()
            self._trail, self._shown, rest = [], {}, screen.path
            steps.start()
        for step in rest:
            self._take_on_the_way(step, screen)
        if rest or not self._shown:
            self._shown = steps.screen()

    def _rest_of_path(self, screen: Screen) -> Plan | None:
        here = self._screens.get(frozenset(self._shown))
        return screen.path[len(here.path) :] if here and screen.path[: len(here.path)] == here.path else None

    def _take_on_the_way(self, step: Step, screen: Screen) -> None:
        if failure := self._take(step):
            self._findings.add(failure, screen.title, [self._trail])
            raise steps.Missing("The program failed on the way there.")

    def _take(self, step: Step) -> steps.Failure | None:
        self._check_time()
        try:
            steps.take(step, PATIENCE_SECONDS)
        except steps.Missing:
            # What came before may have taken a moment to fail.
            if failure := steps.failure():
                return failure
            raise
        self._trail.append(step)
        return steps.failure()

    def _look(self, before: Screen | None, plan: Plan) -> None:
        self._shown = steps.screen()
        names, path = frozenset(self._shown), [*(before.path if before else ()), *plan]
        if names and names not in self._screens:
            title = output.line(self._shown["window"]["text"], 60) or self._program
            if len(self._screens) >= MAX_SCREENS or len(path) > MAX_PATH:
                self._gaps[f'"{title}"'] = "it is too deep, or there are too many screens"
                return
            self._screens[names] = Screen(title, names, path, plans.for_screen(self._shown))
            self._advance(self._screens[names])
            self._gaps |= {
                name: "it may reach beyond the program" for name in names if plans.AVOIDED.search(name)
            }
            output.units(
                output.Unit("controls", _label(control), state="out_of_scope", why=BEYOND)
                for name, control in self._shown.items()
                if name != "window" and plans.AVOIDED.search(name)
            )
            if len(names) == 1:
                self._gaps[f'What is drawn in "{title}"'] = (
                    "it lists no controls; a model can go by screenshots"
                )

    def _note_hidden_menu(self) -> None:
        roles = {control["role"] for control in device.call("outline")}
        if "menubar" in roles and not roles & {"menu", "menuitem"}:
            self._gaps["The menu bar"] = HIDDEN_MENU
            output.units([output.Unit("controls", "The menu bar", why=f"{HIDDEN_MENU}.")])

    def _check_time(self) -> None:
        if self._job.interrupted or self._job.remaining < RESERVE_SECONDS:
            raise OutOfTime

    def _sum_up(self) -> None:
        for screen, tries in self._tried.items():
            if used := self._used[screen] - {"window"}:
                share = f"{len(used)} of {len(screen.names) - 1} controls"
                output.tested(f'{self._program}, "{screen.title}": {share}, {tries} tries')
        output.not_tested(self._gaps.items())
        if any(used - {"window"} for used in self._used.values()):
            output.looked_at(performance="Each window had to respond within 5 s of every step.")
        if {"", "0"} <= self._typed:
            output.looked_at(
                boundaries=f"Fields were given {len(self._typed)} values, such as nothing and 0."
            )
        if not all(map(str.isascii, self._typed)):
            output.looked_at(encoding="Fields were given Chinese, Hebrew and emoji.")
        mapped = {
            f"{number}. {screen.title}": sorted(screen.names - {"window"})
            for number, screen in enumerate(self._screens.values(), 1)
        }
        output.write_notes("exe-sweep", mapped)


def _label(control: Control) -> str:
    return output.line(control["label"] if control["role"] == "menuitem" else control["text"], 60)
