"""The command: map the API, survey as much of it as the time allows, and check that."""

import math

from logic.inquiry import Inquiry
from rest.discovery import find_spec
from rest.documents import SIZE_LIMIT
from rest.mapping import NothingFound, map_api
from rest.operations import Operation
from toolkit import output
from toolkit.command import Job
from toolkit.errors import Unfit
from toolkit.exchange import is_json

from api_logic.reading import Reader


def fits(job: Job) -> None:
    client = job.client()
    if client.settings.is_graphql:
        raise Unfit("The target is a GraphQL endpoint.")
    client.deadline = math.inf  # the search would give up early; the job's own clock ends it
    if not job.rest_specs:
        front_page = client.get(client.settings.local(job.target) or "/", SIZE_LIMIT)
        if (front_page.succeeded and is_json(front_page.media_type)) or find_spec(client, front_page):
            return
        if front_page.status >= 400 and front_page.obstacle:
            raise Unfit(f"The target shows no spec: {client.settings.why_turned_away(front_page.obstacle)}.")
        raise Unfit("The target has no OpenAPI spec and does not answer with JSON; name a spec with --spec.")


def run(job: Job) -> None:
    inquiry, reader = Inquiry(job), None
    client, unsurveyed = inquiry.client, ["The API's logic"]

    def work() -> None:
        nonlocal reader
        api = map_api(client, *job.rest_specs)
        api.declare(client.settings)
        waiting = [each for each in api.operations if f"checked {each.label}" not in job.finished]
        taken, beyond = _first_families(waiting, client.remaining * min(job.scope.max_rps, 100) * 0.15)
        reader = Reader(client, taken)
        model = reader.model(inquiry.gap)
        unsurveyed[:] = [each.label for each in beyond]
        output.write_notes(
            output.tool, {"Objects that it can make": sorted(map(str, model.entities.values()))}
        )
        inquiry.run(model)
        for each in taken:
            job.finished.add(f"checked {each.label}")
        job.cut_short |= bool(beyond)

    why = None
    try:
        inquiry.conduct(work, lambda: reader.stage.clean_up_time if reader else 0)
    except NothingFound as error:
        why = str(error)
    finally:
        if reader:
            job.clean_up(reader.stage.clear_all)
            for gap in reader.stage.leftovers(f"the survey for {output.tool}"):
                job.finished.add(f"gap {gap}", gap)
                output.not_tested([gap])
        output.not_tested(
            (what, why or f"{job.why_unfinished} before it was surveyed") for what in unsurveyed
        )


def _first_families(operations: list[Operation], most: float) -> tuple[list[Operation], list[Operation]]:
    """As many operations as the time can survey, keeping together those on one collection; and the rest."""
    families: dict[str, list[Operation]] = {}
    for operation in operations:
        families.setdefault(operation.shape.partition("/{}")[0], []).append(operation)
    taken: list[Operation] = []
    beyond: list[Operation] = []
    for family in sorted(families.values(), key=lambda family: not any(o.writes and o.items for o in family)):
        (taken if len(taken) < most else beyond).extend(family)
    return taken, beyond
