"""Tries cases on one operation, reads back what it wrote, and hands failures to triage."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from rest.cases import Case, Own, Slot
from rest.oracles import Kind, Symptom, judge
from rest.safety import is_safe
from rest.stage import Scene, Stage, Unplayable
from rest.survey import Baseline, obstacle_to
from rest.workers import attempt
from toolkit.errors import OutOfTime
from toolkit.exchange import Ending, Response

from api_sweep.conformance import Conformance
from api_sweep.probes import one_guess_at_a_time, probes
from api_sweep.triage import Triage, suspicious_after

MAX_LEFT_BEHIND = 100
_MAX_HANGS = 6
_MAX_GENERATED_FAILURES = 6
_PROBES_WHEN_LOCKED_OUT = 10


@dataclass(frozen=True)
class Bench:
    """What all trials share."""

    stage: Stage
    triage: Triage
    conformance: Conformance
    share: float  # the most seconds that one operation's slow answers may take
    confirmations: list[threading.Thread]


class Trial:
    def __init__(
        self, bench: Bench, baseline: Baseline, readers: list[Case], turn: AbstractContextManager[object]
    ):
        """`readers` show what the operation writes. `turn` keeps other writes to those objects out."""
        self.baseline = baseline
        self.probed = False
        self.stopped: str | None = None
        self.accepted = baseline.accepted
        self._bench = bench
        self._readers = readers
        self._turn = turn
        self._scene = Scene()
        self._sent: set[int] = set()
        self._hangs: Counter[tuple[Slot, ...]] = Counter()
        self._generated_failures = 0
        self._seconds = 0.0
        self._guesses_masked = False
        self._probes = self._all_probes()

    @property
    def locked_out(self) -> bool:
        return not self.accepted and bool(self.baseline.obstacle)

    def probe(self) -> bool:
        """Take the next step. False when there is none."""
        if self.baseline.failures:
            with self._turn:
                self._failed(*self.baseline.failures.pop(0), generated=False)
            return True
        for case in self._probes:
            if self.stopped:
                break
            if self._try(case, self._scene, generated=False):
                return True
        self.probed = not self.stopped
        self._bench.stage.clear(self._scene)
        return False

    def fuzz(self, cases: list[Case]) -> None:
        with self._bench.stage.scene() as scene:
            for case in cases:
                if self.stopped or self.locked_out or self._generated_failures >= _MAX_GENERATED_FAILURES:
                    return
                self._try(case, scene, generated=True)

    def _all_probes(self) -> Iterator[Case]:
        base, catalogue = self.baseline.case, self._bench.stage.catalogue
        existing = {name: catalogue.listed(item) for name, item in base.operation.items.items()}
        cases = probes(base, self.baseline.sampler, existing)
        yield from islice(cases, _PROBES_WHEN_LOCKED_OUT)
        if not self.locked_out:
            yield from cases
        if self._guesses_masked:
            yield from one_guess_at_a_time(base)

    def _try(self, case: Case, scene: Scene, generated: bool) -> bool:
        base = self.baseline.case
        changes = tuple(case.changes(base))
        key = hash(ascii((case.parts, bool(case.after))))
        if (
            key in self._sent
            or not (changes or case.after)
            or not is_safe(case, base)
            or self._hangs[changes] >= 2
        ):
            return False
        self._sent.add(key)
        with self._turn, suppress(Unplayable):
            response = self._bench.stage.play(case, scene, suspicious_after(self.baseline))
            self._account(case, response)
            symptom = judge(case, response)
            failure = (case, symptom) if symptom else self._read_back(case, response, scene)
            # Whatever an accepted POST or DELETE did to its objects would spoil the next case.
            spent = response.accepted and case.operation.method in ("POST", "DELETE")
            if case.operation.writes and (failure or spent or case.after):
                self._bench.stage.clear(scene)
            if failure:
                self._failed(*failure, generated=generated)
        return True

    def _account(self, case: Case, response: Response) -> None:
        operation, stage = case.operation, self._bench.stage
        self.accepted |= response.accepted and not obstacle_to(operation, response)
        self._seconds += response.seconds if response.seconds > 1 else 0
        if len(case.parts["query"]) > len(operation.parameters) + 10:
            self._guesses_masked |= self.baseline.response.accepted and not response.accepted
        elif not case.parts["header"].keys() - self.baseline.case.parts["header"].keys():
            self._bench.conformance.check(operation, response)
        if response.ending in (Ending.SILENT, Ending.STALLED):
            self._hangs[tuple(case.changes(self.baseline.case))] += 1
        made = [
            r.create.operation for i, r in stage.catalogue.resources.items() if i in operation.items.values()
        ]
        if response.ending is Ending.REFUSED and case.parts["path"] == self.baseline.case.parts["path"]:
            self.stopped = f"the scope refused it ({response.detail})"
        elif self._hangs.total() >= _MAX_HANGS:
            self.stopped = (
                f"{_MAX_HANGS} requests got no answer, and each may hold one of the target's workers"
            )
        elif self._seconds > self._bench.share:
            self.stopped = "it is slow, and used up its share of the time"
        elif operation.method == "POST" and any(stage.left[o] >= MAX_LEFT_BEHIND for o in (operation, *made)):
            self.stopped = f"{MAX_LEFT_BEHIND} objects were created that the sweep cannot delete"

    def _read_back(self, case: Case, response: Response, scene: Scene) -> tuple[Case, Symptom] | None:
        """A value that is stored unchecked often fails only when it is read."""
        if not response.succeeded or case.after:
            return None
        for reader in self._readers:
            if all(value.item in scene.ids for _, value in reader.leaves() if isinstance(value, Own)):
                symptom = judge(reader, self._bench.stage.play(reader, scene))
                if symptom:
                    self._readers = [other for other in self._readers if other is not reader]
                    return replace(reader, after=case), symptom
        return None

    def _failed(self, case: Case, symptom: Symptom, generated: bool) -> None:
        self._generated_failures += generated and not symptom.resembles(self.baseline.symptom)
        if symptom.kind is Kind.HANG:
            # Confirming takes seconds of waiting, which the operation's other probes need not share.
            thread = threading.Thread(target=self._examine_hang, args=(case, symptom, generated), daemon=True)
            thread.start()
            self._bench.confirmations.append(thread)
            return
        self._bench.triage.examine(case, symptom, generated)

    def _examine_hang(self, case: Case, symptom: Symptom, generated: bool) -> None:
        with suppress(OutOfTime):
            attempt(partial(self._bench.triage.examine, case, symptom, generated))
