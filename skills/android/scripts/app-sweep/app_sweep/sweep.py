"""Android's phases, its other ways into an app, and the words of its findings."""

from collections.abc import Iterator

from apk.manifest import Manifest
from toolkit import output
from toolkit.command import Job
from toolkit.finding import Finding, suggest
from walks.defects import Defect
from walks.driver import LAUNCH, Crash, Step
from walks.explorer import Move
from walks.sweep import NO_TIME, Phase, Sweep

from app_sweep.driver import Android
from app_sweep.screens import CONTROLS, LIFECYCLE, TEXT, AppScreen, name_of

ENTRIES, MONKEY = "Activities and deep links", "The monkey"
SEEDS, EVENTS, MAX_ENTRIES = ("1", "2"), "200", 50
PHASES = {
    CONTROLS: Phase(0.45, True, {"errors": "Tapped the app's controls, and watched for crashes and hangs."}),
    ENTRIES: Phase(0.25),
    TEXT: Phase(0.35, False),
    LIFECYCLE: Phase(0.5, False, {"state": "Interrupted screens, as by rotation, and watched for crashes."}),
    MONKEY: Phase(1, False),
}
ACCESSIBILITY = (
    ("unlabelled", "Controls have no label for a screen reader", "Each has text or a contentDescription."),
    ("small", "Touch targets are smaller than 48 dp", "Each control is at least 48 dp wide and high."),
)


class AppSweep(Sweep):
    phases, prefers_near = PHASES, True
    why_avoided = "It may spend money or end an account."

    def __init__(self, job: Job, manifest: Manifest) -> None:
        super().__init__(job, Android(), AppScreen)
        exported = [each for each in manifest.activities if each.exported]
        names = [each.name for each in exported if not each.is_launcher and not any(each.permissions)]
        links = [link for each in exported for link in each.links]
        self._manifest, self._entries = manifest, list(dict.fromkeys(links + names))[:MAX_ENTRIES]

    def start(self) -> Crash | None:
        crash = self.explorer.start() if self._manifest.launcher or not self._entries else None
        output.units(output.Unit("screens", each, why=NO_TIME) for each in self._entries)
        self.chart.waiting[ENTRIES].extend(Move(None, [LAUNCH | {"entry": each}]) for each in self._entries)
        return crash

    def prepare(self, phase: str) -> None:
        """The monkey starts on the screen that leads to most others, which is past any consent dialog."""
        places = [each for each in self.chart.places.values() if not each.lost]
        hub = max(places, key=lambda place: sum(each.parent is place for each in places), default=None)
        for seed in SEEDS if phase == MONKEY else ():
            run = {"do": "monkey", "options": {"seed": seed, "events": EVENTS}}
            self.chart.waiting[MONKEY].append(Move(None, [*(hub.routes[0] if hub else [LAUNCH]), run]))

    def claim(self, defect: Defect) -> Finding:
        cause = defect.crash["cause"]
        return Finding(
            title=f"The app {'stops responding' if defect.crash['kind'] == 'hang' else 'crashes'}: {cause}",
            severity="high",
            where=self._manifest.package,
            expected="The app keeps running and answering.",
            actual=output.clip(defect.crash["detail"] or cause, 1500),
            signature=cause,
        )

    def conclude(self) -> Iterator[tuple[str, str]]:
        screens = [each.screen for each in self.chart.places.values() if not each.screen.having("permission")]
        for flag, title, expected in ACCESSIBILITY:
            found = {
                f"{each['role']} {each['id'] or name_of(each) or each['bounds']}": screen.title
                for screen in screens
                for each in screen.having(flag)
            }
            if listed := [f"{control}, on the screen {where!r}" for control, where in found.items()]:
                suggest(title, self._manifest.package, expected, listed)
        if self.chart.places:
            output.looked_at(accessibility="Looked on each screen for unlabelled controls and small targets.")
        else:
            yield "The app's screens", "It showed no outline. A model's pilot can go by screenshots."

    def describe(self, step: Step) -> str:
        wanted = step.get("on", {})
        control = repr(wanted.get("text") or wanted.get("label") or wanted.get("id") or wanted.get("role"))
        text = step.get("text", "")
        typed = repr(text) if len(text) < 60 else f"{len(text):,} characters"
        return {
            "launch": f"Open {step.get('entry') or 'the app'}",
            "click": f"Tap {control}",
            "long-click": f"Press and hold {control}",
            "scroll": f"Scroll {control} down",
            "type": f"Type {typed} into {control}",
            "key": f"Press {text}",
            "rotate": f"Turn the device to {step.get('options', {}).get('to')}",
            "background": "Go to the home screen, and return",
            "kill": "Go to the home screen, have Android end the app (`am kill`), and return",
            "revoke": "Take the app's permissions back, and return",
            "monkey": f"Run the monkey with {step.get('options')}",
        }[step["do"]]
