"""Decides what there is to test: the given specs, a discovered one, or what links show."""

from dataclasses import dataclass, field, replace
from urllib.parse import quote

from toolkit import caution, output, recorded
from toolkit.client import Client
from toolkit.errors import OutOfTime, TargetError
from toolkit.exchange import Ending
from toolkit.obstacles import is_incidental
from toolkit.output import Unit
from toolkit.settings import URL_SAFE, Settings, is_under

from rest.crawl import Crawl
from rest.discovery import choose_prefix, find_spec, likely_prefixes, load_spec
from rest.documents import SIZE_LIMIT, Documents
from rest.merging import merged
from rest.openapi import MAX_OPERATIONS, declared_prefixes, read_operations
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


def map_spec(client: Client, *specs: str) -> ApiMap:
    """Asks the target for nothing but the specs that are URLs."""
    return _from_specs(client, [load_spec(client, each) for each in specs], asks=False)


def map_api(client: Client, *specs: str) -> ApiMap:
    settings = client.settings
    # A mistake in a file is told even while the target is down.
    local = {each: load_spec(client, each) for each in specs if not each.startswith(("http://", "https://"))}
    start, is_answered = settings.local(settings.target.geturl()) or "/", False
    if recorded.is_further_turn():
        api = _from_specs(client, list(local.values()), asks=False)
    else:
        front_page = client.get(start, SIZE_LIMIT)
        if front_page.ending is Ending.UNREACHABLE:
            raise TargetError(
                f"Cannot reach {settings.origin} ({front_page.detail}); start it, or correct the URL."
            )
        loaded = [local.get(each) or load_spec(client, each) for each in specs]
        if not specs:
            if (found := find_spec(client, front_page)) is None:
                return _from_links(client, start)
            loaded = [found]
        api, is_answered = _from_specs(client, loaded, asks=True), bool(front_page.status)
    if not is_answered:
        reads = (o.prefix + o.path for o in api.operations if o.method == "GET" and not (o.items or o.writes))
        api.answering = next(reads, start)
    return api


def _read(client: Client, documents: Documents, asks: bool) -> list[Operation]:
    """With `asks`, the target is asked where their paths start."""
    operations = read_operations(documents)
    options = likely_prefixes(client, documents, operations)
    prefix = choose_prefix(client, options, operations) if asks else options[0]
    if recorded.is_further_turn():
        [prefix] = declared_prefixes(documents.content) or [""]
    if asks:
        name = documents.root.removeprefix("file://")
        output.note(f"The spec {name} has {len(operations)} operations, under {prefix or '/'}.")
    # Whatever stands before the spec's own server stands before an operation's too.
    mount = prefix.removesuffix(next(iter(declared_prefixes(documents.content)), ""))
    for each in operations:
        each.prefix = prefix if each.server is None else mount + quote(each.server, safe=URL_SAFE)
    if len(operations) >= MAX_OPERATIONS:
        documents.gaps["The rest of the spec"] = f"only its first {len(operations)} operations are read"
    return operations


def _from_specs(client: Client, specs: list[Documents], asks: bool) -> ApiMap:
    settings = client.settings
    operations = [operation for each in specs for operation in _read(client, each, asks)]
    if len(specs) > 1:
        operations = merged(operations)
        _tell_apart(operations)
    # A target with nothing under it, such as the spec's own URL, stands for the whole API.
    base = "" if recorded.is_further_turn() else settings.base_path
    inside = [o for o in operations if is_under(o.prefix + o.path, base)] or operations
    api = ApiMap(inside, settings.local(settings.target.geturl()) or "/")
    api.flaws = [flaw for each in specs for flaw in each.flaws]
    api.served_spec = specs[0].root if specs[0].root.startswith("http") else None
    kept, why = set(inside), "it is outside the target's path"
    outside = [o for o in operations if o not in kept]
    api.gaps = [*((o.label, why) for o in outside), *(gap for each in specs for gap in each.gaps.items())]
    api.left_alone = [replace(unit_of(o, settings), state="out_of_scope", why=why) for o in outside]
    return api


def _tell_apart(operations: list[Operation]) -> None:
    """`/users` under /v1 and under /v2 need two names, and their objects must not be mixed up."""
    prefixes: dict[str, set[str]] = {}
    for each in operations:
        prefixes.setdefault(each.shape.partition("/{}")[0], set()).add(each.prefix)
    if any(len(each) > 1 for each in prefixes.values()):
        for each in operations:
            each.path, each.prefix = each.prefix + each.path, ""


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
