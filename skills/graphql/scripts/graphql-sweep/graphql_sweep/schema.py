"""Reads the schema, from a file or by introspection."""

import json
from pathlib import Path

from graphql import GraphQLError, GraphQLSchema, build_client_schema, build_schema, get_introspection_query
from toolkit import output
from toolkit.client import Client
from toolkit.errors import TurnedAway, Unfit, UsageError
from toolkit.exchange import Request

_SIZE_LIMIT = 24 << 20
_UNUSABLE = (GraphQLError, TypeError, ValueError, LookupError, AttributeError, RecursionError)


def load(client: Client, source: str) -> GraphQLSchema:
    """A schema in SDL, or the JSON that introspection answers with, in a file or on the target."""
    try:
        if path := client.settings.local(source):
            content = client.get(path, _SIZE_LIMIT).body
        else:
            with Path(source).open("rb") as file:
                content = file.read(_SIZE_LIMIT + 1)
        if len(content) > _SIZE_LIMIT:
            raise ValueError(f"it is larger than {_SIZE_LIMIT >> 20} MB")
        text = content.decode(json.detect_encoding(content))
        if text.lstrip().startswith("{"):
            document = json.loads(text)
            schema = build_client_schema(document.get("data", document), assume_valid=True)
        else:  # a server's own directives are seldom declared in its file
            schema = build_schema(text, assume_valid=True, assume_valid_sdl=True)
        if schema.query_type is None:
            raise ValueError("it has no Query type")
    except (OSError, *_UNUSABLE) as error:
        why = str(error).partition("\n")[0].rstrip(".")
        raise UsageError(
            f"Cannot read the schema {source}: {why}; give --spec SDL or introspection JSON."
        ) from None
    return schema


def introspect(client: Client, path: str) -> GraphQLSchema:
    body = json.dumps({"query": get_introspection_query()}).encode()
    answer = client.send(Request("POST", path, {"Content-Type": "application/json"}, body), 15, _SIZE_LIMIT)
    try:
        return build_client_schema(answer.json["data"], assume_valid=True)
    except _UNUSABLE:
        if obstacle := "answered 403" if answer.status == 403 else answer.obstacle:
            why = client.settings.why_turned_away(obstacle)
            url = client.settings.origin + path
            output.units([output.Unit("operations", f"POST {path}", "POST", url, why=why)])
            raise TurnedAway(f"the schema at {path} could not be read: {why}") from None
        said = answer.detail or f"{answer.status} {answer.message[:120]}"
        raise Unfit(f"introspection at {path} failed ({said}); name a schema file with --spec") from None
