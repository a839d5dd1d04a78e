"""The phases, and their shares of the time."""

import time
from pathlib import Path

import apk
import device
from toolkit import output
from toolkit.command import Job
from toolkit.errors import TargetError, UsageError

from app_sweep.explorer import CONTROLS, ENTRIES, LAUNCH, LIFECYCLE, MAX_SCREENS, MONKEY, TEXT, Explorer, Move
from app_sweep.findings import Findings
from app_sweep.replay import Crash, Step
from app_sweep.screens import describe

# Of the time that is left when the phase begins. What a phase leaves undone gets a second turn.
SHARES = {CONTROLS: 0.45, ENTRIES: 0.25, TEXT: 0.35, LIFECYCLE: 0.5, MONKEY: 1.0}
LOOKED_AT = {
    CONTROLS: {"errors": "Tapped the app's controls, and watched for crashes and hangs."},
    TEXT: {"boundaries": "Submitted boundary values in the app's fields, and watched for crashes."},
    LIFECYCLE: {"state": "Interrupted screens, as by rotation, and watched for crashes."},
}
NO_TIME = "The time ran out. Allow more with --max-time."
COSTLY = "It may spend money or end an account."
SEEDS, EVENTS, MAX_ENTRIES = (1, 2), 200, 50
# For each second that a run gives this tool, it keeps so many for reruns.
KEPT_FOR_RERUNS = 1.5


class Sweep:
    def __init__(self, job: Job, path: Path) -> None:
        try:
            self._manifest = apk.read(path).manifest
        except apk.Unreadable as error:
            raise UsageError(f"The app {error}") from error
        self._job, self._kept = job, job.remaining * KEPT_FOR_RERUNS
        self._findings = Findings(self._manifest.package, self._remaining)
        self._explorer = Explorer(self._findings.add)
        self._started = False
        self._crash_at_start: Crash | None = None

    def run(self) -> None:
        try:
            self._job.work(self._explore, reserve=lambda: 0.5)
        except device.DeviceError as error:
            raise TargetError(str(error)) from error
        finally:
            self._findings.flush()
            self._conclude()
        if not self._started:
            raise TargetError("The time ran out before the app had started. Allow more with --max-time.")

    def _remaining(self) -> float:
        """Less the time that reruns will need beyond their own share."""
        return self._job.remaining - max(self._findings.owed - self._kept, 0)

    def _explore(self) -> None:
        explorer = self._explorer
        if self._manifest.launcher or not self._entries():
            self._crash_at_start = explorer.start()
        self._started = True
        output.units(output.Unit("screens", each, why=NO_TIME) for each in self._entries())
        if self._crash_at_start:
            return
        explorer.waiting[ENTRIES].extend(Move(None, [LAUNCH | {"entry": each}]) for each in self._entries())
        for phase, share in SHARES.items():
            if phase == MONKEY:
                explorer.waiting[MONKEY].extend(self._monkeys())
            deadline = time.monotonic() + self._remaining() * share
            while explorer.waiting[phase] and time.monotonic() < deadline and self._remaining() > 0:
                explorer.advance(phase)
        while self._remaining() > 0 and (phases := [each for each in SHARES if explorer.waiting[each]]):
            explorer.advance(phases[0])

    def _entries(self) -> list[str]:
        exported = [each for each in self._manifest.activities if each.exported]
        names = [each.name for each in exported if not each.is_launcher and not any(each.permissions)]
        return list(dict.fromkeys([*(link for each in exported for link in each.links), *names]))[
            :MAX_ENTRIES
        ]

    def _monkeys(self) -> list[Move]:
        """It starts on the screen that leads to most others, which is past any consent dialog."""
        places = [each for each in self._explorer.places.values() if not each.lost]
        hub = max(places, key=lambda place: sum(each.parent is place for each in places), default=None)
        route = hub.routes[0] if hub else [LAUNCH]
        runs: list[Step] = [
            {"do": "monkey", "options": {"seed": str(seed), "events": str(EVENTS)}} for seed in SEEDS
        ]
        return [Move(None, [*route, run]) for run in runs]

    def _conclude(self) -> None:
        explorer, places = self._explorer, list(self._explorer.places.values())
        if not self._started:
            return
        if self._crash_at_start:
            # That may be the device's doing, so it is no finding. The host has seen it, and says so.
            output.not_tested(
                [("The app's screens", f"It fails as it starts: {self._crash_at_start['cause']}")]
            )
            return
        output.units(
            output.Unit("controls", output.line(name, 60), state="out_of_scope", why=COSTLY)
            for place in places
            for name in place.screen.avoided
        )
        self._findings.suggest(place.screen for place in places)
        if places:
            output.tested(f"Starting the app. Screens seen: {len(places)}")
        if explorer.typed_beyond_ascii:
            output.looked_at(encoding="Typed text beyond ASCII, and watched for crashes.")
        if places:
            output.looked_at(accessibility="Looked on each screen for unlabelled controls and small targets.")
        gaps = []
        for phase in SHARES:
            if explorer.made[phase]:
                output.tested(f"{phase}. Tries: {explorer.made[phase]}")
                output.looked_at(**LOOKED_AT.get(phase, {}))
            if left := len(explorer.waiting[phase]):
                gaps.append((f"{phase}. Tries left: {left}", NO_TIME))
            if phase in explorer.refusals:
                gaps.append((f"{phase}, in part", explorer.refusals[phase]))
        if not places:
            gaps.append(("The app's screens", "It showed no outline. A model's pilot can go by screenshots."))
        if len(places) >= MAX_SCREENS:
            gaps.append((f"Screens past the first {MAX_SCREENS}", "The sweep maps no more."))
        for place in places:
            title = place.screen.title
            gaps += [
                (f"The screen {title!r}, in part", "The steps to it did not lead there again.")
            ] * place.lost
            gaps += [(f"{name!r} on {title!r}", COSTLY) for name in place.screen.avoided]
        output.not_tested(gaps)
        ways = [f"{place.screen.title}: {'; '.join(map(describe, place.routes[0]))}" for place in places]
        output.write_notes(
            "app-sweep", {"Screens, and the way to each": ways, "Other ways in": self._entries()}
        )
