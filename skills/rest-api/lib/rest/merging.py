"""Joins the operations of several specs. A recorded request becomes an example of the one that it fits."""

from dataclasses import replace

from rest.operations import RECORDED, VARIABLE, Operation, Parameter, Schema


def merged(operations: list[Operation]) -> list[Operation]:
    """Where two describe one operation, the first counts."""
    kept: dict[tuple[str, str], Operation] = {}
    described: dict[tuple[str, int], list[Operation]] = {}
    for operation in sorted(operations, key=lambda each: each.is_recorded):
        parts = _parts(operation)
        peers = described.setdefault((operation.method, len(parts)), [])
        fitting = [each for each in peers if _fits(parts, _parts(each))] if operation.is_recorded else []
        if fitting:
            _seed(min(fitting, key=lambda each: len(each.items)), operation)
        elif (key := (operation.method, operation.prefix + operation.path)) not in kept:
            kept[key] = operation
            peers += [] if operation.is_recorded else [operation]
    return list(kept.values())


def _parts(operation: Operation) -> list[str]:
    return (operation.prefix + operation.path).strip("/").split("/")


def _fits(recorded: list[str], described: list[str]) -> bool:
    return all(ours == theirs or "{" in theirs for ours, theirs in zip(recorded, described, strict=True))


def _seed(operation: Operation, recorded: Operation) -> None:
    given = {(each.location, each.name): each for each in recorded.parameters if each.location != "path"}
    for ours, theirs in zip(_parts(recorded), _parts(operation), strict=True):
        if variable := VARIABLE.fullmatch(theirs):
            literal = Parameter("path", "", {"examples": [ours], RECORDED: True})
            given["path", variable[1]] = recorded.parameter("path", ours.strip("{}")) or literal
    for index, parameter in enumerate(operation.parameters):
        names = (name for name in given if name[0] == parameter.location)
        if name := next((each for each in names if each[1].lower() == parameter.name.lower()), None):
            schema = _with_examples(parameter.schema, given.pop(name).schema)
            operation.parameters[index] = replace(parameter, schema=schema)
    operation.parameters += [
        replace(each, required=False) for each in given.values() if each.location != "path"
    ]
    if operation.body is not None and recorded.body is not None:
        operation.body = _with_examples(operation.body, recorded.body)
    elif recorded.body is not None:
        operation.body, operation.media_type = recorded.body, recorded.media_type
    operation.is_recorded = True


def _with_examples(schema: Schema, recorded: Schema) -> Schema:
    seeded = schema | {RECORDED: bool(recorded.get(RECORDED) or schema.get(RECORDED))}
    if "examples" in recorded:
        seeded["examples"] = [*recorded["examples"], *schema.get("examples", [])]
    if "anyOf" in schema:
        seeded["anyOf"] = [_with_examples(option, recorded) for option in schema["anyOf"]]
    elif "properties" in recorded and "object" in schema.get("type", ["object"]):
        own, theirs = schema.get("properties", {}), recorded["properties"]
        shared = {name: _with_examples(own[name], theirs[name]) for name in own if name in theirs}
        seeded["properties"] = own | theirs | shared
    elif "items" in recorded and "items" in schema:
        seeded["items"] = _with_examples(schema["items"], recorded["items"])
    return seeded
