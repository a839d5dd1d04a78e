"""The verdicts: on a request, on a tunnel, and on the address that a name resolved to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from prelude.scope import graphql
from prelude.scope.addresses import is_forbidden, is_public, unwrap
from prelude.scope.model import Scope, Target
from prelude.scope.paths import Readings, read_path
from prelude.scope.pattern import Pattern
from prelude.scope.request import FUNCTIONAL, READING, Request
from prelude.scope.url import Url, as_address
from prelude.text import one_line


@dataclass(frozen=True, slots=True)
class Allowed:
    entry: Target | None
    """None where only `egress_allowlist` or a login allows the request."""
    writes: bool
    production: bool
    """It writes to production or puts load on it, so a person must approve first."""
    max_rps: int
    private_ok: bool
    exact: bool


@dataclass(frozen=True, slots=True)
class Refused:
    code: str
    reason: str
    """One printable sentence on what would allow it. It quotes the scope, so it may not be ASCII."""


_AMBIGUOUS = Refused(
    "ambiguous-path",
    "The scope has a rule on this host's paths, and servers disagree on where this path leads; send it "
    "percent-encoded once, without dot segments, control characters, or doubled, encoded or back slashes.",
)


def judge(scope: Scope, request: Request, now: datetime) -> Allowed | Refused:
    """`now` carries a time zone."""
    url = request.url
    if refused := _barred(scope, url):
        return refused
    here = _entries_at(scope, url.host, url.port)
    endpoints = [entry.graphql for _, entry in here if entry and entry.graphql and url.scheme != "tcp"]
    near_graphql = any(graphql.may_reach(endpoint, url.path) for endpoint in endpoints)
    objection = graphql.objection(request) if near_graphql else None
    path: Readings | None = None
    if url.scheme != "tcp" and any(rule.path for rule, _ in here):
        if (path := read_path(url.path)) is None:
            return _AMBIGUOUS
        here = [(rule, entry) for rule, entry in here if not rule.path or rule.path.may_hold(path)]

    # A lenient server takes `/Billing` for `/billing`. So each closer entry that the path might
    # fall under has a say, beside the first one that it does fall under.
    deciders: list[Target | None] = []
    matched: Pattern | None = None
    for rule, entry in here:
        if rule.serves(url.scheme):
            deciders.append(entry)
            if not rule.path or (path and rule.path.holds(path)):
                matched = rule
                break

    methods = request.methods()
    needs = _needs(request, methods)
    at_login = scope.signs_in_at(url)
    # A login at a GraphQL endpoint would otherwise let every mutation through.
    logs_in = at_login and not (request.websocket or objection) and methods <= READING | {"POST"}
    if matched is None:
        if logs_in:
            return Allowed(None, False, False, scope.limits.max_rps, as_address(url.host) is not None, True)
        return _out_of_scope(url.origin + ("" if path is None else one_line(url.path, 80)))
    if "CONNECT" in methods and url.scheme != "tcp":
        return Refused(
            "method", "CONNECT opens a channel that cannot be inspected; that needs a tcp:// target."
        )

    entry = deciders[-1]
    if objection:
        needs.setdefault("functional", objection)
    elif methods == {"POST"} and not request.websocket and _declare_graphql(deciders, url):
        needs = {}
    writes = bool(needs) and not logs_in
    loads = request.load_for is not None and entry is not None and not logs_in
    for decider in deciders:
        if objection and (refused := _lacking(decider, {"functional": objection}, "graphql")):
            return refused if read_path(url.path) else _AMBIGUOUS
        if writes and (refused := _lacking(decider, needs, "method")):
            return refused
        if loads and decider and (refused := _judge_load(scope, decider, request.load_for or 0, now)):
            return refused
    return Allowed(
        entry=entry,
        writes=writes,
        production=(writes or loads) and any(other and other.is_production for _, other in here),
        max_rps=scope.limits.load.max_rps if loads and scope.limits.load else scope.limits.max_rps,
        private_ok=bool(entry and entry.private) if matched.is_wildcard else as_address(url.host) is not None,
        exact=matched.is_exact or at_login,
    )


def reads_body(scope: Scope, url: Url) -> bool:
    """Whether a POST here cannot do without its body being read: at a login or a GraphQL endpoint."""
    return _declare_graphql([scope.entry_for(url)], url) or any(login.is_at(url) for login in scope.logins)


def _declare_graphql(entries: list[Target | None], url: Url) -> bool:
    return all(entry and graphql.is_endpoint(entry.graphql, url.path) for entry in entries)


def _entries_at(scope: Scope, host: str, port: int) -> list[tuple[Pattern, Target | None]]:
    """Most specific first. A wide tcp:// entry is no way around the limits of a closer entry."""
    found = [(rule, entry) for rule, entry in scope.inclusions.find(host) if port in rule.ports]
    return [(rule, entry) for rule, entry in found if rule.scheme != "tcp" or rule.host == found[0][0].host]


def _barred(scope: Scope, url: Url) -> Refused | None:
    """What no inclusion can overrule."""
    if is_forbidden(url.host):
        return _forbidden(url.host)
    for rule, text in scope.exclusions.find(url.host):
        if rule.port not in (None, url.port):
            continue
        # Any protocol can run over a raw connection, so the scheme tells only http from https.
        if url.scheme != "tcp" and rule.scheme not in (None, "tcp", url.scheme):
            continue
        if rule.is_partial and url.scheme == "tcp":
            return Refused(
                "excluded",
                f'The exclusion "{text}" cannot be enforced on a raw connection; give it a port, '
                "if it is meant for another one.",
            )
        if rule.query and not rule.query.may_hold(url.query):
            continue
        if rule.path:
            if (path := read_path(url.path)) is None:
                return _AMBIGUOUS
            if not rule.path.may_answer(path):
                continue
        return Refused(
            "excluded", f'The scope excludes "{text}"; only taking that out of "exclude" allows it.'
        )
    return None


def _needs(request: Request, methods: set[str]) -> dict[str, str]:
    """Each test type that the request calls for, and what about it does."""
    if request.url.scheme == "tcp":
        return {"destructive": "A tcp:// connection"}
    needs = {"functional": "A WebSocket"} if request.websocket else {}
    for method in sorted(methods - READING):
        needs["functional" if method in FUNCTIONAL else "destructive"] = method
    return needs


def _lacking(entry: Target | None, needs: dict[str, str], code: str) -> Refused | None:
    for test_type, cause in needs.items():
        if entry is None or test_type not in entry.allowed:
            where = f'the target "{entry.host}"' if entry else 'a target, as "egress_allowlist" only reads'
            return Refused(code, f'{one_line(cause, 100)} needs "{test_type}" in "allowed" of {where}.')
    return None


def _judge_load(scope: Scope, entry: Target, used: float, now: datetime) -> Refused | None:
    load, zone = scope.limits.load, scope.limits.timezone
    if "load" not in entry.allowed:
        return Refused("load-not-allowed", f'Load needs "load" in "allowed" of the target "{entry.host}".')
    if load is None:
        return Refused("load-not-allowed", 'Load needs a rate in the scope, at "limits.load.max_rps".')
    if not load.is_open(now.astimezone(ZoneInfo(zone))):
        return Refused(
            "load-window", f"Load may run only {one_line('; '.join(load.windows or ()))} ({zone})."
        )
    if not used < load.max_seconds:
        return Refused(
            "load-spent", f'This run has used its {load.max_duration} of load; "max_duration" sets that.'
        )
    return None


def _out_of_scope(place: str) -> Refused:
    return Refused(
        "out-of-scope", f'{place} is outside the scope; a person can add {{"host": "{place}"}} to "targets".'
    )


def _forbidden(address: str) -> Refused:
    return Refused(
        "forbidden-address",
        f"{address} is a link-local, unspecified, multicast or cloud metadata address, which no scope "
        "can allow; for a server on this machine, use localhost.",
    )


def judge_tunnel(scope: Scope, host: str, port: int) -> Literal["raw", "inspected"] | Refused:
    """How to treat a connection. It allows nothing: `judge` still decides on each use of it."""
    rules = [rule for rule, _ in _entries_at(scope, host, port)]
    if any(rule.scheme == "tcp" for rule in rules):
        return "raw"
    logins = {(place.scheme, place.host, place.port) for place in scope.sign_in_places}
    refusal = None
    for scheme in ("https", "http"):
        # An empty path is ambiguous, so only a bar on the whole origin gives another answer.
        barred = _barred(scope, Url(scheme, host, port, ""))
        if barred and barred is not _AMBIGUOUS:
            refusal = barred
        elif (scheme, host, port) in logins or any(rule.serves(scheme) for rule in rules):
            return "inspected"
    return refusal or _out_of_scope(Url("tcp", host, port).authority)


def judge_address(allowed: Allowed, address: str, was_public: bool) -> Refused | None:
    """`was_public` says whether the name resolved to a public address when the run began."""
    if unwrap(address) is None or is_forbidden(address):
        return _forbidden(one_line(address, 60))
    if is_public(address) or allowed.private_ok or (allowed.exact and not was_public):
        return None
    if allowed.exact:
        return Refused(
            "turned-private",
            f"The name was public when the run began and now leads to {address}, a private address; "
            "if that is intended, start a new run.",
        )
    return Refused(
        "private-address",
        f"The name leads to {address}, a private address; name the host exactly, or give its wildcard "
        'target "private": true.',
    )


def excludes_address(scope: Scope, address: str, port: int) -> bool:
    """Whether an exclusion without a path or a query covers the address, under any scheme."""
    return any(
        not rule.is_partial and rule.port in (None, port)
        for spelling in (as_address(address.partition("%")[0]), unwrap(address))
        if spelling
        for rule, _ in scope.exclusions.find(str(spelling))
    )
