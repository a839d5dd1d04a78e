"""The command: map, sweep, clean up, and account for what was left out."""

from rest.mapping import ApiMap, map_api, map_spec
from toolkit import output
from toolkit.command import Job
from toolkit.errors import TargetError, Unfit

from api_sweep.sweep import Sweep


def fits(job: Job) -> None:
    """Nearly any URL does: with no spec, the sweep follows links."""
    if job.client().settings.is_graphql:
        raise Unfit("The target is a GraphQL endpoint.")


def map_only(job: Job) -> None:
    """For a pilot that does its own testing, so that its report can say how far it got."""
    if job.spec and not job.spec_is_graphql:
        client = job.client()
        map_spec(client, job.spec).declare(client.settings)


def run(job: Job) -> None:
    client = job.client()
    sweep: Sweep | None = None

    def work() -> None:
        nonlocal sweep
        api = map_api(client, job.finished.earlier.get("spec") or (None if job.spec_is_graphql else job.spec))
        job.finished.add("spec", api.served_spec)
        api.declare(client.settings)
        _write_notes(api)
        sweep = Sweep(client, api, job.finished)
        sweep.run()

    try:
        job.work(work, client, reserve=lambda: sweep.stage.clean_up_time if sweep else 0)
    finally:
        if sweep:
            sweep.stop()
            job.clean_up(sweep.stage.clear_all)
            job.left_behind(sweep.stage.leftovers("the sweep"))
            sweep.conclude()
    if sweep is None:
        output.not_tested([("The API", job.throttle.account or f"{job.why_unfinished} before it was mapped")])
    elif job.interrupted:
        output.not_tested([("The rest of the API sweep", job.why_unfinished)])
    elif why := sweep.why_nothing_was_tested():
        raise TargetError(why)


def _write_notes(api: ApiMap) -> None:
    methods: dict[str, list[str]] = {}
    for operation in api.operations:
        methods.setdefault(operation.prefix + operation.path, []).append(operation.method)
    paths = [f"{path}: {', '.join(names)}" for path, names in sorted(methods.items())]
    output.write_notes("api-sweep", {"Operations, from the spec" if api.has_spec else "Linked paths": paths})
