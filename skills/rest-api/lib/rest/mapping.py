"""Decides what there is to test: a given spec, a discovered one, or what links show."""

from dataclasses import dataclass, field, replace

from toolkit import caution, output
from toolkit.client import Client
from toolkit.errors import OutOfTime, TargetError
from toolkit.exchange import Ending
from toolkit.obstacles import is_incidental
from toolkit.output import Unit
from toolkit.settings import Settings, is_under

from rest.crawl import Crawl
from rest.discovery import choose_prefix, find_spec, likely_prefixes, load_spec
from rest.documents import SIZE_LIMIT, Documents
from rest.openapi import MAX_OPERATIONS, read_operations
from rest.operations import Operation


class NothingFound(TargetError):
    """The target answers, but has no spec and no links."""


@dataclass
class ApiMap:
    operations: list[Operation]
    answering: str  # a path to ask when the target seems to be gone
    gaps: list[tuple[str, str]] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)
    has_spec: bool = True
    served_spec: str | None = None  # its URL, if it came from a server
    left_alone: list[Unit] = field(default_factory=list)  # known, and none of the operations to test

    def declare(self, settings: Settings) -> None:
        known = [unit_of(each, settings) for each in self.operations if not each.is_page]
        output.units([*known, *self.left_alone])


def unit_of(operation: Operation, settings: Settings) -> Unit:
    path = operation.prefix + operation.path
    incidental = is_incidental(path) or settings.is_login(path)
    return Unit(
        "operations", operation.label, operation.method, settings.origin + path, incidental=incidental
    )


def map_spec(client: Client, spec: str) -> ApiMap:
    """Asks the target for nothing but the spec, if that is a URL."""
    documents = load_spec(client, spec)
    operations = read_operations(documents)
    return _from_spec(
        client.settings, documents, operations, likely_prefixes(client, documents, operations)[0]
    )


def map_api(client: Client, spec: str | None) -> ApiMap:
    settings = client.settings
    is_local = spec is not None and not spec.startswith(("http://", "https://"))
    documents = load_spec(client, spec) if spec and is_local else None
    start = settings.local(settings.target.geturl()) or "/"
    front_page = client.get(start, SIZE_LIMIT)
    if front_page.ending is Ending.UNREACHABLE:
        raise TargetError(
            f"Cannot reach {settings.origin} ({front_page.detail}); start it, or correct the URL."
        )
    documents = documents or (load_spec(client, spec) if spec else find_spec(client, front_page))
    if documents is None:
        return _from_links(client, start)

    operations = read_operations(documents)
    prefix = choose_prefix(client, likely_prefixes(client, documents, operations), operations)
    output.note(f"The spec {spec or documents.root} has {len(operations)} operations, under {prefix or '/'}.")
    api = _from_spec(settings, documents, operations, prefix)
    if not front_page.status:
        reads = (prefix + o.path for o in api.operations if o.method == "GET" and not (o.items or o.writes))
        api.answering = next(reads, start)
    return api


def _from_spec(settings: Settings, documents: Documents, operations: list[Operation], prefix: str) -> ApiMap:
    for operation in operations:
        operation.prefix = prefix
    # A target with nothing under it, such as the spec's own URL, stands for the whole API.
    inside = [o for o in operations if is_under(prefix + o.path, settings.base_path)] or operations
    api = ApiMap(inside, settings.local(settings.target.geturl()) or "/", flaws=list(documents.flaws))
    api.served_spec = documents.root if documents.root.startswith("http") else None
    kept, why = set(inside), "it is outside the target's path"
    outside = [o for o in operations if o not in kept]
    api.gaps += [(o.label, why) for o in outside]
    api.left_alone = [replace(unit_of(o, settings), state="out_of_scope", why=why) for o in outside]
    if len(operations) >= MAX_OPERATIONS:
        api.gaps.append(("The rest of the spec", f"only its first {len(operations)} operations are read"))
    return api


def _from_links(client: Client, start: str) -> ApiMap:
    crawl = Crawl(client)
    api = ApiMap(crawl.operations(start), start, has_spec=False)
    if not api.operations and not crawl.complete:
        raise OutOfTime
    if not api.operations:
        raise NothingFound(
            f"Found no spec and no links at {client.settings.origin}{start}; name a spec with --spec."
        )
    output.note(f"Found no spec; links lead to {len(api.operations)} operations.")
    api.gaps.append(("Writes, and whatever no link leads to", "no spec was found; name one with --spec"))
    for kind, in_data in crawl.left_alone.items():
        api.gaps.append((name := f"GET {kind}", caution.WHY))
        # web-crawl declares the links of pages.
        if in_data and all(operation.label != name for operation in api.operations):
            url = client.settings.origin + kind
            api.left_alone.append(Unit("operations", name, "GET", url, state="out_of_scope", why=caution.WHY))
    if not crawl.complete:
        api.gaps.append(("Further links", "there are more than the crawl follows"))
    return api
