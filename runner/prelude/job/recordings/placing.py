"""Decides where recorded requests are tested: on the target, on another of the scope, or not at all."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from prelude.job.recordings import bodies
from prelude.job.recordings.examples import METHODS, Example
from prelude.scope import Scope, Url, parse_url
from prelude.scope.url import is_loopback

TARGET = ""


@dataclass
class Placed:
    by_origin: dict[str, list[Example]] = field(default_factory=lambda: defaultdict(list))
    """The target's are under `TARGET`."""
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many requests, by their origin and the reason."""
    moved: str = ""
    """The origin that the target stands in for."""


def place(examples: list[Example], target: Url | None, scope: Scope, *, stands_in: bool = True) -> Placed:
    """With `stands_in`, a recording that never names the target was made on another copy of it."""
    placed = Placed()
    calls = [each for each in examples if each.kind == "call"]
    calls = calls or [each for each in examples if each.kind == "page"]
    origins = {each.origin for each in examples}
    own = {each for each in origins if not each or (target and _is_same(each, target.origin))}
    candidates = [each for each in calls if not (own and _is_address(each.origin)) and each.origin not in own]
    if candidates and stands_in:
        placed.moved = _main_origin(candidates, examples[0])
        own |= {each for each in origins if _is_same(each, placed.moved)}
    for each in calls:
        why = _why_unfit(each)
        if not why and each.origin not in own and not _is_scope_target(each, scope):
            why = "that host is not a target of the scope"
            why = (
                why
                if _is_address(each.origin)
                else "that variable has no value; add its environment with --spec"
            )
        if why:
            placed.left_out[each.origin, why] += 1
        else:
            placed.by_origin[TARGET if each.origin in own else each.origin].append(each)
    return placed


def url_of(example: Example) -> Url:
    path = (quote(each.text or "1" * bool(each.variable), errors="replace") for each in example.path)
    return parse_url("/".join([example.origin, *path]))


def _is_scope_target(example: Example, scope: Scope) -> bool:
    return _is_address(example.origin) and scope.entry_for(url_of(example)) is not None


def _is_address(origin: str) -> bool:
    return origin.startswith(("http://", "https://"))


def _why_unfit(example: Example) -> str:
    if example.method not in METHODS:
        return "no tool sends their method"
    if any(each.text in (".", "..") for each in example.path):
        return "servers read their path in different ways"
    if bodies.is_graphql(example.body) or bodies.is_graphql(dict(example.query)):
        return "they are GraphQL, which is tested from its schema"
    fields = [*dict(example.query), *(example.body if isinstance(example.body, dict) else ())]
    if "_method" in fields or any("method-override" in name.lower() for name, _ in example.headers):
        return "they override their method, so what they change cannot be told"
    return ""


def _is_same(origin: str, other: str) -> bool:
    """Whatever the scheme, which Postman lets people leave out, and by whichever name for this machine."""
    if not (_is_address(origin) and _is_address(other)):
        return origin == other
    one, two = parse_url(origin), parse_url(other)
    return one.authority == two.authority or (
        is_loopback(one.host) and is_loopback(two.host) and one.port == two.port
    )


def _main_origin(calls: list[Example], first: Example) -> str:
    """The one with the most paths. Where a page was recorded, its own site goes before its trackers."""
    paths = Counter(origin for origin, _ in dict.fromkeys((each.origin, tuple(each.path)) for each in calls))
    site = _site(first.origin) if first.kind == "page" else None
    return max(paths, key=lambda origin: (_site(origin) == site, paths[origin]))


def _site(origin: str) -> list[str]:
    return parse_url(origin).host.split(".")[-2:] if _is_address(origin) else []
