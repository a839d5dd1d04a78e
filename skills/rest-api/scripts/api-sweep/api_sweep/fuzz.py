"""Describes operations to Schemathesis, and fits what it generates onto their ordinary cases."""

import json
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from rest.cases import ABSENT, TAG, Case, Own, Slot, leaves, schema_at
from rest.operations import Operation, Schema
from rest.safety import asks_to_wait, identity_of
from rest.samples import ADDRESSES, address_kind
from rest.schemas import rewritten


def has_inputs(operation: Operation) -> bool:
    varied = ("query",) if operation.writes else ("query", "path")
    return operation.body is not None or any(p.location in varied for p in operation.parameters)


class Fuzzer:
    def __init__(self, operations: list[Operation]) -> None:
        self.served: set[Operation] = set()
        self._operations = operations
        self._lock = threading.Lock()
        # Hypothesis keeps caches in the working directory, which is not ours to litter.
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        with tempfile.TemporaryFile("w+") as documents:
            json.dump([_document(operation) for operation in operations], documents)
            documents.seek(0)
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("generator.py"))],
                stdin=documents,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self._scratch.name,
            )

    def next_batch(self) -> tuple[Operation, list[dict[str, Any]]] | None:
        """Waits for a batch; None when there are no more."""
        assert self._process.stdout
        with self._lock:
            line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            return None
        index, batch = json.loads(line)
        if batch:
            self.served.add(self._operations[index])
        return self._operations[index], batch

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()


def fit(generated: dict[str, Any], base: Case) -> Case:
    """The generated input, keeping the ordinary case's own objects and tag, and naming no real address."""
    operation = base.operation
    declared = {
        name: value for name, value in generated["query"].items() if operation.parameter("query", name)
    }
    case = base.put(("query",), declared)
    if not operation.writes and not any(isinstance(value, Own) for value in base.parts["path"].values()):
        case = case.put(("path",), base.parts["path"] | generated["path"])
    if operation.body is not None:
        case = case.put(("body",), generated.get("body", ABSENT))
    for slot, value in reversed(list(case.leaves())):
        address = address_kind(slot, schema_at(operation, slot) or {})
        if asks_to_wait(slot):
            case = case.put(slot, base.get(slot))
        elif address and isinstance(value, str) and ("." in value or ":" in value):
            case = case.put(slot, ADDRESSES[address])
    for slot in case.changes(base) if operation.writes else []:
        if (identity := identity_of(slot)) and _has_room(case, identity):
            case = case.put(identity, base.get(identity))
    ordinary = list(leaves(base.parts.get("body"), ("body",)))
    tagged = [slot for slot, value in ordinary if isinstance(value, str) and TAG in value]
    for slot in tagged[:1] + [slot for slot, value in ordinary if isinstance(value, Own)]:
        if _has_room(case, slot):
            case = case.put(slot, base.get(slot))
    return case


def _has_room(case: Case, slot: Slot) -> bool:
    return isinstance(case.get(slot[:-1]), list if isinstance(slot[-1], int) else dict)


def _document(operation: Operation) -> dict[str, Any]:
    """A spec of this one operation: already repaired, and without a server."""
    described: dict[str, Any] = {
        "parameters": [
            {"in": p.location, "name": p.name, "required": p.required, "schema": rewritten(p.schema, _plain)}
            for p in operation.parameters
            if p.location != "header"
        ],
        "responses": {"200": {"description": ""}},
    }
    if operation.body is not None:
        content = {"application/json": {"schema": rewritten(operation.body, _plain)}}
        described["requestBody"] = {"required": True, "content": content}
    paths = {operation.path: {operation.method.lower(): described}}
    return {"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": paths}


def _plain(schema: Schema) -> Schema:
    """Without binary values, which JSON cannot carry here, and with a lone type spelt the usual way."""
    result = {key: value for key, value in schema.items() if (key, value) != ("format", "binary")}
    if len(result.get("type", [])) == 1:
        result["type"] = result["type"][0]
    return result
