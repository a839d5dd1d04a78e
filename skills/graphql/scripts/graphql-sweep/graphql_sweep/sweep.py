"""One sweep: learn ids and kinds of object, then let the probes and the logic checks share the time."""

from contextlib import suppress
from dataclasses import replace

from graphql import GraphQLSchema
from logic.inquiry import Inquiry
from toolkit import caution, output
from toolkit.proof import Inconclusive

from graphql_sweep.documents import Root, select
from graphql_sweep.entities import Entities, Known
from graphql_sweep.oracles import errors_of
from graphql_sweep.probing import Prober, Subject


def sweep(inquiry: Inquiry, schema: GraphQLSchema, path: str, planned: list[Root]) -> None:
    """`planned` takes the fields that are to be probed, as soon as they are known."""
    client, prober, known, roots = inquiry.client, Prober(schema, inquiry), Known(), []
    for verb, holder in (("query", schema.query_type), ("mutation", schema.mutation_type)):
        for name, field in holder.fields.items() if holder else ():
            unit = output.Unit("operations", f"{holder}.{name}", "POST", client.settings.origin + path, name)
            roots.append(Root(verb, name, field, path, unit))
    output.units(root.unit for root in roots)
    output.write_notes(output.tool, {f"Fields at {path}": sorted(root.label for root in roots)})
    if schema.subscription_type:
        inquiry.gap("Subscriptions", "the sweep sends only queries and mutations")
    for root in roots:
        if root.verb == "mutation" and "functional" not in client.settings.scope.allowed:
            prober.leave(root, "the scope does not allow `functional`", out_of_scope=True)
        elif root.verb == "query" and caution.acts(f"/{root.name}", method="QUERY"):
            prober.leave(root, caution.WHY, out_of_scope=True)
        else:
            planned.append(root)
    queries = sorted((r for r in planned if r.verb == "query"), key=lambda r: any(i for _, i in r.needs))
    give_up_at = client.remaining * 0.7
    subjects = [_first_look(inquiry, known, root, client.remaining > give_up_at) for root in queries]
    entities = Entities(planned, known, inquiry)
    entities.learn()
    deletions = {entity.delete.label for entity in entities.model.entities.values() if entity.delete}
    for root in [root for root in planned if root.verb == "mutation" and root.label not in entities.used]:
        planned.remove(root)
        if root.label not in deletions:
            prober.leave(root, "it creates no object, or it names one that the sweep could not create")
    modest = any(entity.borrows for entity in entities.model.entities.values())
    subjects += [replace(subject, modest=modest) for subject in entities.used.values()]
    inquiry.run(entities.model, prober.turns(subjects))


def _first_look(inquiry: Inquiry, known: Known, root: Root, has_time: bool) -> Subject:
    """Collect ids, and settle on a depth that the server's limits allow."""
    variables = root.variables(lambda slot: known.first(root, slot))
    for depth in (2, 1, 0) if has_time else ():
        with inquiry.session() as session, suppress(Inconclusive):
            known.note(answer := session.send(root.call(variables, select(root.result, depth))))
            if all(error.get("path") for error in errors_of(answer)):
                return Subject(root, variables, select(root.result, depth))
    return Subject(root, variables, select(root.result, 0))
