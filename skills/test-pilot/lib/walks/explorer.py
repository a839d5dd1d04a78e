"""Maps an app's screens, and makes their moves. It goes on from where it is when it can: a start is slow."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import device

from walks.driver import LAUNCH, Control, Crash, Driver, Step, matching, refusals

MAX_SCREENS = 60
MAX_DETOUR = 30  # steps beyond the direct way, each of which a crash's shortening may have to try without


class Screen(ABC):
    """What a platform makes of an outline. No I/O."""

    title: str
    key: frozenset[str]  # the same whatever its fields hold, and empty outside the app
    avoided: list[str]  # the names of the controls that the sweep leaves alone

    def __init__(self, controls: Sequence[Control]) -> None:
        self.controls = controls

    def having(self, flag: str) -> list[Control]:
        return [each for each in self.controls if flag in each["flags"]]

    def filling(self, phase: str) -> list[Step]:
        """What its form needs before a move of this phase."""
        return []

    @abstractmethod
    def moves(self, parent: "Screen | None") -> Iterator[tuple[str, list[Step]]]:
        """What there is to try, each with its phase."""

    @abstractmethod
    def way_out(self, to_parent: bool) -> Step | None:
        """A step that may save starting the app again."""


@dataclass(eq=False)
class Place:
    screen: Screen
    routes: list[list[Step]]  # from a reset: the direct way, and all that had been done when it was found
    parent: "Place | None"
    lost: bool = False
    final: list[Step] = field(default_factory=list)  # steps that end or hang the app, whatever came before


@dataclass(frozen=True, eq=False)
class Move:
    place: Place | None  # None starts from a reset
    steps: list[Step]


@dataclass
class Chart:
    """All that a sweep needs to go on where it stopped."""

    places: dict[frozenset[str], Place] = field(default_factory=dict)
    waiting: defaultdict[str, deque[Move]] = field(default_factory=lambda: defaultdict(deque))  # by phase
    made: Counter[str] = field(default_factory=Counter)
    refusals: dict[str, str] = field(default_factory=dict)  # the device's last in each phase
    typed: set[str] = field(default_factory=set)
    causes: set[str] = field(default_factory=set)
    gaps: dict[str, str] = field(default_factory=dict)


@dataclass
class Explorer:
    driver: Driver
    read: Callable[[Sequence[Control]], Screen]
    chart: Chart
    on_crash: Callable[[Crash, str, list[list[Step]]], None]  # with a title, and ways to it, shortest first
    here: Place | None = None
    _shown: list[Control] = field(default_factory=list)
    _trail: list[Step] = field(default_factory=list)

    def start(self) -> Crash | None:
        """The crash that a plain start ends in. Raises `DeviceError` if the app does not start at all."""
        self._reset()
        if not (crashes := self._take(LAUNCH)):
            self._discover([LAUNCH], None)
        return next(iter(crashes), None)

    def make(self, move: Move, phase: str, discovers: bool) -> None:
        place = move.place
        with refusals() as refused:
            if not place:
                self._reset()
            elif move.steps[-1] in place.final or not self._go_to(place):
                return
            whole = [*(place.screen.filling(phase) if place else []), *move.steps]
            route = [*(place.routes[0] if place else []), *whole]
            steps = [*self.read(self._shown).filling(phase), *move.steps]
            crash = self._walk([*filter(self._is_needed, steps[:-1]), steps[-1]], route, place)
            is_over = crash or not self._shown
            if place and ((is_over and len(whole) == 1) or (crash and crash["kind"] == "hang")):
                place.final.append(self._trail[-1])
            if discovers and not crash:
                self._discover(route, place)
            self.chart.made[phase] += 1
        if refused:
            self.chart.refusals[phase], self.here, self._shown = refused[0], None, []

    def _is_needed(self, step: Step) -> bool:
        """A field that holds the text is left alone."""
        held = [each["text"] for each in matching(self._shown, step.get("on", {}))[step.get("nth", 0) :]]
        return step["do"] != "type" or "file" in step or held[:1] != [step["text"]]

    def _walk(self, steps: list[Step], route: list[Step], place: Place | None) -> Crash | None:
        """`route` is the direct way to the end of these steps, and `place` the screen to blame."""
        crashes = list[Crash]()
        with refusals() as refused:
            for step in steps:
                if crashes := self._take(step):
                    break
        # A control that is missing may be the sign of a crash.
        if refused and not (crashes := device.call("crashes")):
            raise device.DeviceError(refused[0])
        for crash in crashes:
            self.here, self._shown, last = None, [], self._trail[-1:]
            guesses = [way for way in (place.routes[0] + last if place else [], route) if way[-1:] == last]
            self.on_crash(crash, place.screen.title if place else "", [*guesses, list(self._trail)])
        return next(iter(crashes), None)

    def _take(self, step: Step) -> list[Crash]:
        self.driver.take(step, self.driver.looks, self._shown)
        self._trail.append(step)
        self.chart.typed.update([step["text"]] if step["do"] == "type" else [])
        self._shown, crashes = self.driver.aftermath(had_outline=bool(self._shown))
        self.here = self.chart.places.get(self.read(self._shown).key)
        return crashes

    def _go_to(self, place: Place) -> bool:
        def rest() -> list[Step] | None:
            taken, route = self.here.routes[0] if self.here else [], place.routes[0]
            is_on_the_way = taken and route[: len(taken)] == taken
            is_fresh = len(self._trail) < len(route) + MAX_DETOUR
            return route[len(taken) :] if is_on_the_way and is_fresh else None

        with refusals():
            is_child = bool(self.here and self.here.parent is place)
            if rest() is None and (step := self.read(self._shown).way_out(is_child)):
                self._walk([step], [], place)
            if (steps := rest()) is not None and not self._walk(steps, [], place) and self.here is place:
                return True
        while not place.lost:
            self._reset()
            with refusals():
                self._walk(place.routes[0], place.routes[0], place)
                self._wait_for_controls()
            # A screen changes a little with what the app has saved, such as its recent files.
            if len(self.read(self._shown).key & place.screen.key) * 2 > len(place.screen.key):
                self.here = place
                return True
            place.lost, place.routes = len(place.routes) == 1, place.routes[-1:]
        return False

    def _wait_for_controls(self) -> None:
        """A splash screen, or one that is loading, gives way by itself."""
        for _ in range(3):
            if not (screen := self.read(self._shown)).key or screen.having("clickable"):
                return
            self._shown = self.driver.look()

    def _discover(self, route: list[Step], parent: Place | None) -> None:
        if not self.here:
            self._wait_for_controls()
        screen, trail, places = self.read(self._shown), list(self._trail), self.chart.places
        if screen.key and screen.key not in places and len(places) < MAX_SCREENS:
            place = places[screen.key] = Place(screen, [route] + [trail] * (trail != route), parent)
            for phase, steps in screen.moves(parent.screen if parent else None):
                self.chart.waiting[phase].append(Move(place, steps))
        self.here = places.get(screen.key)

    def _reset(self) -> None:
        self.driver.reset()
        self._shown, self._trail, self.here = [], [], None
