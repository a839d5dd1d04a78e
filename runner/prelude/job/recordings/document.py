"""Writes recorded requests as the operations of an OpenAPI document. No I/O."""

import re
from collections import defaultdict
from typing import Any

from prelude.job.recordings import bodies
from prelude.job.recordings.examples import Example, Pairs, words
from prelude.job.recordings.inference import MAX_FIELDS, RECORDED, Inference, Schema, typed
from prelude.job.recordings.templates import template
from prelude.job.recordings.withholding import Secrets, is_secret_name
from prelude.project.redaction.words import looks_random

# As many as the tools read, and one more, so that they say that there is a rest.
MAX_OPERATIONS = 5001
MAX_REQUESTS_EACH, MAX_SEGMENTS = 20, 40

# What a client or a proxy adds to any request, and what would frame or divert one.
_NOT_THE_APIS = re.compile(
    r"(?:sec|accept|content|if|proxy|postman|upgrade|access-control|x-forwarded|x-b3|x-datadog|cf)-.*"
    r"|host|connection|keep-alive|user-agent|referer|origin|cache-control|pragma|priority|dnt|te|range|via"
    r"|expect|upgrade|transfer-encoding|forwarded|x-real-ip|traceparent|tracestate|baggage|sentry-trace"
)

Variant = tuple[Example, dict[str, str]]


def write(examples: list[Example], secrets: Secrets) -> dict[str, Any]:
    spellings: dict[str, tuple[list[str], list[str]]] = {}
    operations: dict[tuple[str, str], list[Variant]] = defaultdict(list)
    for example in sorted(examples, key=lambda each: each.failed):
        parts, values = template(example.path[:MAX_SEGMENTS], secrets)
        shape = re.sub(r"\{\w+\}", "{}", "/".join(parts))
        if (key := (shape, example.method)) in operations or len(operations) < MAX_OPERATIONS:
            _, names = spellings.setdefault(shape, (parts, list(values)))
            operations[key].append((example, dict(zip(names, values.values(), strict=False))))
    base = _base([(spellings[shape][0], variants[0][0].base) for (shape, _), variants in operations.items()])
    paths: dict[str, dict[str, Any]] = defaultdict(dict)
    for (shape, method), variants in operations.items():
        worked = [each for each in variants if not each[0].failed] or variants
        path = "/" + "/".join(spellings[shape][0][len(base) :])
        paths[path][method.lower()] = _operation(worked[:MAX_REQUESTS_EACH], secrets)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Recorded requests", "version": "1"},
        RECORDED: True,
        "servers": [{"url": "/" + "/".join(base)}],
        "paths": dict(paths),
    }


def size(document: dict[str, Any]) -> int:
    return sum(map(len, document["paths"].values()))


def _base(paths: list[tuple[list[str], int]]) -> list[str]:
    """The path in a collection's base URL, which another copy of the API may have or lack."""
    bases = {tuple(parts[:length]) for parts, length in paths}
    return list(base) if len(bases) == 1 and "{" not in "".join(base := bases.pop()) else []


def _operation(variants: list[Variant], secrets: Secrets) -> dict[str, Any]:
    examples, inference = [example for example, _ in variants], Inference(secrets)
    parameters = []
    for name in variants[0][1]:
        values = [typed(value) for _, given in variants if (value := given.get(name))]
        schema = inference.schema("", values) if values else {}
        parameters.append({"in": "path", "name": name, "required": True, "schema": schema | {RECORDED: True}})
    parameters += _query(examples, secrets) + _headers(examples, secrets)
    operation: dict[str, Any] = {"parameters": parameters}
    if media_type := next((each.media_type for each in examples if each.media_type), None):
        sent = [each.body for each in examples if each.media_type == media_type and each.body is not None]
        if media_type in (bodies.FORM, bodies.MULTIPART):
            sent = [{name: typed(value) for name, value in each.items()} for each in sent]
        unread: Schema = {} if "json" in media_type else {"type": "string"}
        schema = inference.schema("", sent) if sent else unread
        operation["requestBody"] = {"content": {media_type: {"schema": schema}}}
    return operation


def _by_name(pairs: Pairs) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, value in pairs[:MAX_FIELDS]:
        found[name].append(value)
    return found


def _query(examples: list[Example], secrets: Secrets) -> list[dict[str, Any]]:
    sent = [_by_name(each.query) for each in examples]
    known = [*sent, *(_by_name(each.switched_off) for each in examples)]
    names = list(dict.fromkeys(name for each in known for name in each if name))[:MAX_FIELDS]
    signs_in, parameters = any("pass" in name.lower() and is_secret_name(name) for name in names), []
    for name in filter(secrets.allows_name, names):
        lists = [[typed(value) for value in each[name]] for each in known if name in each]
        values = lists if any(len(each) > 1 for each in lists) else [each[0] for each in lists]
        schema = Inference(secrets, _names_an_id(name), signs_in=signs_in).schema(name, values)
        is_usual = not is_secret_name(name)
        # A write may do something else without it, as without `dry_run`.
        required = is_usual and examples[0].method not in ("GET", "HEAD") and all(name in e for e in sent)
        schema[RECORDED] = is_usual and name in sent[0]
        parameters.append({"in": "query", "name": name, "required": required, "schema": schema})
    return parameters


def _headers(examples: list[Example], secrets: Secrets) -> list[dict[str, Any]]:
    """Credentials come from the scope alone, so a header that holds one is left out whole."""
    sent = [{name.lower(): value for name, value in each.headers} for each in examples]
    parameters = []
    for name, value in dict(examples[0].headers[:MAX_FIELDS]).items():
        lower = name.lower()
        if not re.fullmatch(r"[a-z0-9_-]+", lower) or _NOT_THE_APIS.fullmatch(lower) or is_secret_name(name):
            continue
        if not secrets.allows_name(name) or (lower == "accept" and "json" not in value):
            continue
        is_id = _names_an_id(name)
        is_plain = is_id or lower == "accept" or len(value) < 8 or not looks_random(value)
        # Each request needs one of its own, which the tools make up when they have no example.
        is_once = "idempotency" in lower or words(name)[-2:-1] in (["request"], ["correlation"])
        schema = Inference(secrets, is_id, hidden=is_once or not is_plain).schema(name, [value])
        if "examples" in schema or is_once:
            schema = {"type": "string"} if is_once else schema
            required = all(lower in each for each in sent)
            schema[RECORDED] = True
            parameters.append({"in": "header", "name": name, "required": required, "schema": schema})
    return parameters


def _names_an_id(name: str) -> bool:
    return not {"id", "ids", "uuid", "guid", "tenant"}.isdisjoint(words(name)[-1:])
