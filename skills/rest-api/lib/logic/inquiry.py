"""Runs a model's checks and reports what fails twice. Those that could disturb each other take turns."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from rest.workers import run_all
from toolkit import output
from toolkit.client import Client
from toolkit.command import Job
from toolkit.errors import OutOfTime, TargetError
from toolkit.exchange import Request, Response
from toolkit.finding import Finding
from toolkit.proof import Defect, Inconclusive
from toolkit.settings import READING

from logic import coverage
from logic.fields import kept_fields, seeds
from logic.findings import write_up
from logic.list_checks import ListPlan
from logic.listing import Listing, seed
from logic.model import Check, Collection, Input, Model
from logic.object_checks import ObjectPlan
from logic.session import Api, Call, ObjectType, Slot
from logic.shapes import learn_listing

Subject = Iterator[None]  # does a check or a few each time that it is its turn

_AT_A_TIME = 12  # subjects that take turns
_MOST_LEFT = 100  # objects of a kind that cannot be deleted
_SAME_ELSEWHERE = 3  # findings of one symptom; more are likely one piece of shared code
_LOST_AFTER = 12  # requests in a row without an answer


class Session(Api):
    """The scripts' `Api`, through the client that keeps to the scope, the rate and the clock."""

    wire: Client

    def __init__(self, client: Client, types: dict[str, ObjectType], left: Counter[str]) -> None:
        super().__init__(client, types)
        self.exchanges: deque[list[Response]] = deque(maxlen=30)  # those sent at once are together
        self._left = left

    def exchange(self, request: Request, times: int) -> list[Response]:
        # The model has no path that the caution rule forbids. A check may still vary the query of a read.
        path = request.path.partition("?")[0]
        is_own = request.method not in READING or any(f"/{each}/" in f"{path}/" for each in self.ids.values())
        request = replace(request, cleared=request.path if is_own else path)
        with self.wire.traffic.alone(writes=True) if times > 1 else nullcontext():
            responses = super().exchange(request, times)
        self.exchanges.append([replace(each, body=each.body[:2000]) for each in responses])
        if self.wire.unanswered >= _LOST_AFTER:
            raise TargetError("The target stopped answering; see its log, start it again and rerun.")
        return responses

    def creation(self, kind: str, changes: dict[Slot, Any] | None = None) -> Call:
        if self._left[kind] >= _MOST_LEFT:
            raise Inconclusive(f"it stopped at {_MOST_LEFT} objects that it cannot delete")
        return super().creation(kind, changes)

    def adopt(self, kind: str, answer: Response) -> Any:
        self._left[kind] += answer.succeeded and self.types[kind].delete is None
        return super().adopt(kind, answer)


class Inquiry:
    """One turn of a tool. What it finishes, reports or cannot tell is kept in `job.finished` for the next."""

    def __init__(self, job: Job) -> None:
        self.job, self.client, earlier = job, job.client(), job.finished.earlier
        self.types: dict[str, ObjectType] = {}
        self._gaps = dict(value for name, value in earlier.items() if name.startswith("gap "))
        self._left = Counter[str](earlier.get("left"))  # objects that cannot be deleted, by kind
        self._sessions = [self._new_session()]  # those at work, and those with objects left
        self._sessions[0].removals = [Call(**each) for each in earlier.get("removals", [])]
        self._fields_of = cache(self._learn_fields)
        self._listings: dict[str, tuple[str, Listing]] = {}
        self._made: list[Check] = []
        self._planned: dict[str, dict[str, Check] | None] = {}  # by subject, what is still to do

    def conduct(self, work: Callable[[], None], reserve: Callable[[], float] = float) -> None:
        """Work until the time is up, remove what was made, and say what was left out."""
        each = 1.2 / self.client.settings.scope.max_rps
        try:
            self.job.work(
                work,
                self.client,
                lambda: reserve() + (len(self._removals) + 6) * (each + self.client.latency),
            )
        finally:
            self.job.clean_up(self._clean_up)
            self._conclude(self.job.why_unfinished)

    def gap(self, what: str, why: str) -> None:
        self._gaps[what] = why
        self.job.finished.add(f"gap {what}", [what, why])

    @contextmanager
    def session(self) -> Iterator[Session]:
        self._sessions.append(session := self._new_session())
        try:
            yield session
        finally:
            session.clean_up()
            if not session.removals:
                self._sessions.remove(session)

    def run(self, model: Model, probes: Subject | None = None) -> None:
        """`probes` take their turns with the model's checks, all in one lane since they make every kind."""
        self._model, families = model, model.families()
        self.types |= {name: entity.type for name, entity in model.entities.items()}
        lanes: dict[int, dict[str, Subject]] = {0: {"the probed fields": probes}} if probes else {}
        # A kind's list goes before the kind, whose checks use what is learned of it.
        for kind in [*model.entities, None]:
            lists = [each for each in model.collections if each.entity == kind]
            lists.sort(key=lambda each: 0 if kind else -len(each.endpoint.inputs))
            subjects = {each.endpoint.label: self._of_list(each) for each in lists}
            subjects |= {model.entities[kind].create.label: self._of_objects(kind)} if kind else {}
            for group in [subjects] if kind else [{label: each} for label, each in subjects.items()]:
                if not all(label in self.job.finished for label in group):
                    lanes.setdefault(0 if probes else families[kind], {}).update(group)
                    self._planned |= dict.fromkeys(group)
        self.client.traffic.one_writer = True  # only the checks of races may cause one
        run_all(partial(self._run_lane, subjects) for subjects in lanes.values())

    def examine(self, check: Check, scene: Session | None = None) -> None:
        """`scene` has objects already, to save making them again."""
        finished = self.job.finished
        if any(f"cause {cause}" in finished for cause in (*check.causes, *check.unless)):
            return
        first = self._try(check, scene)
        self._made.append(check)
        if first is None:
            return
        part = f"A part of the logic of {check.where}"
        places = [name for n in range(_SAME_ELSEWHERE) if (name := f"{n} {check.signature}") not in finished]
        if not places:
            self.gap(part, f"it too {check.signature}, as was reported of other operations")
        elif (second := self._try(check, None)) is None:
            self.gap(part, f"this was seen once, and did not repeat: {first.actual}")
        else:
            second.report()
            for name in (places[0], *(f"cause {cause}" for cause in check.causes)):
                finished.add(name)

    def _try(self, check: Check, scene: Session | None) -> Finding | None:
        with self.session() as session:
            try:
                (scene or session).check(check.oracle, *check.arguments)
            except Defect as defect:
                return write_up(check, session, str(defect), session.exchanges)
        return None

    @contextmanager
    def _allowing_doubt(self, label: str) -> Iterator[None]:
        try:
            yield
        except (OutOfTime, TargetError):
            raise
        except Exception as error:  # one odd answer must not cost the user the other checks
            why = str(error) if isinstance(error, Inconclusive) else f"{output.tool} itself failed: {error!r}"
            self.gap(f"A part of the logic of {label}", why)

    def _run_lane(self, subjects: dict[str, Subject]) -> None:
        while turn := list(subjects.items())[:_AT_A_TIME]:
            for label, subject in turn:
                with self._allowing_doubt(label):
                    if next(subject, "ended"):
                        del subjects[label]
                        self._planned.pop(label, None)
                        self.job.finished.add(label)

    def _learn_fields(self, kind: str) -> list[Input]:
        with self.session() as session, suppress(Inconclusive):
            return kept_fields(session, self._model.entities[kind])
        return []

    def _of_list(self, collection: Collection) -> Subject:
        kind, endpoint = collection.entity or "", collection.endpoint
        fields = self._fields_of(kind) if kind else []
        rows = seeds(self._model.entities[kind], fields) if kind else []
        with self.session() as scene:
            seed(scene, draft := Listing(endpoint.call, kind=kind, seeds=rows))
            if learned := learn_listing(scene, endpoint, draft):
                self._listings.setdefault(kind, (endpoint.label, replace(learned[0], seeds=[])))
                yield from self._work_off(
                    endpoint.label, ListPlan(collection, *learned, fields).checks(), scene
                )

    def _of_objects(self, kind: str) -> Subject:
        plan = ObjectPlan(self._model.entities[kind], self._fields_of(kind), *self._listings.get(kind, ()))
        yield from self._work_off(plan.entity.create.label, plan.checks(self.client.settings.scope), None)

    def _work_off(self, label: str, checks: Iterator[Check], scene: Session | None) -> Subject:
        """Planned whole and struck off one by one, so that the report can say what is left."""
        planned: dict[str, Check] = {}
        namesakes: Counter[str] = Counter()
        for check in checks:
            namesakes[title := f"{check.where} {check.signature}"] += 1
            if (name := f"{title} {namesakes[title]}") not in self.job.finished:
                planned[name] = check
        self._planned[label] = planned
        for name in list(planned):
            with self._allowing_doubt(label):
                self.examine(planned[name], scene)
            self.job.finished.add(name)
            del planned[name]
            yield

    def _new_session(self) -> Session:
        return Session(self.client, self.types, self._left)

    @property
    def _removals(self) -> list[Call]:
        return [call for session in self._sessions.copy() for call in session.removals]

    def _clean_up(self, client: Client) -> None:
        for session in self._sessions[::-1]:
            session.wire = client
            with suppress(OutOfTime, TargetError):
                session.clean_up()

    def _conclude(self, unfinished: str) -> None:
        reasons, planned = [], self._planned.copy()
        if counts := ", ".join(f"{count} of {kind}" for kind, count in self._left.copy().items() if count):
            reasons.append(f"the API or the scope allows no deletion; left behind, tagged prelude: {counts}")
        if calls := self._removals:
            named = ", ".join(str(call.body) if call.graphql else call.path for call in calls)
            reasons.append(
                f"the target did not take the deletions in time; left behind: {len(calls)}, {named}"
            )
        self.job.finished.add("left", self._left.copy())
        self.job.finished.add("removals", list(map(asdict, calls)))
        gaps = {f"Clean-up of {output.tool}'s data": ". Also, ".join(reasons)} if reasons else {}
        waiting = (label for label, checks in planned.items() if checks is None)
        gaps |= {f"The logic of {label}": f"{unfinished} before its turn" for label in waiting}
        output.not_tested((gaps | self._gaps).items())
        unreached = [check for checks in planned.values() if checks for check in checks.copy().values()]
        coverage.report(made := self._made.copy(), unreached, unfinished)
        output.note(f"Made {len(made)} checks of logic on {len({each.where for each in made})} operations.")
