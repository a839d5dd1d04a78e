"""Says where answers and the spec disagree. Either may be the wrong one, so none is called a defect."""

import jsonschema_rs
from rest.operations import Operation, Schema
from rest.schemas import rewritten
from toolkit.exchange import Response, is_json


def mismatch(operation: Operation, response: Response) -> str | None:
    documented, status = operation.responses, str(response.status)
    if not documented or not response.succeeded or f"={status}" in response.request.path:  # it chose that
        return None
    if not documented.keys() & {status, "2XX", "DEFAULT"}:
        return f"{operation.label} answers {status}, which is not documented"
    schema = documented.get(status) or documented.get("2XX")
    try:
        if schema and is_json(response.media_type) and response.json is not None:
            jsonschema_rs.Draft202012Validator(rewritten(schema, _readable)).validate(response.json)
    except jsonschema_rs.ValidationError as error:
        # The message would quote the target's data.
        place = "/".join("*" if isinstance(key, int) else key for key in error.instance_path)
        rule = error.schema_path[-1] if error.schema_path else "its schema"
        return f"{operation.label} answers with a body that breaks `{rule}` at /{place}"
    except ValueError:  # the schema or the body is beyond the validator
        pass
    return None


def _readable(schema: Schema) -> Schema:
    """The schema as it holds for an answer, which need not have what is only written."""
    hidden = {name for name, child in schema.get("properties", {}).items() if child.get("writeOnly")}
    return schema | {"required": [name for name in schema.get("required", []) if name not in hidden]}
