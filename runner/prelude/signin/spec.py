"""Reads from an OpenAPI or Swagger document how a login is posted, and how its token is sent. No I/O.

A spec is the target's word. It chooses among names of fields and headers, and never a place.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from prelude.scope import Login, can_carry_a_secret
from prelude.signin.grant import USUAL_WAYS, Way

USUAL_PLACES = (
    *("/openapi.json", "/api/schema/", "/swagger.json", "/v3/api-docs", "/api-json", "/openapi.yaml"),
    *("/swagger/v1/swagger.json", "/api/openapi.json", "/api/v1/openapi.json", "/api-docs", "/schema/"),
)
MAX_YAML_BYTES = 1024 * 1024
USER_FIELDS = ("username", "email", "login", "user", "identifier", "identity", "userid", "account", "name")

# A target may log or pass on what these hold.
_NO_PLACE_FOR_A_TOKEN = re.compile(
    r"referer|origin|user-agent|cookie|(?:x-)?forwarded.*|(?:proxy|content|accept|sec|prelude)-.*"
    r"|x.(?:original|rewrite).url|x.(?:http.)?method.*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Hints:
    format: str | None = None
    fields: tuple[str, ...] = ()
    """Those beside the password's."""
    ways: tuple[Way, ...] = ()


def read_spec(content: bytes, login: Login) -> Hints | None:
    """None for what is no spec."""
    if not re.search(rb"""(?:openapi|swagger)["']?\s*:""", content):
        return None
    try:
        try:
            document = json.loads(content)
        except ValueError:
            document = yaml.safe_load(content) if len(content) <= MAX_YAML_BYTES else None
        if not (isinstance(document, dict) and ("openapi" in document or "swagger" in document)):
            return None
        return Hints(*_request(document, login), _ways(document))
    except (ValueError, TypeError, AttributeError, RecursionError, yaml.YAMLError):
        return None


def may_hold_a_token(header: str) -> bool:
    return can_carry_a_secret(header) and not _NO_PLACE_FOR_A_TOKEN.fullmatch(header)


def user_field_among(names: Iterable[str], user: str) -> str | None:
    by_plain_name = {re.sub(r"[_-]", "", name.lower()): name for name in names}
    order = ("email", *USER_FIELDS) if "@" in user else USER_FIELDS
    return next((by_plain_name[each] for each in order if each in by_plain_name), None)


def _at(document: dict[str, Any], node: Any, *keys: str) -> dict[str, Any]:
    """The object under `keys`, through the document's own references."""
    for key in (*keys, None):
        for _ in range(10):
            if isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
                node = document
                for part in reference.split("/")[1:]:
                    node = node.get(part) if isinstance(node, dict) else None
        node = node if isinstance(node, dict) else {}
        node = node if key is None else node.get(key)
    return node  # type: ignore[no-any-return]


def _request(document: dict[str, Any], login: Login) -> tuple[str | None, tuple[str, ...]]:
    paths, wanted = _at(document, document, "paths"), login.place.path.rstrip("/")
    # The spec's paths may leave out a common start.
    fitting = [path for path in paths if path.strip("/") and wanted.endswith(path.rstrip("/"))]
    content = _at(document, paths, max(fitting, key=len, default=""), "post", "requestBody", "content")
    for kind, mark in (("json", "json"), ("form", "x-www-form-urlencoded")):
        for media_type in (each for each in content if mark in each):
            parents = (key for parent in login.field.split(".")[:-1] for key in ("properties", parent))
            properties = _at(document, content, media_type, "schema", *parents, "properties")
            return kind, tuple(each for each in properties if isinstance(each, str))
    return None, ()


def _ways(document: dict[str, Any]) -> tuple[Way, ...]:
    """Those that most operations ask for come first."""
    schemes = _at(document, document, "components", "securitySchemes") or _at(
        document, document, "securityDefinitions"
    )
    items = list(_at(document, document, "paths").values())[:200]
    operations = [_at(document, item, method) for item in items for method in ("get", "post")]
    asked = [
        requirement
        for each in operations
        if each and isinstance(security := each.get("security", document.get("security")), list)
        for requirement in security[:10]
        if isinstance(requirement, dict)
    ]
    names = sorted(list(schemes)[:20], key=lambda name: -sum(name in each for each in asked))
    return tuple(dict.fromkeys(way for name in names for way in _ways_of(_at(document, schemes, name))))


def _ways_of(scheme: dict[str, Any]) -> list[Way]:
    kind, place, name, word = (
        value if isinstance(value := scheme.get(key), str) else "" for key in ("type", "in", "name", "scheme")
    )
    if kind in ("oauth2", "openIdConnect"):
        return [Way()]
    if kind == "http" and re.fullmatch(r"[A-Za-z]{1,20}", word) and word.lower() not in ("basic", "digest"):
        return [Way(prefix=word.capitalize())]
    if kind != "apiKey" or not can_carry_a_secret(name) or len(name) > 100:
        return []
    if place == "cookie":
        return [Way("Cookie", f"{name}=")]
    if place != "header" or not may_hold_a_token(name):
        return []
    if name.lower() != "authorization":
        return [Way(name, "")]
    # Swagger has no field for the word before the token, so people put it in the description.
    description = text if isinstance(text := scheme.get("description"), str) else ""
    said = re.search(r"""["'`](Bearer|Token|JWT)\b""", description)
    return [*([Way(prefix=said[1])] if said else []), *USUAL_WAYS]
