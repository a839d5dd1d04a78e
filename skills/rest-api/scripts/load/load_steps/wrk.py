"""Runs one step with wrk, at a pace that stays under the scope's limit."""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path

from toolkit.client import Client
from toolkit.proof import Inconclusive

_LADDER = (1, 4, 16, 32)
WINDOW = 1.15  # the proxy's second, and a margin


@dataclass(frozen=True)
class Step:
    connections: int
    rps: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    errors: int


@dataclass(frozen=True)
class Failures:
    """Those of a step's errors that are not the shedding of load."""

    crashed: int = 0  # status 500
    starved: int = 0  # status 503, for want of a database connection


def ladder(max_rps: float) -> list[tuple[int, int]]:
    """The connections and the pause of each step. The rate rises evenly, to just under the limit."""
    counts = [count for count in _LADDER if count == 1 or count * 4 <= max_rps]
    return [(count, _pause_ms(count, max_rps * n / len(counts))) for n, count in enumerate(counts, start=1)]


def _pause_ms(connections: int, max_rps: float) -> int:
    """Between a connection's requests, so that no window of the proxy's holds more than the limit."""
    each = max_rps / connections
    return math.ceil(1000 * WINDOW / max(math.floor(each) - 1, min(each, 1) / 2))


def measure(client: Client, path: str, connections: int, seconds: int, pause: int) -> tuple[Step, Failures]:
    """Raises `Inconclusive` when the step says nothing about the target."""
    settings = client.settings
    command = ["wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}s"]
    command += [f"--timeout={seconds}s", f"--script={Path(__file__).with_name('step.lua')}"]
    headers = {"User-Agent": "prelude-load", "Host": settings.target.netloc} | client.signed_in()
    command += [f"--header={name}: {value}" for name, value in headers.items()]
    # With no port, wrk looks the scheme up in /etc/services, which the image lacks.
    port = "" if settings.target.port else ":443" if settings.target.scheme == "https" else ":80"
    command += [settings.origin + port + path, "--", str(pause)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=seconds + 10)
    if done.returncode:
        raise Inconclusive(f"wrk failed: {done.stderr.strip()}")
    seen = json.loads(done.stdout.splitlines()[-1])
    if seen["ours"]:
        raise Inconclusive("Prelude's proxy refused or lost requests; the window for load may have closed")
    if seen["waited"]:
        raise Inconclusive("requests waited at the scope's rate limit, and that time is not the target's")
    if not seen["answers"]:
        raise Inconclusive(f"nothing was answered within {seconds} s")
    p50, p95, p99 = (round(seen[name] / 1000, 1) for name in ("p50", "p95", "p99"))
    rps = round(seen["answers"] / seen["seconds"], 1)
    step = Step(connections, rps, p50, p95, p99, seen["failed"] + seen["lost"])
    return step, Failures(seen["crashed"], seen["starved"])
