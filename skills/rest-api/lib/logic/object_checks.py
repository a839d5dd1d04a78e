"""Plans the checks of one kind of object, best first."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from rest.operations import words
from toolkit.scope import Scope

from logic.fields import allows, form_of, is_stock, odd_values, out_of_bounds, variety
from logic.listing import Listing
from logic.model import Check, Endpoint, Entity, Input, Model
from logic.oracles import access, lifecycle, races, values
from logic.session import Api, Call, Slot, objects

_UNDOING = {"cancel", "refund", "return", "release", "void"}
_ADVANCING = {"pay", "payment", "ship", "deliver", "fulfil", "fulfill", "complete", "capture", "checkout"}
_COUNTING = {"count", "total", "num", "number", "of", "n"}
_OWNERS_ONLY = re.compile(r"\b(own|only (its|the|their) (owner|author|creator))\b", re.I)


class ObjectPlan:
    def __init__(
        self, model: Model, entity: Entity, fields: list[Input], listed: tuple[str, Listing] | None
    ) -> None:
        """`listed` is the label and the layout of the list that has these objects."""
        self._model, self._entity, self._fields, self._name = model, entity, fields, entity.name
        self._list_label = listed[0] if listed else ""
        self._listing = replace(listed[1], seeds=[]) if listed else None
        self._start = {each.slot: variety(each, entity.borrows)[0] for each in fields}

    def checks(self, scope: Scope, scene: Api) -> Iterator[Check]:
        families = [self._round_trips(), self._updates(), self._deletions(scene), self._races()]
        families += [self._access(len(scope.credentials))] if "security-check" in scope.allowed else []
        for turn in zip_longest(*families):
            yield from filter(None, turn)

    def _check(
        self, at: Endpoint, signature: str, oracle: Any, cause: str, *arguments: Any, severity: str = "medium"
    ) -> Check:
        return Check(
            at.label, signature, oracle, (self._name, *arguments), [f"{self._name} {cause}"], severity
        )

    def _round_trips(self) -> Iterator[Check]:
        create, modest = self._entity.create, self._entity.borrows

        def of(each: Input) -> Iterator[Check]:
            for value, bound in out_of_bounds(each, modest):
                yield self._check(
                    create,
                    f"stores {each.name} out of its bounds",
                    values.keeps_its_bounds,
                    f"bounds of {each.name}",
                    each.slot,
                    value,
                    bound,
                )
            for cause, name, value in odd_values(each, modest):
                arguments = each.slot, value, self._start[each.slot]
                check = self._check(
                    create, f"does not keep {name} in {each.name}", values.reads_back, cause, *arguments
                )
                yield check if str(value).isascii() else replace(check, unless=[f"{self._name} script"])
            if form_of(each) == "time":
                yield self._check(
                    create, f"drops the time zone of {each.name}", values.keeps_the_instant, "zone", each.slot
                )

        for turn in zip_longest(*map(of, self._fields)):
            yield from filter(None, turn)

    def _updates(self) -> Iterator[Check]:
        entity = self._entity
        created = {each.name: each for each in entity.create.inputs if each.slot[0] == "body"}
        identity = entity.kind.id_at[-1] if isinstance(entity.kind.id_at, tuple) else None
        for update in entity.updates if entity.kind.read else []:
            whole = update.call.method == "PUT"
            inputs = {each.name: each for each in update.inputs if each.slot[0] == "body"}
            carried = {
                e.slot: created[n].slot for n, e in inputs.items() if n in created and (whole or e.required)
            }
            shared = [each for name, each in inputs.items() if name in created]
            call = replace(update.call, body=_without(update.call.body, [each.slot[1:] for each in shared]))
            # A schema that is just the creation's may list fields that no update changes.
            declared = bool(created.keys() - inputs.keys()) or any(
                e.required != created[e.name].required for e in shared
            )
            known = {each.name for each in self._fields}
            changeable = [
                each
                for name, each in inputs.items()
                if name != identity
                and len(variety(each, entity.borrows)) > 1
                and 0 not in each.slot
                and (name in known or (name not in created and form_of(each) != "enum"))
            ][:6]
            for index, each in enumerate(changeable):
                news = _new_values(each, entity.borrows)
                arguments = self._start, call, each.slot
                if index < 2:
                    yield self._check(
                        update,
                        "resets a field that was not updated",
                        values.update_leaves_the_rest,
                        "reset",
                        *arguments,
                        news[0],
                        carried,
                        whole,
                        severity="high",
                    )
                yield self._check(
                    update,
                    f"does not store a new {each.name}",
                    values.update_sticks,
                    "update",
                    *arguments,
                    news,
                    carried,
                    whole,
                    declared,
                    severity="high",
                )
            yield from self._around_an_update(update, call, changeable, carried)

    def _around_an_update(
        self, update: Endpoint, call: Call, changeable: list[Input], carried: dict[Slot, Slot]
    ) -> Iterator[Check]:
        text = next((each for each in changeable if form_of(each) == "text"), None)
        if text is None:
            return
        whole, new = call.method == "PUT", _new_values(text, False)[0]
        if self._listing and not whole:
            check = self._check(
                update,
                "shows an old value after an update",
                lifecycle.list_shows_the_update,
                "update",
                self._listing,
                call,
                text.slot,
            )
            yield replace(check, where=self._list_label, causes=[*check.causes, f"{self._list_label} rows"])
        wrongs = [{each.slot: value} for each in update.inputs for value, _ in out_of_bounds(each, True)]
        wrongs += [{each.slot: "{{tag}}"} for each in update.inputs if form_of(each) == "enum"]
        for wrong in wrongs[:2]:
            yield self._check(
                update,
                "applies a part of an update that it refuses",
                values.refusal_changes_nothing,
                "refusal",
                call,
                text.slot,
                new,
                wrong,
                carried,
                whole,
            )

    def _deletions(self, scene: Api) -> Iterator[Check]:
        delete, listing, label = self._entity.delete, self._listing, self._list_label
        if delete is None or self._entity.read is None:
            return
        gone = [f"{self._name} deleted", f"{label} deleted"]
        yield replace(
            self._check(delete, "leaves the object readable", lifecycle.deleted_is_gone, "", severity="high"),
            causes=gone,
        )
        if listing:
            yield replace(
                self._check(
                    delete, "leaves the object in its list", lifecycle.deleted_is_unlisted, "", listing
                ),
                causes=gone,
            )
            if isinstance(listing.total_at, tuple):
                check = self._check(
                    delete,
                    "leaves the object in its list's total",
                    lifecycle.deleted_is_uncounted,
                    "",
                    listing.call,
                    listing.total_at,
                )
                yield replace(check, causes=[f"{label} count"], unless=gone)
        parents = [
            self._model.entities[name].read for name in self._entity.parents if name in self._model.entities
        ]
        for counter in filter(None, [*parents, *self._model.summaries[:3]]):
            for slot, each in objects(scene.send(counter.call).json):
                for key, value in each.items() if len(slot) < 3 and 0 not in slot else ():
                    if type(value) is int and self._counts_these([*slot[-1:], key], counter):
                        check = self._check(
                            delete,
                            f"leaves the object counted in {key}",
                            lifecycle.deleted_is_uncounted,
                            key,
                            counter.call,
                            (*slot, key),
                        )
                        yield replace(check, unless=gone)

    def _counts_these(self, keys: list[str | int], counter: Endpoint) -> bool:
        subject = set(words(str(keys[-1]))) - _COUNTING or set(words(f"{counter.label} {keys[0]}"))
        stem = words(self._name)[0][:-1]
        mine = {word for word in subject if word.startswith(stem)}
        return bool(mine) and (mine == subject or not set(words(str(keys[-1]))) - _COUNTING)

    def _races(self) -> Iterator[Check]:
        entity, create = self._entity, self._entity.create
        for holder in (self._model.entities[name] for name in entity.parents if name in self._model.entities):
            for stock in [e for e in holder.create.inputs if is_stock(e) and allows(e, 1) and holder.read][
                :1
            ]:
                start, cause = (holder.name, stock.slot, self._name), [f"{self._name} race"]
                floor = stock.schema.get("minimum") == 0
                yield Check(
                    create.label,
                    f"takes more {stock.name} than there is",
                    races.stock_holds,
                    (*start, floor),
                    cause,
                    "high",
                )
                for undo in _named(entity.actions, _UNDOING):
                    yield Check(
                        undo.label,
                        f"gives {stock.name} back twice",
                        races.stock_returns_once,
                        (*start, undo.call),
                        [undo.label],
                        "high",
                    )
        for key in (each.slot for each in create.inputs if "idempotency" in each.words):
            yield self._check(
                create, "ignores its idempotency key", races.repeats_once, "key", key, False, severity="high"
            )
            yield self._check(
                create,
                "makes several objects for one idempotency key",
                races.repeats_once,
                "key",
                key,
                True,
                severity="high",
            )
        if create.call.method == "POST":
            yield self._check(
                create,
                "accepts a duplicate when requests come at once",
                races.stays_unique,
                "race",
            )
        for action in entity.actions:
            yield self._check(
                action,
                "is accepted twice when requests come at once",
                races.happens_once,
                action.label,
                action.call,
                severity="high",
            )
        for cancel in _named(entity.actions, {"cancel"}) if entity.read else []:
            for step in _named(entity.actions, _ADVANCING):
                yield self._check(
                    step,
                    "is accepted after a cancellation",
                    lifecycle.cancelled_stays_so,
                    f"after {step.label}",
                    cancel.call,
                    step.call,
                    severity="high",
                )

    def _access(self, users: int) -> Iterator[Check]:
        entity, owner = self._entity, self._entity.create.call.user
        if entity.read is None or not users:
            return
        others = [user for user in range(users) if user != owner][:1]
        reads = [entity.read, *entity.views] if entity.kind.row_key is None else []
        writes = [*entity.updates, *filter(None, [entity.delete]), *entity.actions]
        for user in (*others, None):
            who = "nobody" if user is None else "another user"
            for read in reads:
                check = self._check(
                    read,
                    f"shows a user's object to {who}",
                    access.stranger_cannot_read,
                    f"open {read.label}",
                    self._listing,
                    read.call,
                    user,
                    severity="high",
                )
                yield check
            for write in writes:
                texts = [each for each in write.inputs if form_of(each) == "text"]
                call = write.call.given({each.slot: _new_values(each, True)[0] for each in texts[-1:]})
                promised = bool(_OWNERS_ONLY.search(write.description))
                yield self._check(
                    write,
                    f"lets {who} change a user's object",
                    access.stranger_cannot_change,
                    f"open {write.label}",
                    self._listing,
                    call,
                    user,
                    promised,
                    severity="critical",
                )


def _new_values(each: Input, modest: bool) -> list[Any]:
    """What to update a field to, one after the other. The last is one that careless code takes for absent."""
    first, second, *_ = variety(each, modest)
    if form_of(each) == "boolean":
        return [not first, first]
    return (
        [second, 0]
        if form_of(each) in ("integer", "number") and each.schema.get("minimum") == 0
        else [second]
    )


def _named(actions: list[Endpoint], verbs: set[str]) -> list[Endpoint]:
    return [each for each in actions if verbs & set(words(re.split(r"[}\s]", each.label)[-1]))]


def _without(body: Any, slots: list[Slot]) -> Any:
    if not isinstance(body, dict):
        return body
    inner = {key: [slot[1:] for slot in slots if slot[0] == key] for key in body}
    return {key: _without(value, inner[key]) for key, value in body.items() if () not in inner[key]}
