"""Walks an app's screens. It goes on from where it is when it can, as a reset and a launch are slow."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import device

from app_sweep import replay
from app_sweep.replay import Control, Crash, Step
from app_sweep.screens import BOUNDARIES, Key, Screen, is_in_the_app

PHASES = (
    "Controls",
    "Activities and deep links",
    "Boundary text",
    "Rotation and process death",
    "The monkey",
)
CONTROLS, ENTRIES, TEXT, LIFECYCLE, MONKEY = PHASES
MAX_SCREENS, LOOKS = 60, 2
LAUNCH: Step = {"do": "launch"}
BACK: Step = {"do": "key", "text": "BACK"}
ROTATION: list[Step] = [{"do": "rotate", "options": {"to": to}} for to in ("landscape", "portrait")]

OnCrash = Callable[[Crash, list[list[Step]]], None]
"""Gets the ways to a crash, the shortest first."""


@dataclass
class Place:
    screen: Screen
    routes: list[list[Step]]
    """From a reset: the direct way, and all that had been done when it was first seen."""
    parent: "Place | None"
    lost: bool = False


@dataclass(frozen=True, eq=False)
class Move:
    place: Place | None
    """None starts from a reset."""
    steps: list[Step]
    fills: bool = False
    """Whether the screen's form is filled in first."""


@dataclass
class Explorer:
    on_crash: OnCrash
    places: dict[Key, Place] = field(default_factory=dict)
    waiting: dict[str, deque[Move]] = field(default_factory=lambda: {phase: deque() for phase in PHASES})
    made: dict[str, int] = field(default_factory=lambda: dict.fromkeys(PHASES, 0))
    refusals: dict[str, str] = field(default_factory=dict)
    """The device's last refusal in each phase."""
    typed_beyond_ascii: bool = False
    _shown: list[Control] = field(default_factory=list)
    _trail: list[Step] = field(default_factory=list)
    _here: Place | None = None

    def start(self) -> Crash | None:
        """The crash that a plain start ends in. Raises `DeviceError` if the app does not start at all."""
        self._reset()
        replay.take(LAUNCH, LOOKS)
        self._trail = [LAUNCH]
        self._shown, crashes = replay.aftermath(had_outline=False)
        if not crashes:
            self._discover([LAUNCH], None)
        return next(iter(crashes), None)

    def advance(self, phase: str) -> None:
        moves = self.waiting[phase]
        move = next((each for each in moves if each.place and each.place is self._here), moves[0])
        moves.remove(move)
        try:
            if not move.place or self._go_to(move.place):
                self._make(move, discovers=phase in (CONTROLS, ENTRIES))
                self.made[phase] += 1
        except device.DeviceError as error:
            if error.lost:
                raise
            self.refusals[phase], self._here = str(error), None

    def _make(self, move: Move, *, discovers: bool) -> None:
        place = move.place
        filling = place.screen.filling() if place and move.fills else []
        route = [*(place.routes[0] if place else []), *filling, *move.steps]
        if not place:
            self._reset()
        unfilled = Screen(self._shown).filling() if move.fills else []
        if self._walk([*unfilled, *move.steps], route) and discovers:
            self._discover(route, place)

    def _walk(self, steps: list[Step], route: list[Step]) -> bool:
        """Whether the app came through. `route` is the direct way to the end of these steps."""
        refusal, crashes = None, list[Crash]()
        for step in steps:
            had_outline = bool(self._shown)
            try:
                replay.take(step, LOOKS, self._shown)
            except device.DeviceError as error:
                # A control that is missing may be the sign of a crash.
                refusal, crashes = error, [] if error.lost else device.call("crashes")
                break
            self._trail.append(step)
            self.typed_beyond_ascii |= not step.get("text", "").isascii()
            self._shown, crashes = replay.aftermath(had_outline=had_outline)
            if crashes:
                break
        self._here = self.places.get(Screen(self._shown).key) if is_in_the_app(self._shown) else None
        for crash in crashes:
            self._here, self._shown = None, []
            self.on_crash(crash, [route, list(self._trail)])
        if refusal and not crashes:
            raise refusal
        return not crashes

    def _go_to(self, place: Place) -> bool:
        if self._here and self._here.parent is place:
            self._walk([BACK], [*self._here.routes[0], BACK])
        while self._here is not place and not place.lost:
            self._reset()
            try:
                self._walk(place.routes[0], place.routes[0])
                self._wait_for_controls()
            except device.DeviceError as error:
                if error.lost:
                    raise
            if self._here is not place:
                place.lost = len(place.routes) == 1
                place.routes = place.routes[-1:]
        return self._here is place

    def _wait_for_controls(self) -> None:
        """A splash screen, or one that is loading, gives way by itself."""
        for _ in range(3):
            if not is_in_the_app(self._shown) or any("clickable" in each["flags"] for each in self._shown):
                return
            self._shown = replay.look()
            self._here = self.places.get(Screen(self._shown).key)

    def _discover(self, route: list[Step], parent: Place | None) -> None:
        if not self._here:
            self._wait_for_controls()
        if self._here or not is_in_the_app(self._shown) or len(self.places) >= MAX_SCREENS:
            return
        screen, trail = Screen(self._shown), list(self._trail)
        self._here = place = self.places[screen.key] = Place(
            screen, [route] + [trail] * (trail != route), parent
        )
        self.waiting[CONTROLS].extend(Move(place, [step], fills=True) for step in screen.touches())
        self.waiting[TEXT].extend(
            Move(place, steps) for text in BOUNDARIES for steps in screen.submissions(text)
        )
        if not screen.asks_permission:
            upsets = ["background", "kill", *["revoke"] * bool(parent and parent.screen.asks_permission)]
            self.waiting[LIFECYCLE].extend(
                Move(place, steps) for steps in (ROTATION, *([{"do": do}] for do in upsets))
            )

    def _reset(self) -> None:
        device.call("reset")
        self._shown, self._trail, self._here = [], [], None
