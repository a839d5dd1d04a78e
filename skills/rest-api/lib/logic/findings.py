"""Writes a confirmed defect up: its record, its script and the exchanges that showed it.

The script is the oracle's own source with its arguments. Whatever came from the target goes in by `repr`.
"""

import ast
import dataclasses
import inspect
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolkit import obstacles
from toolkit.exchange import Response
from toolkit.finding import Finding, save_script
from toolkit.output import clip, line
from toolkit.scripts import freeze
from toolkit.transcripts import brief, transcript

from logic import listing, session
from logic.model import Check
from logic.session import Api

_WIDTH = 110


def write_up(tool: str, check: Check, api: Api, seen: str, exchanges: list[list[Response]]) -> Finding:
    signature, where = line(check.signature), line(check.where)
    name = f"{where} {check.oracle.__name__}"
    script = save_script(tool, name, where, signature, _script(check, api, signature))
    evidence = script.with_suffix(".txt")
    transcripts = (clip(transcript(each), 2500) for together in exchanges for each in together)
    evidence.write_text("\n".join(transcripts), encoding="utf-8")
    expected, _, basis = " ".join((check.oracle.__doc__ or "").split()).partition(" Basis: ")
    steps = [step for step, _ in itertools.groupby(map(_step, exchanges))]  # a read may have been polled
    return Finding(
        title=f"{where} {signature}",
        severity=check.severity,
        where=where,
        expected=expected,
        actual=line(seen, 2000),
        basis=basis[:1].upper() + basis[1:],
        steps=steps[-15:],
        repro=script,
        files=freeze(script.parent, session, listing, obstacles),
        signature=signature,
        evidence=[str(evidence)],
    )


def _step(together: list[Response]) -> str:
    request, statuses = together[0].request, ", ".join(str(each.status) for each in together)
    how = f", {len(together)} times at once," * (len(together) > 1)
    who = {0: "", None: " with no credential"}.get(
        request.user, f" with credential {(request.user or 0) + 1}"
    )
    return f"Send{who}{how} {line(brief(request), 500)} (answered {statuses})"


def _script(check: Check, api: Api, signature: str) -> str:
    names = list(inspect.signature(check.oracle).parameters)[1:]
    given = [f"{n}={literal(v, 4, len(n))}," for n, v in zip(names, check.arguments, strict=True)]
    call = "\n    ".join([f"check = lambda: {check.oracle.__name__}(", "api,", *given]) + "\n)"
    kinds: dict[str, Any] = {}
    while more := {n: k for n, k in api.kinds.items() if n not in kinds and _mentions(call + repr(kinds), n)}:
        kinds |= more
    refusals = ", expects_refusals=True" * check.expects_refusals
    ending = f"KINDS = {literal(kinds)}\napi = Api(KINDS, credentials={api.credentials!r})\n{call}\n"
    return (
        "#!/usr/bin/env python3\n"
        '"""Prints the signature and exits 1 while the API at PRELUDE_TARGET has this defect."""\n\n'
        f"{_source(check.oracle)}\n\n\n{ending}api.prove({signature!r}, check{refusals})\n"
    )


def _mentions(text: str, kind: str) -> bool:
    return "{{" + kind + "}}" in text or repr(kind) in text


def _source(oracle: Callable[..., None]) -> str:
    """A function's source, after the imports and definitions of its module that it needs."""
    text = Path(inspect.getfile(oracle)).read_text(encoding="utf-8")
    needed = {oracle.__name__, "Api", "Call", "Kind", "Listing"}
    statements = ast.parse(text).body
    definitions = []
    for node in reversed(statements):  # a module defines a name before it uses it
        name = (
            node.targets[0].id
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            else None
        )
        if getattr(node, "name", name) in needed:
            needed |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            definitions.append(ast.get_source_segment(text, node) or "")
    imports = {"logic.listing": {"Listing"}, "logic.session": {"Api", "Call", "Kind"}}
    lines = []
    for node in statements:
        if isinstance(node, ast.Import | ast.ImportFrom) and (used := {a.name for a in node.names} & needed):
            module = getattr(node, "module", None)
            if module in imports:
                imports[module] |= used
            else:
                lines.append(f"from {module} " * bool(module) + f"import {', '.join(sorted(used))}")
    lines += [f"from {module} import {', '.join(sorted(used))}" for module, used in imports.items()]
    return "\n\n\n".join(["\n".join(lines), *reversed(definitions)])


def literal(value: Any, indent: int = 0, lead: int = 8) -> str:
    """Python for a value: defaults left out, a long run of one character as a product, long lines broken."""
    if isinstance(value, str):
        run = re.search(r"(.)\1{39,}", value)
        if run is None:
            return repr(value)
        parts = [literal(value[: run.start()]), f"{run[1]!r} * {len(run[0])}", literal(value[run.end() :])]
        return " + ".join(part for part in parts if part != "''")
    if dataclasses.is_dataclass(value):
        ends, items = (f"{type(value).__name__}(", ")"), []
        for each in dataclasses.fields(value):
            default = each.default_factory() if callable(each.default_factory) else each.default
            if getattr(value, each.name) != default:
                items.append(
                    ("" if default is dataclasses.MISSING else f"{each.name}=", getattr(value, each.name))
                )
    elif isinstance(value, dict):
        ends, items = ("{", "}"), [(f"{key!r}: ", child) for key, child in value.items()]
    elif isinstance(value, list):
        ends, items = ("[", "]"), [("", child) for child in value]
    else:
        return repr(value)
    written = [prefix + literal(child, indent + 4, len(prefix)) for prefix, child in items]
    flat = ", ".join(written).join(ends)
    if "\n" not in flat and indent + lead + len(flat) < _WIDTH:
        return flat
    return "".join(f"\n{' ' * (indent + 4)}{item}," for item in written).join(
        (ends[0], f"\n{' ' * indent}{ends[1]}")
    )
