"""The command."""

from dataclasses import replace

from logic.inquiry import Inquiry
from toolkit import output
from toolkit.command import Job
from toolkit.errors import TargetError, TurnedAway, Unfit
from toolkit.exchange import Ending

from graphql_sweep.endpoint import locate


def fits(job: Job) -> None:
    locate(job.client())


def run(job: Job) -> None:
    # The parser takes a good part of the time that `--fits` has.
    from graphql_sweep.documents import Root
    from graphql_sweep.schema import introspect, load
    from graphql_sweep.sweep import sweep

    inquiry, why = Inquiry(job), None
    client, planned = inquiry.client, list[Root]()

    def work() -> None:
        given = load(client, job.graphql_spec) if job.graphql_spec else None
        if (front_page := client.get("/")).ending is Ending.UNREACHABLE:
            raise TargetError(f"Cannot reach {client.settings.origin} ({front_page.detail}); start it.")
        path = locate(client)
        sweep(inquiry, given or introspect(client, path), path, planned)

    try:
        inquiry.conduct(work)
    except (Unfit, TurnedAway) as error:
        why = str(error)
    finally:
        if why or (job.cut_short and not planned):
            output.not_tested([("The GraphQL API", why or f"{job.why_unfinished} before it was mapped")])
        left = [root for root in planned if f"probed {root.label}" not in job.finished]
        output.not_tested((f"{root.label}, wholly or in part", job.why_unfinished) for root in left)
        unasked = [root for root in left if f"answered {root.label}" not in job.finished]
        output.units(replace(root.unit, why=job.why_unfinished) for root in unasked)
