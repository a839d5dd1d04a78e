"""Turns what api-sweep's survey learns of a REST API into a model."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote

from logic.model import Collection, Endpoint, Entity, Input, Model
from logic.session import Call, Slot
from rest.cases import TAG, Case, Own, blank, render
from rest.openapi import FORM
from rest.operations import Operation, Schema, noun
from rest.resources import Catalogue, Resource
from rest.safety import is_pinned, why_left_out, writes_only_its_own
from rest.samples import Sampler
from rest.schemas import concrete, kind
from rest.stage import Scene, Stage, removal
from rest.survey import Survey
from toolkit.client import Client
from toolkit.exchange import Request, Response, is_json


class RoleStage(Stage):
    """Where the first credential is forbidden it tries the others, and keeps to one that is not."""

    def __init__(self, client: Client, catalogue: Catalogue) -> None:
        super().__init__(client, catalogue)
        self._users: dict[Operation, int] = {}

    def user(self, operation: Operation) -> int:
        if operation in self._users:
            return self._users[operation]
        items = [operation.shape + "/{}", *reversed(operation.items.values())]
        made = [self.catalogue.resources.get(item) for item in items]
        creators = [o for o in self._users.copy() if o.method == "POST" and o.shape + "/{}" in items]
        return self._users.get(
            next((r.create.operation for r in made if r), next(iter(creators), operation)), 0
        )

    def _request(self, case: Case, scene: Scene) -> Request:
        return replace(super()._request(case, scene), user=self.user(case.operation))

    def _send(self, case: Case, scene: Scene, timeout: float) -> Response:
        response = super()._send(case, scene, timeout)
        for user in range(len(self.client.settings.scope.credentials)):
            if response.status == 403 and user != response.request.user:
                other = self.client.send(replace(response.request, user=user), timeout)
                if other.status not in (0, 401, 403):
                    self._users[case.operation] = user
                    return other
        return response


class Reader:
    def __init__(self, client: Client, operations: list[Operation]) -> None:
        self._operations = operations
        self.stage = RoleStage(client, Catalogue(self._operations))
        self._catalogue = self.stage.catalogue
        self._survey = Survey(self.stage, self._operations)
        self._reads = {o.shape: o for o in self._operations if o.method == "GET" and not o.writes}
        self._names: dict[str, str] = {}

    def model(self, gap: Callable[[str, str], None]) -> Model:
        self._survey.read(lambda baseline: None)
        self._survey.write()
        model = Model()
        resources = [*self._catalogue.resources.values(), *self._only_listed()]
        resources = sorted((r for r in resources if _can_encode(r.create.operation)), key=lambda r: r.item)
        for resource in resources:
            name = re.sub(r"\W", "", noun(resource.item))
            taken = name in ("tag", "row", *self._names.values())
            self._names[resource.item] = f"{name}_{len(self._names) + 1}" if taken else name
        for resource in resources:
            if entity := self._entity(resource):
                model.entities[entity.name] = entity
        for operation in self._reads.values():
            self._add_read(model, operation)
        made = {entity.create.label for entity in model.entities.values()}
        for operation in self._operations:
            baseline, why = self._survey.baselines.get(operation), None
            if baseline and baseline.obstacle:
                why = self.stage.client.settings.why_turned_away(baseline.obstacle)
            creates = operation.method == "POST" and operation.shape + "/{}" in self._catalogue.variables
            if creates and operation.label not in made:
                why = self._survey.left_out.get(operation) or why
                gap(f"The logic of {operation.label}", why or "no object could be made and found again")
            elif why and operation.method == "GET":
                gap(f"The logic of {operation.label}", why)
        return model

    def _only_listed(self) -> Iterator[Resource]:
        """Objects with no address of their own are read from their list."""
        for operation, baseline in self._survey.baselines.items():
            item = operation.shape + "/{}"
            is_new = operation.method == "POST" and baseline.response.status == 201
            if is_new and item not in self._catalogue.variables and operation.shape in self._reads:
                yield Resource(item, baseline.case, ("id",), None)

    def _entity(self, resource: Resource) -> Entity | None:
        item, operation = resource.item, resource.create.operation
        if (create := self._endpoint(resource.create)) is None:
            return None
        if resource.locator == "tag" and operation.method == "POST":  # its name is its address
            names = [slot for slot, value in resource.create.leaves() if value == TAG]
            create = replace(create, inputs=[each for each in create.inputs if each.slot not in names])
        read, delete = self._on_own(self._reads.get(item)), self._endpoint(removal(resource))
        entity = Entity(self._names[item], create, resource.locator, read, delete)
        if read is None and entity.id_field:
            entity.read, entity.read_from_list = self._on_own(self._reads.get(item.removesuffix("/{}"))), True
        entity.borrows = any(
            self._catalogue.referent(operation, slot) and not isinstance(value, Own) and value != TAG
            for slot, value in resource.create.leaves()
        )
        for other in self._operations:
            if [*other.items.values()][-1:] != [item] or other.method not in ("GET", "POST", "PUT", "PATCH"):
                continue
            if (other.shape + "/{}" in self._names and other.writes) or not (endpoint := self._on_own(other)):
                continue
            if other.shape != item:
                (entity.actions if other.writes else entity.views).append(endpoint)
            elif other.method in ("PUT", "PATCH"):
                entity.updates.append(endpoint)
        return entity

    def _on_own(self, operation: Operation | None) -> Endpoint | None:
        """An ordinary request whose path names the tool's own objects."""
        if operation is None or why_left_out(operation, self.stage.client.settings, self._names):
            return None
        baseline = self._survey.baselines.get(operation)
        case = baseline.case if baseline else blank(operation)
        return self._endpoint(case.put(("path",), {n: Own(item) for n, item in operation.items.items()}))

    def _add_read(self, model: Model, operation: Operation) -> None:
        baseline = self._survey.baselines.get(operation)
        if (
            operation.shape.endswith("{}")
            or not baseline
            or not baseline.response.succeeded
            or baseline.obstacle
        ):
            return
        item = operation.shape + "/{}"
        entity = model.entities.get(self._names.get(item, ""))
        case = baseline.case
        if entity is None and operation.items:  # under a new object it would be empty
            case = Sampler(operation, partial(self._catalogue.id_for, operation, own=False)).case()
        endpoint = self._on_own(operation) if entity else self._endpoint(case)
        if endpoint is None or not is_json(baseline.response.media_type):
            return
        collection = Collection(endpoint, entity.name if entity else None)
        if (reader := self._reads.get(item)) and reader in self._survey.baselines:
            path = endpoint.call.path.rstrip("/") + "/{{row}}" + "/" * reader.path.endswith("/")
            collection.item = replace(endpoint.call, path=path, query={})
        model.collections.append(collection)

    def _endpoint(self, case: Case | None) -> Endpoint | None:
        if case is None or not _can_encode(case.operation) or not writes_only_its_own(case):
            return None
        if any(isinstance(value, Own) and value.item not in self._names for _, value in case.leaves()):
            return None
        operation, filled = case.operation, case.filled(self._placeholder)
        path = render(blank(operation).put(("path",), filled.parts["path"])).path
        call = Call(
            operation.method,
            re.sub(rf"{quote('{{')}(\w+){quote('}}')}", r"{{\1}}", path),
            query=filled.parts["query"],
            body=filled.parts.get("body"),
            headers={name: str(value) for name, value in filled.parts["header"].items()},
            form=operation.media_type == FORM and operation.body is not None,
            user=self.stage.user(operation),
        )
        if call.body is not None and operation.media_type not in (FORM, "application/json"):
            call = call.given({("headers", "Content-Type"): operation.media_type})
        return Endpoint(operation.label, call, list(self._inputs(operation)))

    def _placeholder(self, value: Any) -> Any:
        if isinstance(value, Own):
            return "{{" + self._names[value.item] + "}}"
        return value.replace(TAG, "{{tag}}") if isinstance(value, str) else value

    def _inputs(self, operation: Operation) -> Iterator[Input]:
        for each in operation.parameters:
            if each.location != "path" and not is_pinned(operation, (each.location, each.name)):
                slot = ("headers" if each.location == "header" else "query", each.name)
                yield Input(slot, concrete(each.schema), each.required, each.description)
        for each_input in _leaves(operation.body or {}, ("body",), required=True):
            refers = self._catalogue.referent(operation, each_input.slot) and "enum" not in each_input.schema
            if not is_pinned(operation, each_input.slot) and not refers:
                yield each_input


def _leaves(schema: Schema, slot: Slot, required: bool) -> Iterator[Input]:
    schema = concrete(schema)
    if schema.get("readOnly") or len(slot) > 4:
        return
    if kind(schema) == "object":
        for name, child in schema.get("properties", {}).items():
            is_required = name in schema.get("required", [])
            is_flat = kind(concrete(child)) not in ("object", "array")
            if is_required or is_flat or name in ("data", "attributes"):
                yield from _leaves(child, (*slot, name), is_required)
    elif kind(schema) == "array":
        if kind(concrete(schema.get("items", {}))) == "object":
            yield from _leaves(schema["items"], (*slot, 0), required)
    elif len(slot) > 1:
        yield Input(slot, schema, required)


def _can_encode(operation: Operation) -> bool:
    return operation.body is None or is_json(operation.media_type) or operation.media_type == FORM
