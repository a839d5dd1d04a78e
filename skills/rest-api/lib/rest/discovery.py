"""Finds the target's spec, and the place on the target where its paths start."""

import re
from collections import deque
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from toolkit import caution
from toolkit.client import Client
from toolkit.errors import UsageError
from toolkit.exchange import Ending, Request, Response
from toolkit.settings import URL_SAFE, is_under

from rest.documents import SIZE_LIMIT, Documents, Unreadable, parse
from rest.openapi import declared_prefixes, is_spec
from rest.operations import VARIABLE, Operation
from rest.safety import why_left_out

_USUAL_PLACES = """
    openapi.json swagger.json openapi.yaml swagger.yaml v3/api-docs v2/api-docs api-docs spec.json docs
    api/openapi.json api/swagger.json api/v1/openapi.json api/schema/ schema/ swagger/v1/swagger.json
    swagger/doc.json apispec_1.json openapi.yml openapi q/openapi api-json docs/json documentation/json
    schema/openapi.json v1/openapi.json swagger.v1.json .well-known/openapi.json __api__ api/docs swagger/
""".split()  # noqa: SIM905
_MENTION = re.compile(r"""["'<]([^"'<>\s]{0,200}(?:openapi|swagger|api-?docs|spec\b)[^"'<>\s]{0,99})""")


def load_spec(client: Client, source: str) -> Documents:
    url = source if re.match(r"https?://", source) else Path(source).resolve().as_uri()
    try:
        documents = Documents(client, url)
        if not is_spec(documents.content):
            raise Unreadable("it has no `openapi` or `swagger` version with `paths`")
    except (Unreadable, ValueError) as error:
        raise UsageError(
            f"Cannot read the spec {source}: {error}; "
            "give --spec a Swagger 2 or OpenAPI 3 file, or its URL on a target of the scope. "
            "A Postman collection or a HAR file has to be a file."
        ) from None
    return documents


def find_spec(client: Client, front_page: Response) -> Documents | None:
    settings = client.settings
    bases = dict.fromkeys([settings.base_path, ""])
    places = deque(f"{base}/{place}" for base in bases for place in _USUAL_PLACES)
    tried = {front_page.request.path}
    give_up_at = client.remaining * 0.7
    response = front_page
    while True:
        url = settings.origin + response.request.path
        if response.status == 200 and re.search(rb"openapi|swagger", response.body):
            with suppress(Unreadable):
                if response.ending is Ending.WHOLE and is_spec(content := parse(response.body)):
                    return Documents(client, url, content)
        if response.accepted:
            places.extendleft(_leads(client, response, url))
        while places and places[0] in tried:
            places.popleft()
        if not places or len(tried) > 90 or client.remaining < give_up_at:
            return None
        tried.add(places[0])
        response = client.get(places.popleft(), SIZE_LIMIT)


def _leads(client: Client, response: Response, url: str) -> list[str]:
    """Where a redirect, a Link header or a documentation page says that the spec may be."""
    text = response.headers.get("link", "") + response.text[:100_000]
    mentions = [mention for mention in _MENTION.findall(text) if re.search(r"[/.]", mention)]
    mentions += [response.headers["location"]] if "location" in response.headers else []
    paths = []
    for mention in mentions:
        with suppress(ValueError):
            paths.append(client.settings.local(urljoin(url, mention)))
    return [path for path in paths if path and not caution.STATIC.search(path.partition("?")[0])][:4]


def likely_prefixes(client: Client, documents: Documents, operations: list[Operation]) -> list[str]:
    """The target's path and the spec's may add up, overlap or replace each other. The likeliest is first."""
    given = client.settings.base_path
    declared, *others = [quote(each, safe=URL_SAFE) for each in declared_prefixes(documents.content)] or [""]
    beside = urlsplit(documents.root).path.rpartition("/")[0] if documents.root.startswith("http") else given
    options = [given if given.endswith(declared) else given + declared, given, declared, *others, beside, ""]
    if given and any(is_under(declared + operation.path, given) for operation in operations):
        options.insert(0, declared)
    return list(dict.fromkeys(options))


def choose_prefix(client: Client, options: list[str], operations: list[Operation]) -> str:
    """The one under which the target knows the operations."""
    reads = [o for o in operations if o.method == "GET" and not why_left_out(o, client.settings, set())]
    reads = [o for o in reads if o.server is None]
    paths = [
        VARIABLE.sub("1", o.path) for o in sorted(reads, key=lambda o: (len(o.items), o.path == "/"))[:3]
    ]
    if len(options) == 1:
        return options[0]
    best, best_score = options[0], 0.0
    for option in options:
        quoted = (option + quote(path, safe=URL_SAFE, errors="replace") for path in paths)
        answers = [client.send(Request("GET", path, cleared=option)) for path in quoted]
        # A front end that answers every path with its page is weaker evidence than data.
        score = sum(0.5 if "html" in a.media_type else 1 for a in answers if a.status not in (0, 404))
        if score > best_score:
            best, best_score = option, score
        if score == len(paths):
            break
    return best
