"""What `scope.json` holds. The docstrings here are also the help that an editor shows."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qs
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    StringConstraints,
    model_validator,
)

from prelude.scope.packages import Package, parse_package
from prelude.scope.paths import read_path
from prelude.scope.pattern import Index, Pattern, parse_pattern
from prelude.scope.production import means_production
from prelude.scope.schedule import Window, parse_duration, parse_window
from prelude.scope.url import Url, as_address, is_loopback, parse_url

TestType = Literal["functional", "destructive", "load", "security-check"]

# A secret in one of these would steer or frame the request.
_STRUCTURAL_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect"}


def _unknown(kind: str, word: str, known: Collection[str]) -> ValueError:
    nearest = get_close_matches(word[:60].lower(), known, n=1)
    advice = f'did you mean "{nearest[0]}"?' if nearest else f"expected one of {', '.join(known)}"
    return ValueError(f"unknown {kind} {word[:60]!r}; {advice}")


def read_by(parse: Callable[[str], object]) -> AfterValidator:
    """Keeps text as the person wrote it, once it is known to parse."""

    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def as_test_type(value: object) -> object:
    if isinstance(value, str) and (value := value.strip().lower()) not in get_args(TestType):
        raise _unknown("test type", value, get_args(TestType))
    return value


def _web_pattern(text: str) -> None:
    if parse_pattern(text).scheme == "tcp":
        raise ValueError("a tcp:// connection cannot be inspected, so it can only be a target")


def plain_url(text: str) -> None:
    url = parse_url(text)
    if url.scheme == "tcp" or "*" in url.path or read_path(url.path) is None:
        raise ValueError("expected one http or https URL with a plain path")


def leads_to(url: Url, place: Url) -> bool:
    """Whether a request goes to the one handler that a `plain_url` names."""
    if (url.host, url.port, url.scheme) != (place.host, place.port, place.scheme):
        return False
    # The query can choose the handler, as in `/index.php?action=login`.
    declared, sent = (parse_qs(each.query, keep_blank_values=True) for each in (place, url))
    return read_path(url.path) == read_path(place.path) and declared.items() <= sent.items()


def _endpoint(text: str) -> None:
    if re.search(r"[*?#\s]", text) or read_path(text) is None:
        raise ValueError('expected one plain path from the root of the host, such as "/graphql"')


def _file_name(text: str) -> None:
    if not text.isprintable():
        raise ValueError("a file name cannot hold control characters; write a backslash twice")


def _time_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError, ImportError, TypeError):
        raise ValueError('expected a time zone such as "UTC" or "Asia/Shanghai", in that case') from None


def _secret_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError("a name is a letter followed by letters, digits and underscores")
    return name.upper()


def _secret_header(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", name) or name.lower() in _STRUCTURAL_HEADERS:
        raise ValueError('expected the name of a header that can carry a secret, such as "Authorization"')


def _package(value: object) -> Package:
    return parse_package(str(value) if isinstance(value, str | Package) else "")


Text = Annotated[str, StringConstraints(strict=True, strip_whitespace=True, min_length=1, max_length=2048)]
Rate = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
WebPattern = Annotated[Text, read_by(_web_pattern)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, data: object) -> object:
        if not isinstance(data, dict | cls):
            raise ValueError('expected an object, {"key": value}')
        for key in data if isinstance(data, dict) else ():
            if key not in cls.__pydantic_fields__ and key != "$schema":
                known = [field.alias or name for name, field in cls.__pydantic_fields__.items()]
                raise _unknown("key", str(key), known)
        return data

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Validates anew, since a plain copy would keep rules that were compiled from the old fields."""
        return self.model_validate({**self.model_dump(exclude_defaults=True), **(update or {})})


class Target(Section):
    """Something to test, and how it may be tested."""

    host: Annotated[Text, read_by(parse_pattern)]
    """A name, name:port, origin, URL prefix, *.name, address, CIDR range or tcp://name:port."""
    allowed: tuple[Annotated[TestType, BeforeValidator(as_test_type)], ...] = ()
    """What may be done beyond reading. No value implies another."""
    envs: tuple[Text, ...] = ()
    """Labels. With one such as "prod" or "live", more than reading needs a person's approval in each run."""
    private: StrictBool = False
    """Lets the names under a wildcard resolve to private and loopback addresses."""
    ca_file: Annotated[Text, read_by(_file_name)] | None = None
    """A PEM file, relative to the scope file, with the authority that signed the target's certificate."""
    graphql: Annotated[Text, read_by(_endpoint)] | None = None
    """The path of its GraphQL endpoint. There a single query is reading, and all else needs "functional"."""

    @model_validator(mode="after")
    def _hold_the_endpoint(self) -> Self:
        if self.graphql and (path := read_path(self.graphql)):
            pattern = parse_pattern(self.host)
            if pattern.scheme == "tcp" or (pattern.path and not pattern.path.holds(path)):
                raise ValueError('"graphql" lies outside "host"; give its path from the root of the host')
        return self

    @cached_property
    def is_production(self) -> bool:
        return any(map(means_production, self.envs))


class Load(Section):
    """Limits for commands marked `load`, on targets that allow "load"."""

    max_rps: Rate
    """Requests a second to each host and port."""
    max_duration: Annotated[Text, read_by(parse_duration)] = "15m"
    """How much load one run may use, such as "90s" or "1h30m"."""
    windows: Annotated[tuple[Annotated[Text, read_by(parse_window)], ...], Field(min_length=1)] | None = None
    """When load may run, such as "Mon-Fri 20:00-23:00". Left out, at any time."""

    @cached_property
    def max_seconds(self) -> int:
        return parse_duration(self.max_duration)

    @cached_property
    def _windows(self) -> list[Window]:
        return [parse_window(window) for window in self.windows or ()]

    def is_open(self, local: datetime) -> bool:
        return self.windows is None or any(window.holds(local) for window in self._windows)


class SecurityCheck(Section):
    """Guidance for tools and the model. A proxy cannot tell intent, so it does not enforce this."""

    intrusive: StrictBool = False
    """Whether security probes may go on to exploit what they find."""


class Limits(Section):
    """How hard and when the targets may be tested."""

    max_rps: Rate = 50
    """Requests to each host and port in any one second."""
    timezone: Annotated[Text, read_by(_time_zone)] = "UTC"
    """The time zone of the load windows, such as "Asia/Shanghai"."""
    load: Load | None = None
    security_check: SecurityCheck = Field(default_factory=SecurityCheck)


class Login(Section):
    """A form or JSON login that takes the secret."""

    url: Annotated[Text, read_by(plain_url)]
    """The one URL that takes the POST."""
    user: Text | None = None
    """The account's name, which is not secret."""
    field: Text
    """The field that holds the secret."""

    @cached_property
    def place(self) -> Url:
        return parse_url(self.url)

    def is_at(self, url: Url) -> bool:
        return leads_to(url, self.place)


class Credential(Section):
    """Where a secret may go. Its value is never in this file."""

    name: Annotated[Text, AfterValidator(_secret_name)]
    """The value comes from the environment variable PRELUDE_SECRET_<NAME>."""
    host: WebPattern | None = None
    """Where the header may carry the secret. This does not put the host in scope."""
    header: Annotated[Text, read_by(_secret_header)] | None = None
    """The header that may carry the secret."""
    login: Login | None = None
    expose: StrictBool = False
    """Gives the sandbox the real value, for a client that must hash it or speaks tcp://."""
    allow_http: StrictBool = False
    """Lets the secret travel over plain HTTP beyond loopback."""

    @model_validator(mode="after")
    def _have_a_use(self) -> Self:
        if (self.host is None) != (self.header is None):
            raise ValueError('"host" and "header" go together')
        if not (self.header or self.login or self.expose):
            raise ValueError('say where the secret goes: "host" and "header", "login", or "expose": true')
        return self

    @property
    def variable(self) -> str:
        return f"PRELUDE_SECRET_{self.name}"

    @cached_property
    def _pattern(self) -> Pattern | None:
        return parse_pattern(self.host) if self.host else None

    def sends_header_to(self, url: Url) -> bool:
        return self._pattern is not None and self._pattern.includes(url)

    def logs_in_at(self, url: Url) -> bool:
        return self.login is not None and self.login.is_at(url)

    def may_travel_to(self, url: Url) -> bool:
        return url.scheme == "https" or self.allow_http or is_loopback(url.host)


class Scope(Section):
    """What Prelude may reach, and what it may do there."""

    editor_schema: Text | None = Field(None, alias="$schema", exclude=True)
    """For editors. Prelude never opens it."""
    version: Literal[1] = 1
    targets: tuple[Target, ...]
    """What to test. The most specific entry decides."""
    exclude: tuple[Annotated[Text, read_by(partial(parse_pattern, exclusion=True))], ...] = ()
    """What is never reached, whatever else says so. It may have {id} or * in its path, and a query."""
    egress_allowlist: tuple[WebPattern, ...] = ()
    """What may be read but is not under test, such as a CDN."""
    limits: Limits = Field(default_factory=Limits)
    credentials: tuple[Credential, ...] = ()
    packages: tuple[
        Annotated[Package, PlainValidator(_package, json_schema_input_type=str), PlainSerializer(str, str)],
        ...,
    ] = ()
    """What may be installed without asking: pypi:NAME[==VERSION] or apt:NAME[=VERSION]."""

    @model_validator(mode="after")
    def _name_each_secret_once(self) -> Self:
        names: set[str] = set()
        for at, credential in enumerate(self.credentials):
            if credential.name in names:
                raise ValueError(f"credentials.{at}: the name {credential.name} is used twice")
            names.add(credential.name)
        return self

    @classmethod
    def empty(cls) -> Self:
        return cls(targets=())

    @classmethod
    def read_only(cls, url: Url) -> Self:
        return cls(targets=(Target(host=url.origin),))

    @cached_property
    def digest(self) -> str:
        """The same for files that differ only in layout, the order of keys, or defaults spelled out."""
        canonical = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()

    @cached_property
    def _entries(self) -> list[tuple[Pattern, Target | None]]:
        return [
            *((parse_pattern(target.host), target) for target in self.targets),
            *((parse_pattern(text), None) for text in self.egress_allowlist),
        ]

    @cached_property
    def inclusions(self) -> Index[Target | None]:
        """The targets, and None for each entry of `egress_allowlist`."""
        return Index(self._entries)

    @cached_property
    def exclusions(self) -> Index[str]:
        return Index((parse_pattern(text, exclusion=True), text) for text in self.exclude)

    @cached_property
    def logins(self) -> list[Login]:
        return [credential.login for credential in self.credentials if credential.login]

    def entry_for(self, url: Url) -> Target | None:
        """The target that governs a URL. Only `judge` says whether it may be reached."""
        return next((entry for rule, entry in self.inclusions.find(url.host) if rule.includes(url)), None)

    def ports(self) -> set[int]:
        covered = {port for pattern, _ in self._entries for port in pattern.ports}
        return covered | {login.place.port for login in self.logins}

    def loopback_endpoints(self) -> list[tuple[str, int]]:
        return sorted((host, port) for host, port in self._endpoints() if is_loopback(host))

    def exact_names(self) -> set[str]:
        return {host for host, _ in self._endpoints() if as_address(host) is None}

    def _endpoints(self) -> set[tuple[str, int]]:
        named = {(rule.host, port) for rule, _ in self._entries if rule.is_exact for port in rule.ports}
        return named | {(login.place.host, login.place.port) for login in self.logins}
