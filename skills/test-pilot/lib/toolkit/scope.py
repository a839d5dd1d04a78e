"""What the scope allows on the target, as the host sums it up in PRELUDE_SCOPE. Absent, it is read-only."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from toolkit.errors import UsageError


@dataclass(frozen=True)
class Credential:
    """A header. Its value is a placeholder that the proxy swaps, so a script reads it from `variable`."""

    header: str
    variable: str
    value: str
    name: str = ""


@dataclass(frozen=True)
class Login:
    """A form at `url`, whose `field` takes the password."""

    name: str
    variable: str
    url: str
    user: str
    field: str
    value: str
    has_form: bool


@dataclass(frozen=True)
class Load:
    max_rps: float
    seconds: float


@dataclass(frozen=True)
class Scope:
    allowed: frozenset[str]
    max_rps: float
    intrusive: bool
    never: tuple[str, ...]  # URLs that are not to be swept
    credentials: tuple[Credential, ...]
    logins: tuple[Login, ...]
    graphql: str | None  # the path on which single queries by POST count as reading
    load: Load | None
    failed: Mapping[str, str]  # by user, how the host's sign-in failed
    others: tuple[str, ...]  # globs for the origins of the scope's other targets, and of its allowlist


def read_scope(environment: Mapping[str, str]) -> Scope:
    """A credential whose variable is unset is left out."""
    try:
        scope = json.loads(environment.get("PRELUDE_SCOPE") or "{}")
        load = scope.get("load")
        return Scope(
            allowed=frozenset(scope.get("allowed", [])),
            max_rps=max(0.01, float(scope.get("max_rps", 50))),
            intrusive=scope.get("intrusive") is True,
            never=tuple(scope.get("never", [])),
            credentials=tuple(
                Credential(each["header"], each["variable"], value, each.get("name", each["variable"]))
                for each in scope.get("credentials", [])
                if (value := environment.get(each["variable"]))
            ),
            logins=tuple(
                Login(
                    each["name"],
                    each["variable"],
                    each["url"],
                    each["user"] or "",
                    each["field"],
                    value,
                    each.get("form", True),
                )
                for each in scope.get("logins", [])
                if (value := environment.get(each["variable"]))
            ),
            graphql=scope.get("graphql"),
            load=Load(float(load["max_rps"]), float(load["seconds"])) if load else None,
            failed=dict(scope.get("failed", {})),
            others=(*(each["origin"] for each in scope.get("targets", [])), *scope.get("allowlist", [])),
        )
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UsageError(f"PRELUDE_SCOPE is malformed ({error!r}); unset it to only read.") from None
