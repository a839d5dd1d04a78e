"""A selfcheck's core: runs a tool as the host does, on a defective target and its clean twin."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from toolkit.practice import PracticeServer


def selfcheck(
    defective: PracticeServer | str,
    clean: PracticeServer | str,
    planted: set[tuple[str, str]],
    scope: Mapping[str, Any],
    variables: Mapping[str, str] | None = None,
    seconds: int = 18,
    afterwards: Callable[[], list[str]] = list,
) -> int:
    """The exit code of the `selfcheck` that is running. `afterwards` may name more that is wrong."""
    with ExitStack() as stack:
        one, other = (t if isinstance(t, str) else stack.enter_context(t).url for t in (defective, clean))
        problems = compare(Path(sys.path[0], "run"), one, other, planted, scope, variables, seconds)
    return conclude(problems + afterwards(), len(planted))


def compare(
    run: Path,
    defective: str,
    clean: str,
    planted: set[tuple[str, str]],
    scope: Mapping[str, Any],
    variables: Mapping[str, str] | None = None,
    seconds: int = 18,
) -> list[str]:
    """What is wrong with the tool. `planted` has the `where` and `signature` of each defect."""
    problems: list[str] = []

    def execute(command: list[str], target: str, folder: str) -> subprocess.CompletedProcess[str]:
        given = {"PRELUDE_TARGET": target, "PRELUDE_SCOPE": json.dumps(scope), "PRELUDE_NONCE": ""}
        environment = {**os.environ, **given, **(variables or {})}
        return subprocess.run(
            [sys.executable, *command], cwd=folder, env=environment, capture_output=True, text=True
        )

    def sweep(target: str, folder: str) -> list[dict[str, Any]]:
        result = execute([str(run), "--max-time", str(seconds)], target, folder)
        if result.returncode:
            problems.append(f"the tool exited {result.returncode}: {result.stderr[-300:]}")
        return [finding for finding in map(json.loads, result.stdout.splitlines()) if "repro" in finding]

    def rerun(name: str, target: str) -> None:
        for finding in findings:
            result = execute([finding["repro"]], target, folder)
            shown = finding["signature"] in result.stdout.splitlines()
            if shown != (name == "defective") or (result.returncode == 0) != (name == "clean"):
                problems.append(
                    f"the script for {finding['title']!r} errs on the {name} target {result.stderr[-300:]}"
                )

    with (
        socket.socket() as closed,
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as other,
        ThreadPoolExecutor(3) as pool,
    ):
        closed.bind(("127.0.0.1", 0))
        findings, false = pool.map(sweep, (defective, clean), (folder, other))
        found = {(finding["where"], finding["signature"]) for finding in findings}
        problems += [f"missed: {' '.join(defect)}" for defect in sorted(planted - found)]
        problems += [f"not planted: {' '.join(defect)}" for defect in sorted(found - planted)]
        problems += [f"found in the clean twin: {finding['title']}" for finding in false]
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        list(pool.map(rerun, ("defective", "clean", "dead"), (defective, clean, dead)))
    return problems


def conclude(problems: list[str], planted: int) -> int:
    """Print the selfcheck's result, and return its exit code."""
    for problem in problems:
        print(f"FAILED: {problem}", file=sys.stderr)
    if not problems:
        print(f"OK: found and proved {planted} planted defects, and none in the clean twin.")
    return 1 if problems else 0
