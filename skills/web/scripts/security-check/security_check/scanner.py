"""Runs Wapiti on given URLs.

Wapiti never crawls here, since it would submit any form, and it attacks only by GET. Its modules whose
payloads name other hosts (ssrf, xxe, xss, crlf, redirect, blindsql) or that download lists are never used.
"""

import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

MODULES = {"sql": "SQL Injection", "file": "Path Traversal", "exec": "Command execution"}
INTRUSIVE = ("file", "exec")


class Hit(NamedTuple):
    path: str
    parameter: str
    info: str
    request: str


def scan(
    module: str, origin: str, paths: Sequence[str], headers: Mapping[str, str], seconds: float
) -> list[Hit]:
    """Raises `subprocess.SubprocessError` when Wapiti fails or runs out of time."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        # Without this list, Wapiti downloads one as it starts, whichever modules are chosen.
        Path(folder, "apps.json").write_text("{}")
        command = ["wapiti", "--url", origin + paths[0], "--scope", "domain", "--depth", "0"]
        command += [f"--start={origin}{path}" for path in paths[1:]]
        command += [f"--header={name}: {value}" for name, value in headers.items()]
        command += ["--module", f"{module}:get", "--verify-ssl", "1", "--no-bugreport"]
        # The payloads for remote inclusion name this, and by default it is a public host.
        command += ["--endpoint", f"{origin}/"]
        command += ["--store-session", folder, "--store-config", folder]
        command += ["--format", "json", "--output", str(report)]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True)
        if not report.exists():
            raise subprocess.SubprocessError("it wrote no report")
        found = json.loads(report.read_text())["vulnerabilities"].get(MODULES[module], [])
    # "Possible" is how it words a warning or an error page that proves nothing.
    return [
        Hit(each["path"], each["parameter"], each["info"], each["http_request"].partition("\n")[0])
        for each in found
        if not each["info"].startswith("Possible")
    ]
