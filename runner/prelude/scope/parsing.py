"""Turns the bytes of a scope file into a `Scope`, or into one message that names the line or field."""

import json
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from prelude.errors import UsageError
from prelude.scope.model import Scope
from prelude.scope.soundness import require_sound
from prelude.storage import FORMAT_VERSION, explain
from prelude.text import one_line

MAX_BYTES = 4 * 1024 * 1024

Model = TypeVar("Model", bound=BaseModel)


def parse_scope(data: bytes, name: str) -> Scope:
    scope = parse_document(data, name, Scope, '{"targets": [{"host": "localhost:8000"}]}')
    require_sound(scope, name)
    return scope


def parse_document(data: bytes, name: str, model: type[Model], example: str) -> Model:
    """A JSON file that a person wrote."""
    document = parse_json(data, name)
    if not isinstance(document, dict):
        raise UsageError(f"{name} must hold an object, such as {example}.")
    version = document.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(f"{name} was written for a newer Prelude (format {version}). Upgrade to read it.")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # pydantic names Python's types, and the reader wrote JSON.
        problems = explain(error).replace("valid tuple", "list in [brackets]")
        raise UsageError(f"{name}: {problems}") from error


def parse_json(data: bytes, name: str) -> object:
    """Refuses a repeated key, whose last value would silently replace the first."""

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        members: dict[str, object] = {}
        for key, value in pairs:
            if key in members:
                raise UsageError(
                    f'{name}: the key "{one_line(key, 60)}" appears twice in one object. Keep one.'
                )
            members[key] = value
        return members

    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES >> 20} MiB, which is the limit for a scope.")
    try:
        return json.loads(data, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{name}, line {error.lineno}, column {error.colno}: {error.msg}. "
            "JSON takes straight double quotes, no comments and no comma before a closing bracket."
        ) from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{name} is nested too deeply, or holds a number that is too long.") from error
