"""The command: map, survey, check, clean up, and account for what was left out."""

import math
from collections.abc import Iterator

from logic.inquiry import Inquiry, leftovers
from logic.model import Model
from rest.discovery import find_spec
from rest.documents import SIZE_LIMIT
from rest.mapping import NothingFound, map_api
from toolkit import output
from toolkit.command import Job
from toolkit.errors import Unfit
from toolkit.exchange import is_json

from api_logic.reading import Reader

NAME = "api-logic"


def fits(job: Job) -> None:
    client = job.client()
    if client.settings.is_graphql:
        raise Unfit("The target is a GraphQL endpoint.")
    client.deadline = math.inf  # the search would give up early; the job's own clock ends it
    if job.spec is None or job.spec_is_graphql:
        front_page = client.get(client.settings.local(job.target) or "/", SIZE_LIMIT)
        if (front_page.succeeded and is_json(front_page.media_type)) or find_spec(client, front_page):
            return
        if front_page.status >= 400 and front_page.obstacle:
            raise Unfit(f"The target shows no spec: {client.settings.why_turned_away(front_page.obstacle)}.")
        raise Unfit("The target has no OpenAPI spec and does not answer with JSON; name a spec with --spec.")


def run(job: Job) -> None:
    client = job.client()
    reader: Reader | None = None
    inquiry: Inquiry | None = None

    def work() -> None:
        nonlocal reader, inquiry
        api = map_api(client, None if job.spec_is_graphql else job.spec)
        api.declare(client.settings)
        reader = Reader(client, api.operations)
        model = reader.model()
        output.write_notes(NAME, {"Objects that it can make": list(describe(model))})
        inquiry = Inquiry(NAME, client, model)
        inquiry.run()

    def reserve() -> float:
        return inquiry.clean_up_time if inquiry else reader.stage.clean_up_time if reader else 0

    why = None
    try:
        job.work(work, client, reserve)
    except NothingFound as error:
        why = str(error)
    finally:
        if reader:
            job.clean_up(reader.stage.clear_all)
        if inquiry:
            job.clean_up(inquiry.clean_up)
            output.not_tested(leftovers(NAME, inquiry.sessions.copy(), inquiry.left))
        if reader:
            output.not_tested(reader.stage.leftovers(f"the survey for {NAME}"))
        if inquiry:
            inquiry.conclude(job.why_unfinished)
        else:
            output.not_tested(
                [("The API's logic", why or f"{job.why_unfinished} before the API was surveyed")]
            )


def describe(model: Model) -> Iterator[str]:
    for name, entity in sorted(model.entities.items()):
        endpoints = [entity.create, entity.read, *entity.updates, *entity.actions, entity.delete]
        yield f"{name}: {', '.join(each.label for each in endpoints if each)}"
