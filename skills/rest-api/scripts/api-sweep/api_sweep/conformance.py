"""Collects where answers and the spec disagree. Either may be the wrong one, so none is called a defect."""

from typing import Any

import jsonschema_rs
from rest.operations import Operation, Schema
from toolkit.exchange import Ending, Response, is_json

_CHECKS_AN_OPERATION = 20


class Conformance:
    def __init__(self) -> None:
        self.mismatches: dict[Operation, str] = {}
        self._checks: dict[Operation, int] = {}

    def check(self, operation: Operation, response: Response) -> None:
        documented, status = operation.responses, str(response.status)
        if not documented or not response.succeeded or operation in self.mismatches:
            return
        if f"={status}" in response.request.path:
            return  # the request chose it
        self._checks[operation] = self._checks.get(operation, 0) + 1
        if self._checks[operation] > _CHECKS_AN_OPERATION:
            return
        if not documented.keys() & {status, "2XX", "DEFAULT"}:
            self.mismatches[operation] = f"{operation.label} answers {status}, which is not documented"
            return
        schema = documented.get(status) or documented.get("2XX")
        parsed = (
            response.ending is Ending.WHOLE and is_json(response.media_type) and response.json is not None
        )
        if schema and parsed and (error := _violation(schema, response.json)):
            self.mismatches[operation] = f"{operation.label} answers with a body that {error}"


def _violation(schema: Schema, body: Any) -> str | None:
    try:
        jsonschema_rs.Draft202012Validator(_readable(schema)).validate(body)
    except jsonschema_rs.ValidationError as error:
        # The message would quote the target's data.
        place = "/".join("*" if isinstance(key, int) else key for key in error.instance_path)
        return f"breaks `{error.schema_path[-1] if error.schema_path else 'its schema'}` at /{place}"
    except ValueError:  # the schema or the body is beyond the validator
        return None
    return None


def _readable(schema: Schema) -> Schema:
    """The schema as it holds for an answer, which need not have what is only written."""
    result = dict(schema)
    if properties := schema.get("properties"):
        result["properties"] = {name: _readable(child) for name, child in properties.items()}
        result["required"] = [
            n for n in schema.get("required", []) if not properties.get(n, {}).get("writeOnly")
        ]
    if "items" in schema:
        result["items"] = _readable(schema["items"])
    if "anyOf" in schema:
        result["anyOf"] = [_readable(option) for option in schema["anyOf"]]
    return result
