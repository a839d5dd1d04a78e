"""A target that is a URL, with what the scope allows on it."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, unquote, urlsplit

from toolkit import caution
from toolkit.errors import Unfit
from toolkit.scope import Credential, Scope, read_scope

READING = ("GET", "HEAD", "OPTIONS")
URL_SAFE = "/%:@!$&'()*+,;=?"


@dataclass(frozen=True)
class Settings:
    target: SplitResult
    nonce: str
    scope: Scope

    @property
    def credential(self) -> Credential | None:
        return next(iter(self.scope.credentials), None)

    @property
    def base_path(self) -> str:
        return quote(self.target.path, safe=URL_SAFE).rstrip("/")

    @property
    def origin(self) -> str:
        return f"{self.target.scheme}://{self.target.netloc}"

    @property
    def is_graphql(self) -> bool:
        """The target is the scope's GraphQL endpoint itself, and not a site that has one."""
        return bool(self.base_path) and self.base_path == (self.scope.graphql or "").rstrip("/")

    def missing_permission(self, method: str) -> str | None:
        """The `allowed` value that the scope lacks for this method."""
        if method in READING:
            return None
        needed = "functional" if method in ("POST", "PUT", "PATCH") else "destructive"
        return None if needed in self.scope.allowed else needed

    def local(self, url: str) -> str | None:
        """The path and query of an absolute URL, if it has the target's origin."""
        try:
            parts = urlsplit(url)
            if _origin(parts) != _origin(self.target):
                return None
            return quote((parts.path or "/") + ("?" + parts.query if parts.query else ""), safe=URL_SAFE)
        except ValueError:
            return None

    def acts(self, path: str, method: str = "GET", cleared: str = "") -> bool:
        """The caution rule. The words in the target's own URL are the user's choice."""
        under = cleared or (self.base_path if is_under(path, self.base_path) else "")
        return path != self.local(self.target.geturl()) and caution.acts(path, method=method, under=under)

    def why_turned_away(self, obstacle: str) -> str:
        """`obstacle` is such as "answered 401"."""
        if not re.search("40[137]|sign-in", obstacle):
            return f"it {obstacle}"
        if self.credential:
            return f"it {obstacle}, although the credential {self.credential.name} was sent"
        for user, failure in self.scope.failed.items():
            return f"it {obstacle}, and the sign-in of {user} {failure}"
        if self.scope.logins:
            return f"it {obstacle}, and the login of {self.scope.logins[0].name} gives no session here"
        return f"it {obstacle}, and the scope has no credential for the target"

    def is_login(self, path: str) -> bool:
        return _bare(path) in {_bare(login) for url in self.scope.never if (login := self.local(url))}


def _origin(parts: SplitResult) -> tuple[str, str | None, int]:
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _bare(path: str) -> str:
    return unquote(path.partition("?")[0]).rstrip("/").lower()


def is_under(path: str, base: str) -> bool:
    return (path.partition("?")[0] + "/").startswith(base + "/")


def read_settings(environment: Mapping[str, str]) -> Settings:
    try:
        target = urlsplit(environment.get("PRELUDE_TARGET", ""))
        scheme, host, _ = _origin(target)
        if scheme not in ("http", "https") or not host:
            raise ValueError
    except ValueError:
        raise Unfit("Set PRELUDE_TARGET to a URL, such as http://localhost:8000.") from None
    return Settings(target, read_nonce(environment), read_scope(environment))


def read_nonce(environment: Mapping[str, str]) -> str:
    return re.sub(r"[^0-9a-z]", "", environment.get("PRELUDE_NONCE", "")) or secrets.token_hex(4)
