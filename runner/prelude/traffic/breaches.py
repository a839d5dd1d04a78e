"""Makes one low finding of each way in which a target's answers broke HTTP, with a script that asks again.

The script repeats only what is safe to repeat: a read, a POST that names no object, or a request on an
object that the script has just made. A breach that only other requests met becomes a suggestion.
"""

import pprint
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prelude.egress import Exchange
from prelude.egress.mending import BREACH_HEADER, Breach
from prelude.project.records import Claim
from prelude.project.redaction import Redactor
from prelude.scope import Scope, Url
from prelude.scope.actions import looks_like_an_action
from prelude.text import count, one_line
from prelude.traffic import paths
from prelude.traffic.answers import Answer
from prelude.traffic.breach_wording import WORDING
from prelude.traffic.leftovers import id_in
from prelude.traffic.users import carries_identity

SCRIPT = Path(__file__).with_name("breach_script.py")
MAX_FINDINGS, MAX_OBJECTS = 50, 1000
MAX_URL_CHARS, MAX_BODY_BYTES = 2000, 8192

_REPEATED = re.compile(rb"accept(?:-encoding|-language)?|content-type|origin|range|x-requested-with", re.I)


@dataclass
class _Seen:
    example: str
    answers: int = 0
    cases: dict[tuple[bool, ...], dict[str, Any]] = field(default_factory=dict)
    """By their drawbacks, the gravest first."""
    reported: Claim | None = None


class Breaches:
    def __init__(self, scope: Scope, address: Url, environment: Mapping[str, str]) -> None:
        """`environment` is what a sandbox sees of each secret."""
        self._scope, self._address, self._environment = scope, address, environment
        self._seen: dict[tuple[str, Breach], _Seen] = {}
        self._makers: dict[tuple[str, str], dict[str, Any]] = {}
        """By the origin and the path of each of the newest objects, the request that made it."""

    def add(self, exchange: Exchange, answer: Answer) -> None:
        url = exchange.url
        assert url
        if exchange.method == "POST" and answer.result == "accepted" and (made := id_in(exchange)):
            self._note_object(exchange, url, made)
        for name, value in exchange.response_headers:
            if name == BREACH_HEADER and self._scope.entry_for(url):
                code, _, header = value.decode("latin-1").partition(" ")
                if breach := next((each for each in WORDING if each == code), None):
                    self._note_breach(exchange, url, answer, breach, header)

    def take(self, redactor: Redactor) -> list[tuple[Claim, bytes]]:
        """Those that are new, or that now have a script."""
        found = []
        for (origin, breach), seen in self._seen.items():
            if seen.reported and seen.reported.kind == "defect":
                continue
            elsewhere = "" if origin == self._address.origin else origin
            signature = f"BREAKS HTTP: {breach}"
            common = {"signature": signature, "breach": breach, "origin": elsewhere}
            cases = [common | seen.cases[each] for each in sorted(seen.cases)]
            case = next((each for each in cases if redactor.known(str(each)) == str(each)), None)
            if case or not seen.reported:
                seen.reported = _claim(breach, elsewhere, signature, seen, case)
                found.append((seen.reported, _script(case) if case else b""))
        return found

    def _note_object(self, exchange: Exchange, url: Url, made: str) -> None:
        if _fits(exchange, url) and not _names_an_object(url):
            self._makers[url.origin, f"{url.path.rstrip('/')}/{made}"] = self._request(exchange, url)
            if len(self._makers) > MAX_OBJECTS:
                del self._makers[next(iter(self._makers))]

    def _note_breach(self, exchange: Exchange, url: Url, answer: Answer, breach: Breach, header: str) -> None:
        if not (seen := self._seen.get((url.origin, breach))):
            if len(self._seen) >= MAX_FINDINGS:
                return
            example = f"{exchange.method} {url.path[:200]}" + f", in {header}" * (0 < len(header) < 100)
            seen = self._seen[url.origin, breach] = _Seen(example)
        seen.answers += 1
        if not _fits(exchange, url):
            return
        request, reads = self._request(exchange, url), exchange.method in ("GET", "HEAD")
        first, last = self._makers.get((url.origin, url.path.rstrip("/"))), None
        if first:
            request["path"] = f"{first['path'].rstrip('/')}/{{id}}" + "/" * url.path.endswith("/")
        elif not reads and (exchange.method != "POST" or _names_an_object(url) or answer.obstacle):
            return
        if exchange.method != "DELETE" and (first or not reads) and url.origin == self._address.origin:
            path = (
                request["path"] if first else f"{url.path.rstrip('/')}/{{id}}" + "/" * url.path.endswith("/")
            )
            last = request | {"method": "DELETE", "path": path, "query": "", "body": ""}
        signed_in = any("${" in each for each in request["headers"])
        drawbacks = (
            answer.obstacle is not None,
            # A session that the pilot opened for itself is not the script's to have.
            carries_identity(exchange.request_headers) and not signed_in,
            bool(first) or not reads,
            _names_an_object(url) and not first,
            answer.result != "accepted",
            signed_in,
            bool(url.query),
        )
        case = {"first": first, "request": request, "last": last, "status": exchange.status}
        seen.cases.setdefault(drawbacks, case)

    def _request(self, exchange: Exchange, url: Url) -> dict[str, Any]:
        lines = ((name, self._named(name + b": " + value)) for name, value in exchange.request_headers)
        return {
            "method": exchange.method,
            "path": url.path,
            "query": url.target.removeprefix(url.path),
            "headers": [line for name, line in lines if _REPEATED.fullmatch(name) or "${PRELUDE_" in line],
            "body": self._named(exchange.request_body),
        }

    def _named(self, sent: bytes) -> str:
        """With the variable's name for each credential."""
        text = sent.decode("latin-1")
        for variable, value in self._environment.items():
            text = text.replace(value, f"${{{variable}}}") if value else text
        return text


def _fits(exchange: Exchange, url: Url) -> bool:
    small = len(url.target) <= MAX_URL_CHARS and len(exchange.request_body) < MAX_BODY_BYTES
    overrides = any(b"method" in name.lower() for name, _ in exchange.request_headers)
    return small and exchange.status != 101 and not (overrides or looks_like_an_action(url))


def _names_an_object(url: Url) -> bool:
    return "{id}" in paths.template(url.path)


def _claim(breach: Breach, origin: str, signature: str, seen: _Seen, case: dict[str, Any] | None) -> Claim:
    wording = WORDING[breach]
    requests = [case[step] for step in ("first", "request") if case[step]] if case else []
    actual = (
        f"It was seen in {count(seen.answers, 'answer')}, first in that to {one_line(seen.example, 400)}. "
    )
    actual += "Prelude's proxy mended it, and a strict client or gateway may refuse it."
    return Claim(
        kind="defect" if case else "suggestion",
        title=f"An answer {wording.fault}",
        severity="low",
        where=f"HTTP answers of {origin or 'the target'}"[:200],
        expected=wording.expected,
        actual=actual if case else f"{actual} No request that met it can safely be sent again by a script.",
        basis=wording.basis,
        steps=[
            one_line(f"{each['method']} {origin}{each['path']}{each['query']}", 1000) for each in requests
        ],
        signature=signature,
    )


def _script(case: dict[str, Any]) -> bytes:
    literal = pprint.pformat(case, width=100, sort_dicts=False)
    return SCRIPT.read_text().replace("Any] = {}", f"Any] = {literal}", 1).encode()
