"""Decides what a run may reach. No clock, no look-up, and no I/O but loading a time zone or the suffix list.

It guarantees that:

- a request is refused unless an entry of the scope allows it, so an empty scope allows nothing;
- a host has one canonical spelling or is refused, and that spelling is the one to dial;
- an exclusion wins over every other entry. Exclusions match generously, inclusions strictly;
- a path that servers read in different ways is refused wherever a path decides the verdict;
- at a declared GraphQL endpoint, only what parses as a single query counts as reading;
- link-local, unspecified, multicast and cloud metadata addresses are refused whatever the scope says;
- a scope that `require_sound` has passed has no wildcard over a public suffix;
- a file loads whole or not at all: no key is ignored, and no two entries tie.

A caller asks `judge` first, and only then resolves the name. It dials an address only when that
very address has passed `judge_address` and `excludes_address`.
"""

from prelude.scope.addresses import is_public
from prelude.scope.credentials import SAVED_SESSION, Credential, Login, OAuth, Send, can_carry_a_secret
from prelude.scope.description import describe, draft_entry
from prelude.scope.model import Scope, Target
from prelude.scope.overrides import OverrideFinder
from prelude.scope.packages import Package, parse_package
from prelude.scope.parsing import parse_scope
from prelude.scope.request import OVERRIDE_HEADERS, Request
from prelude.scope.soundness import require_sound
from prelude.scope.url import BadUrl, Url, is_loopback, parse_authority, parse_url
from prelude.scope.verdict import (
    Allowed,
    Refused,
    excludes_address,
    judge,
    judge_address,
    judge_tunnel,
    reads_body,
)

__all__ = [
    "OVERRIDE_HEADERS",
    "SAVED_SESSION",
    "Allowed",
    "BadUrl",
    "Credential",
    "Login",
    "OAuth",
    "OverrideFinder",
    "Package",
    "Refused",
    "Request",
    "Scope",
    "Send",
    "Target",
    "Url",
    "can_carry_a_secret",
    "describe",
    "draft_entry",
    "excludes_address",
    "is_loopback",
    "is_public",
    "judge",
    "judge_address",
    "judge_tunnel",
    "parse_authority",
    "parse_package",
    "parse_scope",
    "parse_url",
    "reads_body",
    "require_sound",
]
