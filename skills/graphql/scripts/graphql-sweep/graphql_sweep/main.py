"""The command."""

from toolkit import output
from toolkit.command import Job
from toolkit.errors import TargetError, TurnedAway, Unfit
from toolkit.exchange import Ending

from graphql_sweep.endpoint import locate

NAME = "graphql-sweep"


def fits(job: Job) -> None:
    locate(job.client())


def run(job: Job) -> None:
    # The parser takes a good part of the time that `--fits` has.
    from graphql_sweep.schema import NoSchema, introspect, load
    from graphql_sweep.sweep import Sweep

    client = job.client()
    sweep: Sweep | None = None

    def work() -> None:
        nonlocal sweep
        given = load(client, job.spec) if job.spec and job.spec_is_graphql else None
        if (front_page := client.get("/")).ending is Ending.UNREACHABLE:
            raise TargetError(f"Cannot reach {client.settings.origin} ({front_page.detail}); start it.")
        path = locate(client)
        sweep = Sweep(NAME, client, given or introspect(client, path), path)
        sweep.run()

    why = None
    try:
        job.work(work, client, lambda: sweep.clean_up_time if sweep else 0)
    except (NoSchema, Unfit, TurnedAway) as error:
        why = str(error)
    finally:
        if sweep:
            job.clean_up(sweep.clean_up)
            sweep.conclude(job.why_unfinished)
        else:
            output.not_tested(
                [("The GraphQL API", why or f"{job.why_unfinished} before its schema was read")]
            )
