"""Tries cases on one operation, reads back what it wrote, and hands failures to triage."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import islice

from rest.cases import Case, Own, Slot
from rest.judging import judge
from rest.oracles import Symptom
from rest.safety import is_safe
from rest.stage import Scene, Unplayable
from rest.survey import Baseline, obstacle_to
from toolkit.exchange import Ending, Response
from toolkit.finished import Finished

from api_sweep.conformance import mismatch
from api_sweep.probes import one_guess_at_a_time, probes
from api_sweep.triage import Triage, suspicious_after

MAX_LEFT_BEHIND = 100
_MAX_HANGS = 6
_MAX_GENERATED_FAILURES = 6
_PROBES_WHEN_LOCKED_OUT = 10
_ANSWERS_CHECKED = 20

Turn = AbstractContextManager[object]


class Trial:
    def __init__(self, triage: Triage, baseline: Baseline, readers: list[Case], turn: Turn, done: Finished):
        """`readers` show what the operation writes. `turn` keeps other writes to those objects out."""
        self.baseline = baseline
        self.operation = baseline.case.operation
        self.probed = False
        self.stopped: str | None = None
        self.accepted = baseline.accepted
        self.mismatch: str | None = None  # between an answer and the spec
        self._triage, self._stage, self._done = triage, triage.stage, done
        self._checked = 0
        self._patience = max(15.0, self._stage.client.remaining / 4)  # the seconds left for its slow answers
        self._readers = readers
        self._turn = turn
        self._scene = Scene()
        self._sent: set[str] = set()
        self._hangs: Counter[tuple[Slot, ...]] = Counter()
        self._generated_failures = 0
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
        self._stage.clear(self._scene)
        return False

    def fuzz(self, cases: list[Case]) -> None:
        with self._stage.scene() as scene:
            for case in cases:
                if self.stopped or self.locked_out or self._generated_failures >= _MAX_GENERATED_FAILURES:
                    return
                self._try(case, scene, generated=True)

    def _all_probes(self) -> Iterator[Case]:
        base, catalogue = self.baseline.case, self._stage.catalogue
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
        varied = ascii([self.operation.label, bool(case.after), *((s, case.get(s)) for s in changes)])
        key = hashlib.sha256(varied.encode()).hexdigest()[:16]
        is_new = (changes or case.after) and key not in self._sent and key not in self._done
        if not is_new or not is_safe(case, base) or self._hangs[changes] >= 2:
            return False
        self._sent.add(key)
        with self._turn, suppress(Unplayable):
            response = self._stage.play(case, scene, suspicious_after(self.baseline))
            self._account(case, response)
            masks = _guesses(case) and self.baseline.response.accepted and not response.accepted
            self._guesses_masked |= masks
            symptom = judge(case, response)
            failure = (case, symptom) if symptom else self._read_back(case, response, scene)
            # Whatever an accepted POST or DELETE did to its objects would spoil the next case.
            spent = response.accepted and case.operation.method in ("POST", "DELETE")
            if case.operation.writes and (failure or spent or case.after):
                self._stage.clear(scene)
            if failure:
                self._failed(*failure, generated=generated)
            elif response.status and not (obstacle_to(self.operation, response) or masks):
                # A later turn meets each failure again, and so knows the causes that were reported.
                self._done.add(key)
        return True

    def _account(self, case: Case, response: Response) -> None:
        operation, stage = case.operation, self._stage
        self.accepted |= response.accepted and not obstacle_to(operation, response)
        self._patience -= response.seconds if response.seconds > 1 else 0
        if not _guesses(case) and case.parts["header"].keys() <= self.baseline.case.parts["header"].keys():
            self._checked += response.succeeded
            if self._checked <= _ANSWERS_CHECKED:
                self.mismatch = self.mismatch or mismatch(operation, response)
        if response.ending in (Ending.SILENT, Ending.STALLED):
            self._hangs[tuple(case.changes(self.baseline.case))] += 1
        needed = [r for item, r in stage.catalogue.resources.items() if item in operation.items.values()]
        makers = [operation, *(resource.create.operation for resource in needed)]
        left = max(stage.left[o] + self._done.earlier.get(f"left {o.label}", 0) for o in makers)
        if response.ending is Ending.REFUSED and case.parts["path"] == self.baseline.case.parts["path"]:
            self.stopped = f"the scope refused it ({response.detail})"
        elif self._hangs.total() >= _MAX_HANGS:
            self.stopped = (
                f"{_MAX_HANGS} requests got no answer, and each may hold one of the target's workers"
            )
        elif self._patience < 0:
            self.stopped = "it is slow, and used up its share of the time"
        elif operation.method == "POST" and left >= MAX_LEFT_BEHIND:
            self.stopped = f"{MAX_LEFT_BEHIND} objects were created that the sweep cannot delete"

    def _read_back(self, case: Case, response: Response, scene: Scene) -> tuple[Case, Symptom] | None:
        """A value that is stored unchecked often fails only when it is read."""
        if not response.succeeded or case.after:
            return None
        for reader in self._readers:
            if all(value.item in scene.ids for _, value in reader.leaves() if isinstance(value, Own)):
                symptom = judge(reader, self._stage.play(reader, scene))
                if symptom:
                    self._readers = [other for other in self._readers if other is not reader]
                    return replace(reader, after=case), symptom
        return None

    def _failed(self, case: Case, symptom: Symptom, generated: bool) -> None:
        self._generated_failures += generated and not symptom.resembles(self.baseline.symptom)
        self._triage.submit(case, symptom, generated)


def _guesses(case: Case) -> bool:
    """Whether it has all the undeclared parameters at once."""
    return len(case.parts["query"]) > len(case.operation.parameters) + 10
