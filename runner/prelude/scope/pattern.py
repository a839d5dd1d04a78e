"""The `host` of a scope entry, and an index that finds the entries for a host, most specific first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_network
from typing import Generic, TypeVar

from prelude.scope.paths import PathRule, parse_path_rule, read_path
from prelude.scope.placeholders import split_query, to_stars
from prelude.scope.queries import QueryRule, parse_query_rule
from prelude.scope.url import DEFAULT_PORTS, SCHEMES, Url, as_address, split_authority

Value = TypeVar("Value")

_RANGE = re.compile(r"\[?([0-9A-Fa-f:.]+)\]?/([0-9]+)(:[0-9]+)?")


@dataclass(frozen=True, slots=True)
class Pattern:
    scheme: str | None
    host: str
    """Canonical: a name, `*.name`, an address, or `address/length`."""
    port: int | None
    path: PathRule | None
    query: QueryRule | None = None
    """Only an exclusion has one."""

    @property
    def is_partial(self) -> bool:
        """Whether it depends on more of a request than its origin."""
        return bool(self.path or self.query)

    @property
    def is_wildcard(self) -> bool:
        return self.host.startswith("*")

    @property
    def is_exact(self) -> bool:
        return not self.is_wildcard and "/" not in self.host

    @property
    def ports(self) -> tuple[int, ...]:
        """The ports that it includes. An exclusion without a port covers them all."""
        return (self.port,) if self.port else (80, 443)

    @property
    def precedence(self) -> tuple[int, bool, bool, bool]:
        """Orders the patterns of one host. Two that overlap and have the same precedence are equal."""
        length, closed = (len(self.path.prefix), not self.path.open_ended) if self.path else (0, True)
        return length, closed, self.scheme is not None, self.port is not None

    def serves(self, scheme: str) -> bool:
        return scheme == self.scheme if self.scheme else scheme != "tcp"

    def includes(self, url: Url) -> bool:
        if not (self.serves(url.scheme) and url.port in self.ports and self.host in covering(url.host)):
            return False
        return not self.path or ((path := read_path(url.path)) is not None and self.path.holds(path))


def parse_pattern(text: str, *, exclusion: bool = False) -> Pattern:
    """Raises ValueError with the reason."""
    if not text.isprintable() or " " in text:
        raise ValueError("an entry is one host, without spaces or control characters")
    if "#" in to_stars(text):
        raise ValueError("a rule cannot depend on a fragment, which no server sees; end it before the #")
    scheme, (rest, asked) = None, split_query(text)
    if asked is not None and not exclusion:
        raise ValueError("only an exclusion can depend on a query; end it before the ?")
    query = None if asked is None else parse_query_rule(asked)
    if match := re.fullmatch(r"([^/]*)://(.*)", rest):
        scheme, rest = SCHEMES.get(match[1].lower()), match[2]
        if scheme is None:
            raise ValueError("the scheme is http, https or tcp; leave it out to mean http and https")
    if (match := _RANGE.fullmatch(rest)) and as_address(match[1]):
        if scheme in DEFAULT_PORTS:
            raise ValueError("write a range without a scheme (10.0.0.0/24:443), or end a path with a slash")
        host, port = _parse_range(match[1], int(match[2]), match[3] or "", exclusion)
        path = None
    else:
        authority, slash, tail = rest.partition("/")
        host, port = _parse_host(authority)
        if as_address(host) and not scheme and re.match(r"[0-9.]+(?:[:/,]|$)", tail):
            raise ValueError("write a range as 10.0.0.0/24 or 10.0.0.0/24:8080, and a URL with its scheme")
        path = parse_path_rule(slash + tail, exclusion=exclusion)
    if scheme == "tcp" and (path or query or not (port or exclusion)):
        raise ValueError("a tcp:// entry has a port and no path")
    if scheme and not exclusion:
        port = port or DEFAULT_PORTS[scheme]
    return Pattern(scheme, host, port, path, query)


def _parse_host(authority: str) -> tuple[str, int | None]:
    name = authority.removeprefix("*.")
    if "*" in name:
        raise ValueError("* can only stand for the first labels of a name, as in *.shop.example")
    host, port = split_authority(f"[{name}]" if ":" in name and as_address(name) else name)
    if name == authority:
        return host, port
    if as_address(host):
        raise ValueError("a wildcard goes before a name; write addresses as a CIDR range")
    return f"*.{host}", port


def _parse_range(address: str, length: int, colon_port: str, exclusion: bool) -> tuple[str, int | None]:
    host, port = split_authority((f"[{address}]" if ":" in address else address) + colon_port)
    network = ip_network(f"{host}/{length}", strict=False)
    if str(network.network_address) != host:
        raise ValueError(f"the range does not start at that address; write {network} or {host}")
    if length < 8 and not exclusion:
        raise ValueError(f"{network} covers other people's machines; name your own range")
    return host if network.num_addresses == 1 else str(network), port


@lru_cache(maxsize=1024)
def covering(host: str) -> tuple[str, ...]:
    """Every `Pattern.host` that covers a canonical host, most specific first."""
    if address := as_address(host):
        lengths = reversed(range(address.max_prefixlen))
        return host, *(str(ip_network((address, length), strict=False)) for length in lengths)
    return host, *("*" + host[at:] for at, character in enumerate(host) if character == ".")


class Index(Generic[Value]):
    """A look-up costs the same however many hosts the scope has."""

    def __init__(self, entries: Iterable[tuple[Pattern, Value]]) -> None:
        self._by_host: dict[str, list[tuple[Pattern, Value]]] = {}
        for entry in sorted(entries, key=lambda entry: entry[0].precedence, reverse=True):
            self._by_host.setdefault(entry[0].host, []).append(entry)

    def find(self, host: str) -> list[tuple[Pattern, Value]]:
        by_host = self._by_host
        return (
            [entry for key in covering(host) if key in by_host for entry in by_host[key]] if by_host else []
        )
