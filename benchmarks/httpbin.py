"""The keyless sweep against Schemathesis, on httpbin 0.10.2 and with the same time.

    python benchmarks/httpbin.py                        Schemathesis with its defaults
    python benchmarks/httpbin.py -- --no-shrink -w 4    and with these options

Each gets its own httpbin, and the same image and rate limit. They run at once, so that a busy machine slows
both alike. The unit is an operation with a defect, since the two group causes differently. Prelude's count
only if their scripts reproduced. Schemathesis's server errors and network errors count as reported.
"""

import argparse
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from prelude.report.model import Report

PRELUDE = [sys.executable, "-m", "prelude"]
AROUND_HTTPBIN = ["flask==3.1.3", "werkzeug==3.1.9", "flasgger==0.9.7.1"]
# These answer with the status, or after the wait, that the request names, so neither side gets credit.
BY_DESIGN = re.compile(r"\w+ /(status|delay)/")
OVERRUN_SECONDS = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


@contextmanager
def httpbin(venv: Path, version: str, port: int) -> Iterator[str]:
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    install = ["install", "--quiet", "--disable-pip-version-check", f"httpbin=={version}", *AROUND_HTTPBIN]
    subprocess.run([str(venv / "bin/pip"), *install], check=True)
    command = [str(venv / "bin/flask"), "--app", "httpbin:app", "run", "-h", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_listening(port):
                if server.poll() is not None:
                    raise SystemExit(f"httpbin did not start. Try: {' '.join(command)}")
                time.sleep(0.1)
            yield f"http://localhost:{port}"
        finally:
            server.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def sweep(project: Path, url: str, seconds: int) -> Report:
    command = [
        *PRELUDE,
        "test",
        url,
        "--scope",
        "scope.json",
        "--pilot",
        "sweep",
        "--max-time",
        f"{seconds}s",
    ]
    done = subprocess.run([*command, "--json"], cwd=project, stdout=subprocess.PIPE)
    if not done.stdout:
        raise SystemExit("The sweep gave no report.")
    return Report.model_validate_json(done.stdout)


def schemathesis(project: Path, url: str, seconds: int, options: list[str]) -> bytes:
    """Its JUnit report. In a sandbox, since it follows redirects to wherever it made httpbin point."""
    run = ["schemathesis", "run", f"{url}/spec.json", "--url", url, "--max-time", str(seconds), *options]
    script = (
        f'timeout -s INT {seconds + OVERRUN_SECONDS} "$@" --report-junit-path junit.xml >&2; cat junit.xml'
    )
    command = [*PRELUDE, "exec", "--scope", "scope.json", "--", "sh", "-c", script, "sh", *run]
    with (project / "schemathesis.log").open("wb") as log:
        junit = subprocess.run(command, cwd=project, stdout=subprocess.PIPE, stderr=log).stdout
    if not junit:
        raise SystemExit(
            f"Schemathesis gave no report.\n{(project / 'schemathesis.log').read_text()[-2000:]}"
        )
    (project / "schemathesis.xml").write_bytes(junit)
    return junit


def failing_operations(junit: bytes) -> tuple[set[str], set[str]]:
    """Those with a server error or a network error, and those that only differ from the spec."""
    said: dict[str, str] = {}
    for case in ElementTree.fromstring(junit).iter("testcase"):
        for outcome in (each for each in case if each.tag in ("failure", "error")):
            name = case.attrib["name"]
            said[name] = f"{said.get(name, '')}\n{outcome.get('message')}\n{outcome.text}"
    broken = {
        name for name, text in said.items() if re.search("(?m)^(- ST101 Server error|Network Error)", text)
    }
    return broken, said.keys() - broken


def describe(name: str, broken: set[str]) -> str:
    true = sorted(each for each in broken if not BY_DESIGN.match(each))
    head = f"{name}: {len(true)} operations, and {len(broken) - len(true)} left out."
    return "\n  ".join([head, *true])


def main() -> None:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    parser.add_argument("options", nargs="*", metavar="OPTION", help="for Schemathesis")
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--project", type=Path, metavar="FOLDER", help="keep both reports here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project, venv = (arguments.project or Path(folder)).resolve(), Path(folder, "venv")
        project.mkdir(parents=True, exist_ok=True)
        with httpbin(venv, "0.10.2", free_port()) as ours, httpbin(venv, "0.10.2", free_port()) as theirs:
            targets = [{"host": url, "allowed": ["functional"]} for url in (ours, theirs)]
            (project / "scope.json").write_text(json.dumps({"targets": targets, "limits": {"max_rps": 200}}))
            with ThreadPoolExecutor() as pool:
                junit = pool.submit(schemathesis, project, theirs, arguments.seconds, arguments.options)
                report = sweep(project, ours, arguments.seconds)
    # Schemathesis does not look at pages, and a breach of HTTP is reported for no one operation.
    defects = [each for each in report.defects if not each.title.startswith(("axe rule", "An answer "))]
    print(describe(f"Prelude, in {len(defects)} findings", {each.where for each in defects}))
    broken, others = failing_operations(junit.result())
    print(describe("Schemathesis", broken))
    print(f"  It reports {len(others)} more for a flaw in the spec, or a difference from it.")


if __name__ == "__main__":
    main()
