"""Describes a GraphQL API as api-logic's model, by the conventions of names: `createBook`, `book(id)`.

A mutation is used only if it creates an object, or names nothing but objects that the tool created.
"""

from contextlib import suppress
from typing import Any

from graphql import GraphQLNamedType, GraphQLObjectType, get_named_type, is_leaf_type
from logic.inquiry import Inquiry, Session
from logic.model import Collection, Entity, Model
from logic.session import Slot, at, objects
from rest.operations import words
from toolkit.exchange import Response
from toolkit.proof import Inconclusive

from graphql_sweep.documents import Root, Selection, fields_of, is_list, select
from graphql_sweep.oracles import errors_of
from graphql_sweep.probing import Subject

_CREATING = {"create", "add", "new", "place", "register", "insert", "post", "submit", "write"}
_UPDATING = {"update", "patch", "edit", "rename", "set", "change"}
_DELETING = {"delete", "remove", "destroy"}
_WHOLESALE = {"all", "bulk", "batch", "many", "to", "from", "upsert", "or"}


class Known:
    """The ids that answers have shown, by type."""

    def __init__(self) -> None:
        self.ids: dict[str, dict[Any, None]] = {}

    def note(self, answer: Response) -> None:
        for _, each in objects(answer.json):
            if isinstance(each.get("__typename"), str) and type(each.get("id")) in (str, int):
                seen = self.ids.setdefault(each["__typename"], {})
                seen |= {each["id"]: None} if len(seen) < 2000 else {}

    def first(self, root: Root, slot: Slot) -> Any:
        name = referent(slot, list(self.ids)) or root.result.name
        return next(iter(self.ids.get(name, ())), None)


def stem(name: str) -> list[str]:
    return [word for word in words(name) if word not in ("type", "node", "object", "model")]


def referent(slot: Slot, types: list[str]) -> str | None:
    """The type that an argument such as `authorId` names."""
    said = words(next(key for key in reversed(slot) if isinstance(key, str)))[:-1]
    return next((name for name in types if said and stem(name) == said), None)


class Entities:
    def __init__(self, roots: list[Root], known: Known, inquiry: Inquiry) -> None:
        self.model = Model()
        self.used: dict[str, Subject] = {}  # the mutations that may be probed
        self._queries = [root for root in roots if root.verb == "query"]
        self._mutations = [root for root in roots if root.verb == "mutation"]
        self._known, self._inquiry = known, inquiry

    def learn(self) -> None:
        creators = [(root, made) for root in self._mutations if (made := _creates(root))]
        creators.sort(key=lambda pair: sum(is_id for _, is_id in pair[0].needs))
        for root, (named, place) in creators:
            if named.name not in self.model.entities:
                with self._inquiry.session() as session, suppress(Inconclusive):
                    self._learn_entity(session, root, named, place)
        for root in self._queries:
            self._add_collection(root)

    def _learn_entity(self, session: Session, root: Root, named: GraphQLNamedType, place: Slot) -> None:
        name = named.name
        borrowed: list[Any] = []

        def refer(slot: Slot) -> Any:
            if own := referent(slot, list(self.model.entities)):
                return "{{" + own + "}}"
            borrowed.append(slot)
            return self._known.first(root, slot) if referent(slot, list(self._known.ids)) else None

        if any(is_id and each.words == ["id"] for each, is_id in root.needs):
            return  # an id of our choosing might overwrite something
        selection = _outcome(root) | ({str(place[0]): _plain(named)} if place else _plain(named))
        entity = Entity(name, root.endpoint({}, {}), ("data", root.name, *place, "id"))
        used = self._attach(entity, named)
        for everything in (False, True):
            entity.create = root.endpoint(variables := root.variables(refer, everything), selection)
            session.types[name] = entity.type
            if self._makes_new_ones(session, name):
                entity.borrows = bool(borrowed)
                self.model.entities[name] = entity
                self.used |= {s.root.label: s for s in [*used, Subject(root, variables, selection, name)]}
                return
        del session.types[name]

    def _makes_new_ones(self, session: Session, name: str) -> bool:
        """Nothing is adopted, and later deleted, unless it has the tag or two creations give two ids."""
        made = {}
        for _ in range(2):
            answer = session.send(session.creation(name))
            key = at(answer.json, tuple(session.types[name].id_at))
            if not answer.succeeded or type(key) not in (str, int) or key in self._known.ids.get(name, ()):
                return False
            made[key] = answer
            if session.tag in answer.text or len(made) == 2:
                for each in made.values():
                    session.adopt(name, each)
                return True
        return False

    def _attach(self, entity: Entity, named: GraphQLNamedType) -> list[Subject]:
        """Give the entity its reader and the mutations on one of its kind."""
        mine, noun, used = "{{" + named.name + "}}", stem(named.name), []
        for root in sorted(self._queries, key=lambda root: root.result is not named):
            if _is_by_id(root) and (root.result is named or root.name == "node") and entity.read is None:
                fields = _plain(named) if root.result is named else {f"... on {named.name}": _plain(named)}
                entity.read = root.endpoint(root.variables(lambda _: mine), fields)
        lists = [r for r in self._queries if _rows(r) is named and not r.needs]
        if entity.read is None and lists:
            entity.read = lists[0].endpoint(lists[0].variables(lambda _: None), select(lists[0].result, 0))
            entity.read_from_list = True
        for root in self._mutations:
            said = words(root.name)
            ids = [each for each, is_id in root.needs if is_id]
            names_one = len(ids) == 1 and ids[0].words[:-1] in ([], noun)
            verbs = {word for word in said if word not in noun}
            if not names_one or not set(noun) <= set(said) or verbs & (_WHOLESALE | _CREATING):
                continue
            if len(verbs) > 1 and not ids[0].words[:-1] and named not in dict(_results(root)[:1]):
                continue  # `deleteBookReview(id)` is not about a book
            selection = _outcome(root) | (_plain(named) if root.result is named else {})
            endpoint = root.endpoint(variables := root.variables(lambda _: mine), selection)
            if not verbs & _DELETING:
                (entity.updates if verbs & _UPDATING else entity.actions).append(endpoint)
                used.append(Subject(root, variables, selection))
            elif len(verbs) == 1 and "destructive" in self._inquiry.job.scope.allowed:
                entity.delete = endpoint
        return used

    def _add_collection(self, root: Root) -> None:
        if (row := _rows(root)) is None:
            return
        entity = self.model.entities.get(row.name)
        own = list(self.model.entities) if entity else []

        def refer(slot: Slot) -> Any:
            return "{{" + name + "}}" if (name := referent(slot, own)) else self._known.first(root, slot)

        variables, selection = root.variables(refer), select(root.result, 0)
        with self._inquiry.session() as session, suppress(Inconclusive):
            for error in errors_of(session.send(root.call(variables, selection))):
                _drop(selection, error.get("path"))  # one broken field need not hide the list's logic
        collection = Collection(root.endpoint(variables, selection), entity.name if entity else None)
        for reader in self._queries:
            if reader.result is row and _is_by_id(reader):
                collection.item = reader.call(reader.variables(lambda _: "{{row}}"), _plain(row))
        self.model.collections.append(collection)


def _is_by_id(root: Root) -> bool:
    return [is_id for _, is_id in root.needs] == [True] and not is_list(root.field)


def _plain(named: GraphQLNamedType) -> Selection:
    return {name: child for name, child in select(named, 0).items() if not child}


def _outcome(root: Root) -> Selection:
    """The parts of a mutation's result that say whether it worked."""
    whole = select(root.result, 1)
    return {n: c for n, c in whole.items() if n in ("__typename", "ok", "success", "errors", "userErrors")}


def _results(root: Root) -> list[tuple[GraphQLNamedType, Slot]]:
    """The objects with an id that a mutation answers with, directly or in a payload."""
    if "id" in fields_of(root.result):
        return [] if is_list(root.field) else [(root.result, ())]
    inner = {name: get_named_type(f.type) for name, f in fields_of(root.result).items() if not is_list(f)}
    return [(named, (name,)) for name, named in inner.items() if "id" in fields_of(named)]


def _creates(root: Root) -> tuple[GraphQLNamedType, Slot] | None:
    said = words(root.name)
    rest = [word for word in said if word not in _CREATING]
    made = [each for each in _results(root) if rest and stem(each[0].name)[-len(rest) :] == rest]
    return made[0] if made and len(rest) < len(said) and not _WHOLESALE & set(said) else None


def _rows(root: Root) -> GraphQLNamedType | None:
    """The type of the rows, if the field is a list, a connection or a page."""
    named = root.result
    if not is_list(root.field):
        inner = [get_named_type(field.type) for field in fields_of(named).values() if is_list(field)]
        lists = [each for each in inner if not is_leaf_type(each)]
        if not lists or "id" in fields_of(named):
            return None
        named = lists[0]
        named = get_named_type(fields_of(named)["node"].type) if "node" in fields_of(named) else named
    return named if isinstance(named, GraphQLObjectType) else None


def _drop(selection: Selection, path: Any) -> None:
    names = [key for key in path[1:] if isinstance(key, str)] if isinstance(path, list) else []
    for name in names[:-1]:
        selection = selection.get(name, {})
    if names and not selection.get(names[-1]):
        selection.pop(names[-1], None)
