"""Holds the hosts that an app names against the scope. It only advises: the proxy decides."""

import contextlib
import ipaddress
import json
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase


def outside_scope(hosts: Iterable[str]) -> list[str]:
    entries = json.loads(os.environ.get("PRELUDE_SCOPE") or "{}").get("hosts", [])
    return sorted(host for host in hosts if not any(_covers(entry, host) for entry in entries))


def _covers(entry: str, host: str) -> bool:
    place = entry.lower().rpartition("://")[2].partition(":")[0]
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(place)
    return fnmatchcase(host, place.partition("/")[0].rstrip("."))
