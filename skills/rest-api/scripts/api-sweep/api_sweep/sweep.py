"""One sweep from start to end: map the API, share the time among its operations, account for the rest."""

import threading
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from rest.cases import Case
from rest.mapping import ApiMap, unit_of
from rest.operations import Operation
from rest.oracles import Failure
from rest.resources import Catalogue
from rest.safety import why_left_out, why_out_of_scope
from rest.stage import Stage
from rest.survey import Baseline, Survey
from rest.workers import Job, run_all
from toolkit import caution, output
from toolkit.client import Client
from toolkit.errors import TargetError
from toolkit.exchange import Ending
from toolkit.finding import suggest
from toolkit.finished import Finished
from toolkit.transcripts import brief

from api_sweep.fuzz import Fuzzer, fit, has_inputs
from api_sweep.triage import Triage
from api_sweep.trial import Trial

_UNANSWERED_BEFORE_DOUBT = 12


class Sweep:
    def __init__(self, client: Client, api: ApiMap, done: Finished) -> None:
        self._client, self._api, self._done = client, api, done
        self.stage = Stage(client, Catalogue(api.operations))
        self._tested = {operation for operation in api.operations if operation.label in done}
        self._survey = Survey(
            self.stage, sorted(api.operations, key=self._tested.__contains__), as_recorded=True
        )
        self._triage = Triage(self.stage, self._survey.baselines)
        self._trials: dict[Operation, Trial] = {}
        self._fuzzer: Fuzzer | None = None
        self._finished = False
        self._checking = threading.Lock()

    def run(self) -> None:
        self._survey.read(self._first_look)
        self._check_target()
        self._survey.write()
        turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        lanes: dict[str, list[Trial]] = defaultdict(list)
        for operation in self._api.operations:
            baseline = self._survey.baselines.get(operation)
            if baseline and operation not in self._survey.left_out and not _why_unusable(baseline):
                turn = turns[operation.shape.partition("/{}")[0]] if operation.writes else nullcontext()
                trial = Trial(self._triage, baseline, self._readers(operation), turn, self._done)
                trial.stopped = self._done.earlier.get(f"stopped {operation.label}")
                lanes[operation.shape].append(self._trials.setdefault(operation, trial))
        output.note(f"Probing {len(self._trials)} of {len(self._api.operations)} operations.")
        self._fuzzer = Fuzzer([operation for operation in self._trials if has_inputs(operation)])
        run_all([partial(self._advance, lane) for lane in lanes.values()], idle=self._next_fuzz)
        for thread in self._triage.confirmations:
            thread.join()
        self._check_target(threshold=1)
        self._finished = True

    def _first_look(self, baseline: Baseline) -> None:
        """On a large API the time may end within the survey, so what it meets counts at once."""
        self._check_target()
        if baseline.case.operation.items or _why_unusable(baseline):
            return  # it may yet get a better ordinary request, on an object of our own
        while baseline.failures and baseline.failures[0][1].kind is not Failure.HANG:
            self._triage.examine(*baseline.failures.pop(0))
        if baseline.accepted:
            self._mark_tested(baseline.case.operation)

    def _mark_tested(self, operation: Operation) -> None:
        if operation not in self._tested:
            self._tested.add(operation)
            self._done.add(operation.label)
            output.tested(operation.label)

    def _readers(self, writer: Operation) -> list[Case]:
        """The reads that would show what an operation writes: its item, what is under it, its list."""
        if not writer.writes:
            return []
        item = writer.shape + "/{}"
        if item not in self.stage.catalogue.resources:
            item = next(reversed(writer.items.values()), item)
        baselines, shapes = self._survey.baselines, (item, item.removesuffix("/{}"), writer.shape)
        sound = [o for o, each in baselines.items() if o.method == "GET" and not o.writes and each.is_sound]
        reads = [o for o in sound if o.shape in shapes or [*o.items.values()][-1:] == [item]]
        reads.sort(key=lambda o: (o.shape != item, len(o.shape), o.path))
        return [baselines[o].case for o in reads[:4]]

    def _advance(self, lane: list[Trial]) -> Job | None:
        """One step for each operation on a path. Their fixed order keeps a shared cause on one of them."""
        self._check_target()
        going = []
        for trial in lane:
            if trial.probe():
                going.append(trial)
            elif trial.probed:
                self._done.add(f"probed {trial.operation.label}")
            if trial.accepted or any(cause.operation is trial.operation for cause in self._triage.causes):
                self._mark_tested(trial.operation)
        return partial(self._advance, going) if going else None

    def _next_fuzz(self) -> Job | None:
        batch = self._fuzzer.next_batch() if self._fuzzer else None
        if batch is None:
            return None
        self._check_target()
        trial = self._trials[batch[0]]
        return partial(trial.fuzz, [fit(generated, trial.baseline.case) for generated in batch[1]])

    def _check_target(self, threshold: int = _UNANSWERED_BEFORE_DOUBT) -> None:
        client = self._client
        with self._checking:
            if client.unanswered < threshold:
                return
            suspects = " or ".join(brief(request) for request in client.suspects)
            for _ in range(4):
                response = client.get(self._api.answering)
                if response.status:
                    return
                time.sleep(0.5)  # a worker that died may be restarting
        raise TargetError(
            f"The target stopped answering ({response.detail}){f' after {suspects}' if suspects else ''}; "
            "see its log, start it again and rerun."
        )

    def stop(self) -> None:
        if self._fuzzer:
            self._fuzzer.close()

    def conclude(self) -> None:
        """Say what was left out."""
        for operation, count in (+self.stage.left.copy()).items():
            self._done.add(name := f"left {operation.label}", count + self._done.earlier.get(name, 0))
        for operation, trial in self._trials.copy().items():
            if trial.stopped:
                self._done.add(f"stopped {operation.label}", trial.stopped)
        gaps = {operation: self._gaps(operation) for operation in self._api.operations}
        output.not_tested(
            [*self._api.gaps, *(gap for each in gaps.values() for gap in each), *self._overall_gaps()]
        )
        output.units(
            self._unit(operation, each[0][1])
            for operation, each in gaps.items()
            if each and operation not in self._tested and not operation.is_page
        )
        if self._tested:
            output.looked_at(errors="api-sweep read the API's answers for crashes, traces and broken bodies.")
        if varied := sum(has_inputs(o) and o in self._tested for o in self._trials.copy()):
            output.looked_at(
                boundaries=f"api-sweep gave odd and extreme values to {varied} of the operations."
            )
        self._suggest()
        output.note(f"Sent {self._client.sent} requests to {len(self._tested)} operations.")

    def _unit(self, operation: Operation, why: str) -> output.Unit:
        settings = self._client.settings
        is_left = why in (caution.WHY, why_out_of_scope(operation, settings, self.stage.catalogue.resources))
        return replace(unit_of(operation, settings), why=why, state="out_of_scope" if is_left else None)

    def why_nothing_was_tested(self) -> str | None:
        trials = self._trials.values()
        unknown = trials and all(not t.accepted and t.baseline.response.status == 404 for t in trials)
        if unknown and not self._triage.causes:
            return "Every operation answered 404; check that the spec and the target's path belong together."
        # Whether a run that was turned away is incomplete is for the host to say.
        turned_away = any(baseline.obstacle for baseline in self._survey.baselines.copy().values())
        if self._tested or turned_away or not self._finished or any(t.probed for t in trials):
            return None
        reason = next((why for o in self._api.operations for _, why in self._gaps(o)), "the spec has none")
        return f"No operation could be tested ({reason}); check the target's URL, the spec and the scope."

    def _gaps(self, operation: Operation) -> list[tuple[str, str]]:
        label, trial = operation.label, self._trials.get(operation)
        if trial is None and operation in self._tested:
            why = self._done.earlier.get(f"stopped {label}") or "the sweep ended before its probes were done"
            return [] if f"probed {label}" in self._done else [(f"{label}, in part", why)]
        baseline, settings = self._survey.baselines.get(operation), self._client.settings
        if baseline and baseline.obstacle and operation not in self._tested:
            return [(label, settings.why_turned_away(baseline.obstacle))]
        if trial is None:
            why = self._survey.left_out.get(operation) or (baseline and _why_unusable(baseline))
            why = why or why_left_out(operation, settings, self.stage.catalogue.variables)
            return [(label, why or self._client.throttle.account or "the sweep ended before its turn")]
        if trial.stopped:
            return [(f"{label}, in part", trial.stopped)]
        if operation not in self._tested:
            why = f"no request was accepted ({trial.baseline.response.status})"
            return [(f"{label}, in part", f"{why}, so only its rejections were tested")]
        return []

    def _overall_gaps(self) -> list[tuple[str, str]]:
        trials = self._trials.items()
        unfinished = [o.label for o, t in trials if o in self._tested and not (t.probed or t.stopped)]
        served = self._fuzzer.served if self._fuzzer else set()
        unfuzzed = [o.label for o in self._trials if has_inputs(o) and o not in served]
        reason = "it could not generate any for" if self._finished else "the sweep ended first, for"
        gaps = [
            (f"The later probes of {len(unfinished)} operations", "the sweep ended first, for", unfinished),
            (f"Schemathesis's inputs for {len(unfuzzed)} operations", reason, unfuzzed),
        ]
        return [(what, f"{why} {', '.join(labels)}") for what, why, labels in gaps if labels]

    def _suggest(self) -> None:
        triage = self._triage
        reported = {cause.operation for cause in triage.causes}
        unproven = [text for o, text in triage.unexplained.copy().items() if o not in reported]
        if failures := sorted([*triage.folded.copy().values(), *unproven]):
            expected = "Check these when mending the findings: they seem to share a cause, or did not repeat."
            suggest(
                "More requests fail, without a script of their own", "the API as a whole", expected, failures
            )
        answers = sorted(trial.mismatch for trial in self._trials.copy().values() if trial.mismatch)
        if mismatches := [*answers, *self._api.flaws]:
            expected = "A valid spec that describes what the API answers."
            suggest("The spec has flaws, or differs from the API", "the API as a whole", expected, mismatches)


def _why_unusable(baseline: Baseline) -> str | None:
    response = baseline.response
    if response.ending in (Ending.SILENT, Ending.UNREACHABLE):
        return f"an ordinary request failed ({response.detail}), so there was nothing to compare with"
    if response.detail == "credential":
        return "the proxy could not use the scope's credential"
    if response.status in (429, 501, 502, 503, 504):
        return f"it is unavailable: an ordinary request was answered {response.status}"
    return None
