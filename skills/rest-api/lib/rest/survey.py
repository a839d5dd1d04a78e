"""Finds an ordinary request for each operation, and learns on the way how to make each kind of object."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from toolkit import caution, output
from toolkit.exchange import Ending, Response

from rest.cases import ABSENT, TAG, Case, Own, Slot, blank, leaves, schema_at
from rest.judging import judge
from rest.operations import Operation
from rest.oracles import Symptom
from rest.resources import Locator, Resource, locators, read_id
from rest.safety import why_left_out
from rest.samples import Sampler
from rest.schemas import kind
from rest.stage import Scene, Stage, Unplayable
from rest.workers import run_all


@dataclass
class Baseline:
    """The best-behaved case that was found for an operation, to vary and to compare with."""

    case: Case
    sampler: Sampler
    response: Response  # without its body
    symptom: Symptom | None
    obstacle: str | None  # how the target turned it away, if it did
    has_sign_in_form: bool
    failures: list[tuple[Case, Symptom]] = field(default_factory=list)  # met on the way

    @property
    def accepted(self) -> bool:
        return self.response.accepted and not self.obstacle

    @property
    def healthy(self) -> bool:
        return self.symptom is None and self.response.status > 0

    @property
    def is_sound(self) -> bool:
        """Fit to be asked again and again."""
        return self.healthy and self.response.seconds < 1


class Survey:
    def __init__(self, stage: Stage, operations: list[Operation], as_recorded: bool = False) -> None:
        """With `as_recorded`, a read keeps its recorded query even where it would do without."""
        self._as_recorded = as_recorded
        self.baselines: dict[Operation, Baseline] = {}
        self.left_out: dict[Operation, str] = {}
        self._stage = stage
        self._catalogue = stage.catalogue
        self._operations = operations
        self._by_shape = {(o.method, o.shape): o for o in operations}

    def read(self, visited: Callable[[Baseline], None]) -> None:
        """Collections go before their items, and all before any write, to see what is not ours."""

        def visit(operation: Operation) -> None:
            self._visit(operation, listing=True)
            if operation in self.baselines and operation not in self.left_out:
                visited(self.baselines[operation])

        reads = sorted((o for o in self._operations if not o.writes), key=lambda o: len(o.items))
        for _, level in groupby(reads, key=lambda o: len(o.items)):
            run_all([partial(visit, operation) for operation in level])

    def write(self) -> None:
        creators = {item: o for item in self._catalogue.variables if (o := self._creator(item))}
        waiting = {item: self._needs(item, o) & creators.keys() for item, o in creators.items()}
        while waiting:
            # When references form a circle, the shallowest goes first and does without.
            ready = [item for item, needs in waiting.items() if not needs & waiting.keys()]
            ready = ready or [min(waiting, key=len)]
            run_all([partial(self._learn, item, creators[item]) for item in ready])
            waiting = {item: needs for item, needs in waiting.items() if item not in ready}
        own = self._catalogue.resources.keys()
        rest = [
            o for o in self._operations if (o not in self.baselines if o.writes else own & o.items.values())
        ]
        run_all([partial(self._visit, o) for o in rest])

    def _creator(self, item: str) -> Operation | None:
        return self._by_shape.get(("POST", item.removesuffix("/{}"))) or self._by_shape.get(("PUT", item))

    def _needs(self, item: str, creator: Operation) -> set[str | None]:
        slots = [slot for slot, _ in leaves(Sampler(creator, everything=True).case().parts, ())]
        return {self._catalogue.referent(creator, slot) for slot in slots} - {item}

    def _samplers(self, operation: Operation) -> Iterator[Sampler]:
        for own in (True, False):
            known = partial(self._catalogue.id_for, operation, own=own)
            ways = ((False, False), (True, False), (False, True), (True, True))
            samplers = [Sampler(operation, known, everything, literal) for everything, literal in ways]
            if operation.is_recorded:
                # A write first tries tags, since a recorded value that must be unique works only once.
                first = self._as_recorded and not operation.writes
                samplers.insert(0 if first else 1, Sampler(operation, known, recorded=True))
                samplers.append(Sampler(operation, known, literal=True, recorded=True))
            yield from samplers
        if operation.is_recorded:
            # A name such as `category` may only seem to ask for an object's id.
            known = partial(self._own_in_path, operation)
            yield Sampler(operation, known, recorded=True)
        if not operation.writes:
            yield Sampler(operation)

    def _own_in_path(self, operation: Operation, slot: Slot) -> Any:
        is_written = operation.writes and slot[0] == "path"
        return self._catalogue.id_for(operation, slot, own=True) if is_written else ABSENT

    def _candidates(self, operation: Operation) -> Iterator[tuple[Case, Sampler]]:
        tried: list[Case] = []
        for sampler in self._samplers(operation):
            if (case := sampler.case()) not in tried:
                tried.append(case)
                yield case, sampler

    def _visit(self, operation: Operation, listing: bool = False) -> None:
        if why := why_left_out(operation, self._stage.client.settings, self._catalogue.resources):
            self.left_out[operation] = why
            return
        why = "the data that it needs could not be created"
        for case, sampler in self._candidates(operation):
            try:
                with self._stage.scene() as scene:
                    response = self._play(case, scene)
            except Unplayable as reason:
                why = caution.WHY if str(reason) == caution.WHY else why
                continue
            if listing and response.succeeded:
                self._catalogue.note_listing(operation, response)
            if self._record(case, sampler, response):
                break
        if operation not in self.baselines:
            self.left_out.setdefault(operation, why)

    def _play(self, case: Case, scene: Scene) -> Response:
        """A baseline that failed only in a crowd would hide every real crash of its operation."""
        response = self._stage.play(case, scene)
        if response.status >= 500:
            with self._stage.client.traffic.alone(case.operation.writes):
                return self._stage.play(case, scene)
        return response

    def _record(self, case: Case, sampler: Sampler, response: Response) -> bool:
        """Keep the better of this case and the best so far. True when another would not help."""
        operation = case.operation
        if response.ending is Ending.REFUSED:
            self.left_out[operation] = f"the scope refused it ({response.detail})"
            return True
        self.left_out.pop(operation, None)
        symptom = judge(case, response)
        obstacle, has_form = obstacle_to(operation, response), response.succeeded and bool(response.obstacle)
        new = Baseline(case, sampler, replace(response, body=b""), symptom, obstacle, has_form)
        old = self.baselines.get(operation)
        new.failures = old.failures if old else []
        new.failures += [(case, symptom)] if symptom else []
        if old is None or _merit(new) > _merit(old) or (response.accepted and _merit(new) == _merit(old)):
            self.baselines[operation] = new
        return response.accepted or response.ending is Ending.SILENT or response.status in (401, 405, 429)

    def _learn(self, item: str, creator: Operation) -> None:
        by_put = creator.method == "PUT"
        settings = self._stage.client.settings
        if why_left_out(creator, settings, {*self._catalogue.resources, *([item] if by_put else [])}):
            return
        delete = None if settings.missing_permission("DELETE") else self._by_shape.get(("DELETE", item))
        for case, sampler in self._candidates(creator):
            try:
                with self._stage.scene() as scene:
                    if by_put:
                        done = self._learn_put(Resource(item, case, "tag", delete), scene)
                    else:
                        response = self._play(case, scene)
                        done = self._record(case, sampler, response)
                        if response.succeeded:
                            self._learn_post(Resource(item, case, (), delete), response, scene)
            except Unplayable:
                continue
            if done:
                return

    def _learn_put(self, resource: Resource, scene: Scene) -> bool:
        """A PUT to a name that holds the tag makes an object that can only be ours."""
        operation = resource.create.operation
        slot = ("path", list(operation.items)[-1])
        schema = schema_at(operation, slot) or {}
        if kind(schema) != "string" or "enum" in schema or "format" in schema:
            return True
        resource = replace(resource, create=resource.create.put(slot, TAG))
        response = self._stage.play(resource.create, scene)
        if response.succeeded:
            self._stage.left[operation] += 1
            self._stage.adopt(resource, response, scene)
            self._catalogue.resources[resource.item] = resource
        return response.succeeded

    def _learn_post(self, resource: Resource, response: Response, scene: Scene) -> None:
        operation, tag = resource.create.operation, scene.tag
        options = locators(resource.item, self._catalogue.variables[resource.item], response)
        # With no id in the answer, the name that we gave may be the object's address.
        options = options[:3] or ["tag"]
        locator = next((o for o in options if self._reads_back(resource, o, response, scene, tag)), None)
        if locator is None:
            return
        resource, creations = replace(resource, locator=locator), [response]
        if response.status != 201 and tag not in response.text and locator != "tag":
            second = self._stage.play(resource.create, scene)
            ids = {read_id(locator, answer, tag) for answer in (response, second)}
            if None in ids or len(ids) < 2:
                output.note(
                    f"{operation.label} does not show that it creates anything, so its items are only read."
                )
                return
            resource, creations = replace(resource, mints_ids=True), [response, second]
        else:
            scene.tag = tag
        for creation in creations:
            self._stage.left[operation] += creation.status != 201  # the stage has counted the others
            if self._stage.adopt(resource, creation, scene):
                self._catalogue.resources[resource.item] = resource

    def _reads_back(
        self, resource: Resource, locator: Locator, created: Response, scene: Scene, tag: str
    ) -> bool:
        """A field that only looks like the id would lead later writes to someone else's object."""
        reader = self._by_shape.get(("GET", resource.item))
        identifier = read_id(locator, created, tag)
        if reader is None or identifier is None:
            return identifier is not None and locator != "tag"
        values = {
            name: identifier if item == resource.item else Own(item) for name, item in reader.items.items()
        }
        response = self._stage.play(blank(reader).put(("path",), values), scene)
        if locator == "tag":
            return response.succeeded and tag in response.text
        if response.succeeded:
            return tag in response.text or tag not in created.text
        return response.status != 404


def obstacle_to(operation: Operation, response: Response) -> str | None:
    """A page may have a place to sign in beside what it shows."""
    if response.status == 403:
        return "answered 403"
    return None if operation.is_page and response.succeeded else response.obstacle


def _merit(baseline: Baseline) -> tuple[bool, bool, bool]:
    return baseline.healthy and baseline.accepted, baseline.accepted, baseline.healthy
