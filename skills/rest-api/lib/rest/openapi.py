"""Reads the operations out of Swagger 2 and OpenAPI 3, forgiving what can be forgiven."""

import re
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from toolkit.exchange import is_json

from rest.documents import Documents
from rest.operations import RECORDED, VARIABLE, Operation, Parameter, Schema
from rest.schemas import concrete, inline, kind, small_json

MAX_OPERATIONS = 5000
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_METHODS = ("get", "head", "options", "post", "put", "patch", "delete")
_SEPARATORS = {"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "spaceDelimited": " ", "pipeDelimited": "|"}
# Such as `{id:int}`, `{id?}`, `{*rest}`, `:id` and `<int:id>`.
_ROUTER_VARIABLE = re.compile(
    r"\{\*{0,2}(\w+)(?:\?|:(?:[^{}]|\{[\d,]+\}){1,200})?\}|(?<=/):(\w+)|<(?:\w+:)?(\w+)>"
)
# These carry credentials, frame the request, or change its method or its host.
_RESERVED = re.compile(
    r"authorization|cookie|host|connection|upgrade|expect|te|content-(type|length)|transfer-encoding"
    r"|proxy-.*|prelude-.*|_method|x-.*method.*",
    re.IGNORECASE,
)


def is_spec(content: Any) -> bool:
    if not isinstance(content, dict):
        return False
    return ("openapi" in content or "swagger" in content) and isinstance(content.get("paths"), dict)


def declared_prefixes(holder: dict[str, Any]) -> list[str]:
    """The paths of the servers of a spec, a path or an operation. Their hosts are never used."""
    servers = [{"url": holder["basePath"]}] if holder.get("basePath") else _sequence(holder.get("servers"))
    return list(dict.fromkeys(_path_of(_mapping(server)) for server in servers[:5]))


def _path_of(server: dict[str, Any]) -> str:
    def default(match: re.Match[str]) -> str:
        value = _mapping(_mapping(server.get("variables")).get(match[1])).get("default")
        return str(value) if isinstance(value, str | int | float) else ""

    url = VARIABLE.sub(default, _text(server.get("url")))
    try:
        # People leave the scheme out, as in `api.shop.example/v1`.
        url = f"//{url}" if re.match(r"[\w-]+(\.[\w-]+)*(\.[a-z]{2,}|:\d+)(/|$)", url[:300]) else url
        path = urlsplit(url).path.removeprefix(".").strip("/")
    except ValueError:
        return ""
    return f"/{path}" if path else ""


def read_operations(documents: Documents) -> list[Operation]:
    operations: list[Operation] = []
    for path, raw in _mapping(documents.follow(documents.content["paths"], siblings=True)).items():
        if path.startswith("x-") or len(operations) >= MAX_OPERATIONS:
            continue
        item = _mapping(documents.follow(raw, siblings=True))
        for method in ("trace", "query", *_mapping(item.get("additionalOperations"))):
            if method in item or method not in ("trace", "query"):
                documents.gap(f"{method.upper()} {path}", "no tool sends that method")
        for method in _METHODS:
            if isinstance(item.get(method), dict):
                node = _mapping(documents.follow(item[method], siblings=True))
                operations.append(operation := Operation(method.upper(), path))
                operation.server = next(iter(declared_prefixes(node) or declared_prefixes(item)), None)
                operation.is_recorded = documents.content.get(RECORDED) is True
                _fill(operation, documents, node, item)
    return operations


def _fill(operation: Operation, documents: Documents, node: dict[str, Any], item: dict[str, Any]) -> None:
    operation.description = f"{_text(node.get('summary'))} {_text(node.get('description'))}"[:2000]
    listed = [raw for each in (item, node) for raw in _sequence(documents.follow(each.get("parameters")))]
    parameters = [_mapping(documents.follow(raw)) for raw in listed]
    declared = {(_text(each.get("in")), _text(each.get("name"))): each for each in parameters}
    operation.path = _template(operation.path, [name for location, name in declared if location == "path"])
    for name in operation.items:
        if ("path", name) not in declared:
            documents.flaw(f"{operation.path} does not declare its variable {name}")
            declared["path", name] = {}

    consumes = [_text(t) for t in _sequence(node.get("consumes") or documents.content.get("consumes"))]
    form: Schema = {"type": ["object"], "properties": {}, "required": []}
    for (location, name), parameter in declared.items():
        encoded = _mapping(next(iter(_mapping(parameter.get("content")).values()), None))
        schema = _schema(documents, encoded or parameter, (encoded or parameter).get("schema", parameter))
        required = parameter.get("required") is True or location == "path"
        if location == "body":
            operation.body, operation.media_type = schema, _preferred(consumes)
        elif location == "formData":
            form["properties"][name] = schema
            form["required"] += [name] if required else []
            upload = MULTIPART in consumes or schema.get("format") == "binary"
            operation.body = form
            operation.media_type = MULTIPART if upload or operation.media_type == MULTIPART else FORM
        elif _can_send(operation, location, name):
            separator = _separator(parameter, swagger="swagger" in documents.content)
            description = _text(parameter.get("description"))[:500]
            whole = Parameter(location, name, schema, required, separator, description)
            operation.parameters += [whole] if encoded else _spread(whole, parameter)

    if content := _mapping(_mapping(documents.follow(node.get("requestBody"))).get("content")):
        operation.media_type = _preferred(list(content))
        media = _mapping(content.get(operation.media_type) or next(iter(content.values())))
        operation.body = _schema(documents, media, media.get("schema"))
    if not operation.writes:
        operation.body = None

    for status, raw in islice(_mapping(documents.follow(node.get("responses"))).items(), 100):
        response = _mapping(documents.follow(raw)) if status.startswith("2") else {}
        as_json = (each for name, each in _mapping(response.get("content")).items() if is_json(name))
        answered = _mapping(next(as_json, response)).get("schema")
        operation.responses[status.upper()] = inline(documents, answered) if answered else None


def _template(path: str, declared: list[str]) -> str:
    """With its variables as OpenAPI spells them, where a router's own spelling has got into the spec."""

    def respell(match: re.Match[str]) -> str:
        name = match[1] or match[2] or match[3]
        return f"{{{name}}}" if name in declared else match[0]

    return "/" + re.split(r"\{\?|[?#]", _ROUTER_VARIABLE.sub(respell, path))[0].lstrip("/")


def _schema(documents: Documents, holder: dict[str, Any], raw: Any) -> Schema:
    """The schema of a parameter or a media type, with the examples that stand beside it."""
    schema = inline(documents, raw)
    named = [_mapping(documents.follow(e)) for e in islice(_mapping(holder.get("examples")).values(), 3)]
    given = [holder.get("example"), *(each.get("value") for each in named)]
    if examples := [e for e in given if e is not None and small_json(e)]:
        schema["examples"] = examples + schema.get("examples", [])
    return schema


def _can_send(operation: Operation, location: str, name: str) -> bool:
    if location == "path":
        return name in operation.items
    if location == "header":
        return bool(re.fullmatch(r"[A-Za-z0-9_-]+", name)) and not _RESERVED.fullmatch(name)
    return location == "query" and name not in ("", "_method")


def _separator(parameter: dict[Any, Any], swagger: bool) -> str | None:
    if swagger:
        return _SEPARATORS.get(_text(parameter.get("collectionFormat")) or "csv")
    style = _text(parameter.get("style")) or "form"
    return None if parameter.get("explode", style == "form") else _SEPARATORS.get(style, ",")


def _spread(parameter: Parameter, raw: dict[Any, Any]) -> list[Parameter]:
    """An object in the query is one parameter for each of its properties."""
    schema = concrete(parameter.schema)
    if parameter.location != "query" or kind(schema) != "object":
        return [parameter]
    properties = schema.get("properties") or {"a": schema.get("additionalProperties", {})}
    deep = raw.get("style") == "deepObject"
    required = schema.get("required", []) if parameter.required else []
    return [
        Parameter("query", f"{parameter.name}[{name}]" if deep else name, child, name in required)
        for name, child in properties.items()
    ]


def _preferred(media_types: list[str]) -> str:
    usable = [t for t in media_types if re.fullmatch(r"[\w.+-]+/[ -)+-~]+", t, re.ASCII)]
    ranked = sorted(
        usable, key=lambda t: (t != "application/json", not is_json(t), t != FORM, t != MULTIPART)
    )
    return ranked[0] if ranked else "application/json"


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _sequence(value: Any) -> list[Any]:
    return value[:300] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
