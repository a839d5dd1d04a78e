"""The command: map, sweep, clean up, and account for what was left out."""

from rest.mapping import ApiMap, map_api, map_spec
from toolkit import output, recorded
from toolkit.command import Job
from toolkit.errors import TargetError, Unfit

from api_sweep.sweep import Sweep


def fits(job: Job) -> None:
    """Nearly any URL does: with no spec, the sweep follows links."""
    if job.client().settings.is_graphql:
        raise Unfit("The target is a GraphQL endpoint.")


def map_only(job: Job) -> None:
    """For a pilot that does its own testing, so that its report can say how far it got."""
    if job.rest_specs:
        client = job.client()
        api = map_spec(client, *job.rest_specs)
        api.declare(client.settings)
        output.not_tested(api.gaps)


def run(job: Job) -> None:
    client = job.client()
    sweep: Sweep | None = None

    def work() -> None:
        nonlocal sweep
        found = job.finished.earlier.get("spec")
        api = map_api(client, *(job.rest_specs or ([found] if found else [])))
        job.finished.add("spec", api.served_spec)
        if api.has_spec and not job.rest_specs:
            output.progress({"found_spec": True})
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
        if not recorded.is_further_turn():
            raise TargetError(why)
        output.not_tested([(f"The recorded requests to {client.settings.origin}", why)])


def _write_notes(api: ApiMap) -> None:
    methods: dict[str, list[str]] = {}
    for operation in api.operations:
        methods.setdefault(operation.prefix + operation.path, []).append(operation.method)
    paths = [f"{path}: {', '.join(names)}" for path, names in sorted(methods.items())]
    output.write_notes(output.tool, {"Operations, from the spec" if api.has_spec else "Linked paths": paths})
