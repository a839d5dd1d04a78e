"""Collects entries into a scope. The rule that inclusions only shrink and exclusions only grow is here."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from prelude.errors import UsageError
from prelude.scope import Scope, parse_scope
from prelude.scope.paths import read_path
from prelude.scope.pattern import Pattern, parse_pattern
from prelude.scope.placeholders import split_query
from prelude.scope.soundness import parse_inclusion
from prelude.text import one_line


@dataclass(frozen=True, slots=True)
class Imported:
    scope: Scope
    notes: tuple[str, ...]
    """Printable lines on all that was left out or changed."""


class Source(NamedTuple):
    """Where an entry stands in the imported file, and how it is written there."""

    where: str
    text: str

    def __str__(self) -> str:
        return f'{self.where}, "{one_line(self.text, 100)}"'


class Draft:
    def __init__(self, name: str) -> None:
        self.name = name
        self._targets: dict[Pattern, tuple[str, Source]] = {}
        self._exclusions: dict[Pattern, str] = {}
        self._paths_excluded_everywhere: dict[str, Source] = {}
        self._notes: dict[str, None] = {}

    def note(self, source: Source, remark: str) -> None:
        self._notes[one_line(f"{source}: {remark}.", 1000)] = None

    def error(self, source: Source, problem: str) -> UsageError:
        return UsageError(f"{self.name}, {source}: {problem}.")

    def include(self, source: Source, entry: str) -> None:
        try:
            self._targets.setdefault(parse_inclusion(entry), (entry, source))
        except ValueError as error:
            self.note(source, f"left out: {error}")

    def exclude(self, source: Source, place: str, path: str = "") -> None:
        """`place` is a host, maybe with a scheme and a port. Both it and `path` may hold `*` anywhere."""
        scheme, separator, authority = place.rpartition("://")
        # `*-prod.shop.example` and `api.*.shop.example` are both within `*.shop.example`.
        wider = scheme + separator + re.sub(r"^.*\*[^.]*", "*", authority.removesuffix(":*"))
        stem, query = split_query(path.partition("#")[0])
        # A * inside a query may stand for several parameters, which a rule's * does not.
        exact = f"{stem}?{query}" if query and "*" not in query.rstrip("*") else stem
        for entry in (wider + exact, wider + stem, wider):
            if self._add_exclusion(entry):
                if entry != place + path:
                    self.note(source, f"widened to exclude {entry}")
                return
        if "*" not in authority or not stem.strip("/*"):
            raise self.error(
                source,
                "this exclusion cannot be expressed, and dropping it would be unsafe. "
                "Replace it with the exact hosts, *.domains or ranges that it means, and import again",
            )
        self._paths_excluded_everywhere[stem] = source

    def _add_exclusion(self, entry: str) -> bool:
        try:
            self._exclusions.setdefault(parse_pattern(entry, exclusion=True), entry)
        except ValueError:
            return False
        return True

    def finish(self) -> Imported:
        if not self._targets:
            raise UsageError("\n".join([f"{self.name} names no target that can be imported.", *self._notes]))
        hosts = dict.fromkeys(pattern.host for pattern in self._targets)
        if len(hosts) * len(self._paths_excluded_everywhere) > 100_000:
            raise UsageError(f"{self.name} excludes too many paths on all of its hosts. Split it.")
        for path, source in self._paths_excluded_everywhere.items():
            self.note(source, f"{path} is excluded on every imported host; repeat it for a host that you add")
            for host in hosts:
                # A range takes no path, so it goes whole.
                if "/" in host or not self._add_exclusion((f"[{host}]" if ":" in host else host) + path):
                    self._add_exclusion(host)
                    self.note(source, f"widened to exclude {host}")
        document = {
            "targets": [{"host": entry} for entry, _ in self._targets.values()],
            "exclude": list(self._exclusions.values()),
        }
        scope = parse_scope(json.dumps(document).encode(), self.name)
        for pattern, (entry, source) in self._targets.items():
            if exclusion := _covering_exclusion(scope, pattern):
                self.note(source, f"the exclusion {exclusion} covers {entry}, so it will not be tested")
        return Imported(scope, tuple(self._notes))


def _covering_exclusion(scope: Scope, target: Pattern) -> str | None:
    """One that leaves nothing of the target."""
    address, _, length = target.host.partition("/")
    path = read_path(quote(target.path.prefix)) if target.path else None
    for rule, text in scope.exclusions.find(address):
        narrower = length and int(rule.host.partition("/")[2] or 128) > int(length)
        elsewhere = rule.scheme not in (None, "tcp", target.scheme) or rule.port not in (None, target.port)
        if not (narrower or elsewhere or rule.query) and (
            not rule.path or (path and rule.path.may_hold(path))
        ):
            return text
    return None
