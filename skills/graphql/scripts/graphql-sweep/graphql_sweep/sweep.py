"""One sweep: learn ids and kinds of object, then let the probes and the logic checks share the time."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from graphql import GraphQLSchema
from logic.inquiry import Inquiry, Session, leftovers
from logic.session import Inconclusive
from toolkit import caution, output
from toolkit.client import Client

from graphql_sweep.documents import Root, select
from graphql_sweep.entities import NEEDS_FUNCTIONAL, Entities, Known
from graphql_sweep.oracles import errors_of
from graphql_sweep.probing import Prober, Subject


class Sweep:
    def __init__(self, tool: str, client: Client, schema: GraphQLSchema, path: str) -> None:
        self._tool, self._client = tool, client
        self._roots = [
            Root(verb, name, field, path)
            for verb, holder in (("query", schema.query_type), ("mutation", schema.mutation_type))
            for name, field in (holder.fields.items() if holder else ())
        ]
        holders = {"query": schema.query_type, "mutation": schema.mutation_type}
        self._units = {
            root.label: output.Unit(
                "operations",
                f"{holders[root.verb]}.{root.name}",
                "POST",
                client.settings.origin + path,
                root.name,
            )
            for root in self._roots
        }
        output.units(self._units.values())
        self._session = Session({}, client, Counter())
        self._prober = Prober(schema, self._session)
        self._prober.unfinished = dict.fromkeys(root.label for root in self._roots if root.verb == "query")
        self._known = Known()
        self._inquiry: Inquiry | None = None
        if schema.subscription_type:
            self._prober.gaps.append(("Subscriptions", "the sweep sends only queries and mutations"))
        output.write_notes(tool, {f"Fields at {path}": sorted(root.label for root in self._roots)})

    @property
    def clean_up_time(self) -> float:
        return (self._inquiry.clean_up_time if self._inquiry else 0) + 0.3

    def run(self) -> None:
        roots = [root for root in self._roots if root.verb == "mutation" or self._is_harmless(root)]
        queries = [root for root in roots if root.verb == "query"]
        queries.sort(key=lambda root: any(is_id and each.required for each, is_id in root.leaves()))
        give_up_at = self._client.remaining * 0.7
        subjects = [self._first_look(root, self._client.remaining > give_up_at) for root in queries]
        entities = Entities(roots, self._known, self._client.settings.scope, self._session)
        entities.learn()
        model = entities.model
        self._explain(model.gaps)
        deletions = {entity.delete.label for entity in model.entities.values() if entity.delete}
        for label, (root, endpoint, selection, makes) in entities.used.items():
            if label not in deletions:
                modest = any(entity.borrows for entity in model.entities.values())
                subjects.append(Subject(root, endpoint.call.body["variables"], selection, makes, modest))
        self._inquiry = Inquiry(
            self._tool, self._client, model, self._session.left, self._prober.checks(subjects)
        )
        self._session.kinds = {name: entity.kind for name, entity in model.entities.items()}
        self._inquiry.run()

    def clean_up(self, client: Client) -> None:
        self._session.try_again(client)
        if self._inquiry:
            self._inquiry.clean_up(client)

    def conclude(self, unfinished: str) -> None:
        """`unfinished` is why the rest was not reached."""
        sessions = [self._session, *(self._inquiry.sessions if self._inquiry else ())]
        output.not_tested(leftovers(self._tool, sessions, self._session.left))
        left = list(self._prober.unfinished)
        output.not_tested(
            [*self._prober.gaps, *((f"{label}, wholly or in part", unfinished) for label in left)]
        )
        gaps = [*((label, unfinished) for label in left), *self._prober.gaps]
        self._explain([(label.removesuffix(", in part"), why) for label, why in gaps])
        if asked := len(self._prober.answered):
            output.looked_at(
                errors=f"graphql-sweep read the errors of {asked} of the root fields for crashes."
            )
        if self._inquiry:
            self._inquiry.conclude(unfinished)

    def _explain(self, gaps: list[tuple[str, str]]) -> None:
        """Give the host the reason for each field that was not answered."""
        left_alone = (caution.WHY, NEEDS_FUNCTIONAL)
        output.units(
            replace(self._units[label], why=why, state="out_of_scope" if why in left_alone else None)
            for label, why in gaps
            if label in self._units and label not in self._prober.answered
        )

    def _is_harmless(self, root: Root) -> bool:
        if drastic := caution.acts(f"/{root.name}", method="QUERY"):
            self._prober.gaps.append((root.label, caution.WHY))
            del self._prober.unfinished[root.label]
        return not drastic

    def _first_look(self, root: Root, has_time: bool) -> Subject:
        """Collect ids, and settle on a depth that the server's limits allow."""
        variables = root.variables(lambda slot: self._known.first(root, slot))
        for depth in (2, 1, 0) if has_time else ():
            with suppress(Inconclusive):
                answer = self._session.send(root.call(variables, select(root.result, depth)))
                self._known.note(answer)
                if all(error.get("path") for error in errors_of(answer)):
                    return Subject(root, variables, select(root.result, depth))
        return Subject(root, variables, select(root.result, 0))
