"""Runs a model's checks and reports what fails twice. Those that could disturb each other take turns."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from rest.workers import run_all
from toolkit import output
from toolkit.client import Client
from toolkit.errors import OutOfTime, TargetError
from toolkit.exchange import Ending, Request, Response
from toolkit.settings import READING

from logic import coverage, role_checks
from logic.fields import kept_fields, seeds, with_ample_stock
from logic.findings import write_up
from logic.list_checks import ListPlan
from logic.listing import Listing, seed
from logic.model import Check, Collection, Entity, Input, Model
from logic.object_checks import ObjectPlan
from logic.session import Answer, Api, Call, Defect, Inconclusive, Kind, Slot
from logic.shapes import learn_listing

_PROBES = "the probed fields"
_AT_A_TIME = 12  # subjects that take turns
_MOST_LEFT = 100  # objects of a kind that cannot be deleted
_SAME_ELSEWHERE = 3  # findings of one oracle; more are likely one piece of shared code
_BODY_LIMIT = 4 << 20
_LOST_AFTER = 12  # requests in a row without an answer


class Session(Api):
    """The scripts' `Api`, through the client that keeps to the scope, the rate and the clock."""

    def __init__(self, kinds: dict[str, Kind], client: Client, left: Counter[str]) -> None:
        super().__init__(kinds, [(each.header, each.variable) for each in client.settings.scope.credentials])
        self.client = client
        self.exchanges: deque[list[Response]] = deque(maxlen=30)  # those sent at once are together
        self.left = left  # objects that cannot be deleted, by kind

    def exchange(self, call: Call, times: int) -> list[Answer]:
        target, headers, body = call.encode()
        # The model has no path that the caution rule forbids. A check may still vary the query of a read.
        is_own = call.method not in READING or any(
            f"/{each}/" in f"{call.path}/" for each in self.ids.values()
        )
        cleared = target if is_own else call.path.partition("?")[0]
        request = Request(call.method, target, headers, body, call.user, cleared)
        if times > 1:
            with self.client.traffic.alone(writes=True):
                responses = self.client.at_once(request, times)
        else:
            responses = [self.client.send(request, limit=_BODY_LIMIT)]
        self.exchanges.append([replace(each, body=each.body[:2000]) for each in responses])
        if self.client.unanswered >= _LOST_AFTER:
            raise TargetError("The target stopped answering; see its log, start it again and rerun.")
        if broken := next((each for each in responses if each.ending is not Ending.WHOLE), None):
            raise Inconclusive(
                f"a request got no whole answer ({broken.detail or broken.ending.name.lower()})"
            )
        return [Answer(each.status, each.headers, each.text) for each in responses]

    def creation(self, kind: str, changes: dict[Slot, Any] | None = None) -> Call:
        if self.left[kind] >= _MOST_LEFT:
            raise Inconclusive(f"it stopped at {_MOST_LEFT} objects that it cannot delete")
        return super().creation(kind, changes)

    def adopt(self, kind: str, answer: Answer) -> Any:
        self.left[kind] += answer.ok and self.kinds[kind].delete is None
        return super().adopt(kind, answer)

    def try_again(self, client: Client) -> None:
        """The last attempt to remove what it made."""
        self.client, self.removals, self.stranded = client, [*self.stranded, *self.removals], []
        with suppress(OutOfTime, TargetError):
            self.clean_up()


def leftovers(tool: str, sessions: list[Session], left: Counter[str]) -> list[tuple[str, str]]:
    """The entry under "not tested" for the objects that were made and not removed."""
    reasons = []
    if counts := ", ".join(f"{count} of {kind}" for kind, count in left.copy().items() if count):
        reasons.append(f"the API or the scope allows no deletion; left behind, tagged prelude: {counts}")
    if calls := [call for each in sessions for call in (*each.stranded, *each.removals)]:
        named = ", ".join(
            f"{call.body['query']} {call.body['variables']}" if call.graphql else call.path for call in calls
        )
        reasons.append(
            f"the target did not take the deletions before the end; left behind: {len(calls)}, {named}"
        )
    return [(f"Clean-up of {tool}'s data", ". Also, ".join(reasons))] if reasons else []


class Inquiry:
    def __init__(
        self,
        tool: str,
        client: Client,
        model: Model,
        left: Counter[str] | None = None,
        probes: Iterator[Check | None] | None = None,
    ) -> None:
        """`probes` are further checks, which take their turns with the model's."""
        model.entities = {name: with_ample_stock(entity) for name, entity in model.entities.items()}
        self._tool, self._client, self._model = tool, client, model
        self._kinds = {name: entity.kind for name, entity in model.entities.items()}
        self.left = Counter() if left is None else left
        self.sessions: list[Session] = []  # those at work, and those with objects left
        self._fields: dict[str, list[Input]] = {}
        self._listings: dict[str, tuple[str, Listing]] = {}
        self._causes: set[str] = set()
        self._reported: Counter[object] = Counter()
        self._unsure: dict[str, str] = {}
        self._made: list[Check] = []
        self._planned: dict[str, deque[Check]] = {}  # by subject, what is still to do
        self._lanes: dict[int, dict[str, Iterator[Check | None]]] = {0: {_PROBES: probes}} if probes else {}
        families = model.families()
        for kind, label, checks in self._plan():
            # Probes make objects of every kind.
            self._lanes.setdefault(0 if probes else families[kind], {})[label] = checks

    @property
    def clean_up_time(self) -> float:
        standing = sum(len(session.removals) for session in self.sessions.copy())
        return (standing + 6) * (1.2 / self._client.settings.scope.max_rps + self._client.latency)

    def run(self) -> None:
        self._client.traffic.one_writer = True  # only the checks of races may cause one
        run_all(partial(self._run_lane, subjects) for subjects in self._lanes.values())

    def _run_lane(self, subjects: dict[str, Iterator[Check | None]]) -> None:
        while turn := list(subjects.items())[:_AT_A_TIME]:
            for label, checks in turn:
                try:
                    if check := next(checks):
                        self._examine(check)
                except StopIteration:
                    del subjects[label]
                except Inconclusive as why:
                    self._unsure[label] = str(why)
                except (OutOfTime, TargetError):
                    raise
                except Exception as error:  # one odd answer must not cost the user the other checks
                    self._unsure[label] = f"{self._tool} itself failed: {error!r}"

    def clean_up(self, client: Client) -> None:
        for session in reversed(self.sessions.copy()):
            session.try_again(client)

    def conclude(self, unfinished: str) -> None:
        """`unfinished` is why the rest was not reached."""
        gaps = [*self._model.gaps]
        gaps += [(f"A part of the logic of {label}", why) for label, why in self._unsure.copy().items()]
        gaps += [
            (f"The logic of {label}", f"{unfinished} before its turn")
            for subjects in self._lanes.values()
            for label in list(subjects)
            if label != _PROBES and label not in self._planned
        ]
        made = self._made.copy()
        coverage.report(
            self._tool,
            made,
            [check for each in self._planned.copy().values() for check in each.copy()],
            unfinished,
        )
        output.not_tested(gaps)
        output.note(f"Made {len(made)} checks of logic on {len({each.where for each in made})} operations.")

    def _plan(self) -> Iterator[tuple[str | None, str, Iterator[Check]]]:
        """A kind's list goes before the kind, whose checks use what is learned of it."""
        scope = self._client.settings.scope
        for role, reserved in self._model.reserved.items() if "security-check" in scope.allowed else ():
            yield (
                None,
                f"what is reserved for {role}",
                role_checks.checks(role, reserved, len(scope.credentials)),
            )
        for entity in self._model.entities.values():
            for collection in self._model.collections:
                if collection.entity == entity.name:
                    yield entity.name, collection.endpoint.label, self._of_list(collection)
            yield entity.name, entity.create.label, self._of_objects(entity)
        for collection in sorted(self._model.collections, key=lambda each: -len(each.endpoint.inputs)):
            if collection.entity is None:
                yield None, collection.endpoint.label, self._of_list(collection)

    def _session(self) -> Session:
        self.sessions.append(session := Session(self._kinds, self._client, self.left))
        return session

    def _close(self, session: Session) -> None:
        session.clean_up()
        if not session.stranded:
            self.sessions.remove(session)

    def _fields_of(self, entity: Entity) -> list[Input]:
        if entity.name not in self._fields:
            self._fields[entity.name] = []
            session = self._session()
            with suppress(Inconclusive):
                self._fields[entity.name] = kept_fields(session, entity)
            self._close(session)
        return self._fields[entity.name]

    def _of_list(self, collection: Collection) -> Iterator[Check]:
        entity = self._model.entities.get(collection.entity or "")
        fields = self._fields_of(entity) if entity else []
        draft = Listing(
            collection.endpoint.call,
            (),
            "",
            kind=collection.entity,
            seeds=seeds(entity, fields) if entity else [],
        )
        scene = self._session()
        seed(scene, draft)
        if learned := learn_listing(scene, collection.endpoint, draft):
            if entity:
                self._listings.setdefault(entity.name, (collection.endpoint.label, learned[0]))
            plan = ListPlan(collection, *learned, fields, scene)
            yield from self._work_off(collection.endpoint.label, plan.checks())
        self._close(scene)

    def _of_objects(self, entity: Entity) -> Iterator[Check]:
        plan = ObjectPlan(self._model, entity, self._fields_of(entity), self._listings.get(entity.name))
        scene = self._session()
        yield from self._work_off(entity.create.label, plan.checks(self._client.settings.scope, scene))
        self._close(scene)

    def _work_off(self, label: str, checks: Iterator[Check]) -> Iterator[Check]:
        """Planned whole and struck off one by one, so that the report can say what is left."""
        planned = self._planned[label] = deque(checks)
        while planned:
            yield planned.popleft()

    def _examine(self, check: Check) -> None:
        if self._causes & {*check.causes, *check.unless}:
            return
        first = self._try(check, check.scene)
        self._made.append(check)
        if first is None:
            return
        if self._reported[check.oracle, check.signature] >= _SAME_ELSEWHERE:
            self._unsure[check.where] = f"it too {check.signature}, as was reported of other operations"
        elif (second := self._try(check, None)) is None:
            self._unsure[check.where] = f"this was seen once, and did not repeat: {first[0]}"
        else:
            self._causes.update(check.causes)
            self._reported[check.oracle, check.signature] += 1
            write_up(self._tool, check, second[1], second[0], second[2]).report()

    def _try(self, check: Check, scene: Api | None) -> tuple[str, Api, list[list[Response]]] | None:
        session = self._session()
        api = scene or session
        api.heard.clear()
        try:
            check.oracle(api, *check.arguments)
        except Defect as defect:
            return str(defect), session, list(session.exchanges)
        finally:
            self._close(session)
        if why := api.doubt(check.expects_refusals):
            raise Inconclusive(why)
        return None
