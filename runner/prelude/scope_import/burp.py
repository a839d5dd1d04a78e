"""Burp Suite's project options: `target.scope`, with URL prefixes or regular expressions."""

import re
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from prelude.errors import UsageError
from prelude.scope.parsing import parse_json
from prelude.scope.url import DEFAULT_PORTS
from prelude.scope_import.draft import Draft, Source
from prelude.scope_import.entries import address_ranges
from prelude.scope_import.globs import SOME, to_globs
from prelude.storage import explain

_ADDRESSES = re.compile(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?:/[0-9]+|-[0-9.]+)?")
_URL_IN_HOST = re.compile(
    r"(?P<start>\^?)(?:(?P<scheme>https?|https\?)://)?(?P<host>(?:\[[^\]]*\]|[^/|\[$])+)(?P<path>/[^|$]*)?\$?"
)
_MAX_ENTRIES_A_RULE = 1024


class _Strict(BaseModel):
    # A misspelled key would drop an exclusion, or a limit on an inclusion.
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class _Rule(_Strict):
    enabled: bool = True
    prefix: str | None = None
    include_subdomains: bool = False
    protocol: Annotated[
        Literal["any", "http", "https"], BeforeValidator(lambda v: str(v).strip().lower())
    ] = "any"
    host: str = ""
    port: str = ""
    file: str = ""

    @model_validator(mode="after")
    def _have_one_form(self) -> Self:
        if self.prefix is not None and (self.host or self.port or self.file):
            raise ValueError("a rule has either a prefix, or a host, a port and a file")
        return self


class _Scope(_Strict):
    advanced_mode: bool = False
    include: list[_Rule] = []
    exclude: list[_Rule] = []


class _Target(BaseModel):
    scope: _Scope


class _Options(BaseModel):
    target: _Target


def read(data: bytes, draft: Draft) -> None:
    document, wrong = parse_json(data, draft.name), f"{draft.name} is not a scope saved by Burp Suite"
    if not (isinstance(document, dict) and "target" in document):
        raise UsageError(
            f"{wrong}, which is the only JSON that can be imported. The other formats are "
            "a HackerOne CSV, and a list of hosts with one on each line."
        )
    try:
        scope = _Options.model_validate(document).target.scope
    except ValidationError as error:
        problems = re.sub(r"a valid dictionary or instance of \w+", "an object", explain(error))
        raise UsageError(f"{wrong}: {problems}") from error
    for key, rules in (("include", scope.include), ("exclude", scope.exclude)):
        for at, rule in enumerate(rules):
            source = Source(f"{key}.{at}", rule.prefix or f"{rule.host} {rule.file}")
            if not rule.enabled:
                draft.note(source, "left out: it is switched off")
            elif rule.prefix is not None:
                _read_prefix(rule, source, draft, exclusion=key == "exclude")
            elif key == "exclude":
                _exclude(_with_its_url_split(rule, source, draft), source, draft)
            else:
                _include(rule, source, draft)


def _with_its_url_split(rule: _Rule, source: Source, draft: Draft) -> _Rule:
    """People put a whole URL in `host`, as in `^api\\.shop\\.example/graphql$`."""
    match = _URL_IN_HOST.fullmatch(rule.host.replace("\\/", "/"))
    if (
        not match
        or not (match["scheme"] or match["path"])
        or _addresses(rule.host.replace("\\", "").strip("^$"))
    ):
        return rule
    fields = {"host": f"^{match['host']}$" if match["scheme"] or match["start"] else f"{match['host']}$"}
    if match["scheme"] in ("http", "https") and rule.protocol == "any":
        fields["protocol"] = match["scheme"]
    if match["path"] and rule.file.strip("^$.*/"):
        raise draft.error(source, "this rule has a path in its host, and another as its file. Keep one")
    if match["path"]:
        fields["file"] = "^" + match["path"]
        draft.note(source, "the path in its host was read as a path, with all that lies below it")
    return rule.model_copy(update=fields)


def _read_prefix(rule: _Rule, source: Source, draft: Draft, *, exclusion: bool) -> None:
    scheme, rest = (
        re.split(r"(?<=://)", source.text, maxsplit=1) if "://" in source.text else ("", source.text)
    )
    authority, slash, tail = rest.partition("/")
    path = f"/{tail}*" if slash and tail else ""
    for host in [authority, f"*.{authority}"] if rule.include_subdomains else [authority]:
        if exclusion:
            draft.exclude(source, scheme + host, path)
        else:
            draft.include(source, scheme + host + path)


def _include(written: _Rule, source: Source, draft: Draft) -> None:
    """Reading a missing anchor as present only narrows an inclusion."""
    rule = _with_its_url_split(written, source, draft)
    open_ended = rule.file == written.file
    scheme = "" if rule.protocol == "any" else f"{rule.protocol}://"
    hosts = _addresses(rule.host) or [
        re.sub(r"^\^?[*+]\.|^\.", "*.", glob).strip("^$") for glob in to_globs(rule.host)
    ]
    ports = [glob.strip("^$") for glob in to_globs(rule.port)]
    files = to_globs(rule.file)
    if len(hosts) * len(ports) * len(files) > _MAX_ENTRIES_A_RULE:
        draft.note(source, "left out: it has too many alternatives")
        return
    for host, port, file in product(hosts, ports, files):
        path = file.strip("^$")
        # A scope's path always covers what is below it, so one that must end there has no equal.
        ends_there = file.endswith("$") and not path.endswith("*")
        if SOME in host + port + path or "+" in path or ends_there or path.strip("*")[:1] not in ("", "/"):
            draft.note(source, "left out: a scope cannot express this regular expression exactly")
        elif "/" in host and not _is_range(host):
            draft.note(source, "left out: its host holds a path")
        elif "/" in host and (scheme or path.strip("/*")):
            draft.note(source, "left out: a range cannot be limited to a scheme or a path")
        else:
            if any_port := port in ("", "*", "+"):
                draft.note(source, "narrowed from every port to the usual ones")
            below = (
                path.rstrip("*") + ("*" if open_ended or path.endswith("*") else "")
                if path.strip("/*")
                else ""
            )
            is_usual = any_port or port == str(DEFAULT_PORTS.get(rule.protocol))
            draft.include(source, scheme + _bracketed(host) + ("" if is_usual else f":{port}") + below)


def _exclude(rule: _Rule, source: Source, draft: Draft) -> None:
    hosts = _addresses(rule.host) or _loosely(rule.host)
    ports, files = _loosely(rule.port), _loosely(rule.file)
    if len(hosts) * len(ports) * len(files) > _MAX_ENTRIES_A_RULE:
        ports, files = ["*"], ["*"]
    if any(SOME in glob for field in (rule.host, rule.port, rule.file) for glob in to_globs(field)):
        draft.note(source, "a scope cannot express this exactly, so it may exclude more")
    for host, port, file in product(hosts, ports, files):
        scheme = "" if rule.protocol == "any" else f"{rule.protocol}://"
        path = "/" + file.removeprefix("/") if file.strip("/*") else ""
        if "/" in host and not _is_range(host):
            draft.note(source, "widened to its whole host, which holds a path")
            host, path = host.split("://")[-1].partition("/")[0], ""
        if "/" in host and (scheme or path):
            draft.note(source, "widened, as a range cannot be limited to a scheme or a path")
            scheme = path = ""
        draft.exclude(source, scheme + _bracketed(host) + (f":{port}" if port.isdecimal() else ""), path)


def _is_range(host: str) -> bool:
    return bool(re.fullmatch(r"[0-9A-Fa-f:.]+/[0-9]+", host))


def _bracketed(host: str) -> str:
    """Or the port would read as the last group of an IPv6 address."""
    return f"[{host}]" if host.count(":") > 1 and "[" not in host else host


def _addresses(host: str) -> list[str]:
    """Burp also takes an address or a range in place of an expression."""
    return address_ranges(host) if _ADDRESSES.fullmatch(host) else []


def _loosely(expression: str) -> list[str]:
    """Globs that match at least what the expression does, wherever in the text it is found."""
    padded = (
        (glob[1:] if glob.startswith("^") else "*" + glob) + ("" if glob.endswith("$") else "*")
        for glob in to_globs(expression)
    )
    return [re.sub(f"[*+{SOME}]+", "*", glob.removesuffix("$")) for glob in padded]
