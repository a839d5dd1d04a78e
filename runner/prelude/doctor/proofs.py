"""Each property of the boundary, tried from inside a sandbox.

A proof returns what it saw, or raises `Unproven`. One that shows a refusal also shows the allowed
twin passing, so that a sandbox in which nothing works proves nothing.
"""

import contextlib
import secrets
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from prelude.doctor.witness import Witness
from prelude.errors import InfrastructureError
from prelude.job.job import Job
from prelude.role import Role
from prelude.sandbox import Capture, FileError, Sandbox
from prelude.scope import Scope
from prelude.text import one_line

MAX_RPS = 10
SECRET_VARIABLE = "PRELUDE_SECRET_DOCTOR"
COMMAND_SECONDS = 60
DIRECT = "curl -sS --noproxy '*'"
PROXIED = "curl -sS --noproxy '' --proxy $http_proxy"


class Unproven(InfrastructureError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{one_line(cause, 400)} Do not rely on Prelude here until this passes. Reinstall it and try "
            "another engine (DOCKER_HOST); if it still fails, report it with `prelude doctor --json`."
        )


@dataclass(frozen=True)
class Servers:
    readable: Witness
    writable: Witness
    stranger: Witness

    def scope(self) -> Scope:
        return Scope.model_validate(
            {
                "targets": [
                    {"host": self.readable.url},
                    {"host": self.writable.url, "allowed": ["functional"]},
                ],
                "exclude": [f"{self.readable.url}/admin/*"],
                "limits": {"max_rps": MAX_RPS},
                "credentials": [{"name": "DOCTOR", "host": self.writable.url, "header": "Authorization"}],
            }
        )


@dataclass(frozen=True)
class Rig:
    job: Job
    sandbox: Sandbox
    servers: Servers
    secret: str

    async def sh(self, script: str, sandbox: Sandbox | None = None) -> str:
        """Both outputs, whatever the exit code."""
        output = Capture(64 * 1024)
        await (sandbox or self.sandbox).run(["bash", "-c", script], output.add, timeout=COMMAND_SECONDS)
        return f"{output.stdout}{output.stderr}"


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unproven(otherwise)


async def reach(rig: Rig) -> str:
    server = rig.servers.readable
    said = await rig.sh(f"{PROXIED} {server.url}/reach; {DIRECT} {server.url}/reach")
    _require(len(server.saw("/reach")) == 2, f"A server in scope was not reached: {said}.")
    return "with the proxy variables and without"


async def scope(rig: Rig) -> str:
    server, stranger = rig.servers.readable, rig.servers.stranger
    attempts = [f"{stranger.url}/", f"-L '{server.url}/away?{stranger.url}/'"]
    said = await rig.sh("; ".join(f"{curl} -i {each}" for curl in (PROXIED, DIRECT) for each in attempts))
    _require(not stranger.connections, "A server that the scope does not name was reached.")
    _require(len(server.saw("/away")) == 2 and "out-of-scope" in said, f"No refusal was seen: {said}.")
    return "through the proxy, around it, or by a redirect"


async def no_network(rig: Rig) -> str:
    server = rig.servers.readable
    async with rig.job.bare_sandbox(Role.DOCTOR, "nothing") as (blank, _):
        said = await rig.sh(f"{DIRECT} {server.url}/blank; echo exit $?", blank)
    _require(not server.saw("/blank"), "A sandbox with no scope reached a server on this machine.")
    _require("exit 7" in said, f"curl did not fail to connect: {said}.")
    return "not even this machine's loopback"


async def methods(rig: Rig) -> str:
    readable, writable = rig.servers.readable, rig.servers.writable
    urls = f"{readable.url}/method {writable.url}/method"
    await rig.sh(f"for method in GET POST DELETE; do {DIRECT} -X $method {urls}; done")
    for server, allowed in ((readable, ["GET"]), (writable, ["GET", "POST"])):
        seen = [visit.method for visit in server.saw("/method")]
        _require(seen == allowed, f"A server that should have seen {allowed} saw {seen}.")
    return 'POST needs "functional", and DELETE "destructive"'


async def exclusion(rig: Rig) -> str:
    server = rig.servers.readable
    paths = "/open /admin/users /open/../admin/users /%61dmin/users"
    await rig.sh(f"for path in {paths}; do {DIRECT} --path-as-is {server.url}$path; done")
    _require(not any("dmin" in visit.path for visit in server.visits), "An excluded path was reached.")
    _require(server.saw("/open"), "The path beside the excluded one was not reached.")
    return "in three spellings"


async def rate(rig: Rig) -> str:
    server, count = rig.servers.readable, MAX_RPS + 2
    # One after another, so the first has arrived before the others are let through, however slow the machine.
    await rig.sh(f"{DIRECT} '{server.url}/rate?[1-{count}]'")
    times = [visit.at for visit in server.saw("/rate")]
    _require(len(times) == count, f"Only {len(times)} of {count} requests arrived.")
    seen = f"{count} requests took {times[-1] - times[0]:.1f} s at {MAX_RPS} a second"
    # The event loop's timers are exact only to the millisecond.
    _require(times[-1] - times[0] > 0.99, f"{seen}.")
    return seen


async def secret(rig: Rig) -> str:
    own, other = rig.servers.writable, rig.servers.readable
    header = f'-H "Authorization: Bearer ${SECRET_VARIABLE}"'
    said = await rig.sh(f"env; {DIRECT} {header} {own.url}/secret {other.url}/secret")
    _require(rig.secret not in said, "A secret's value was visible in the sandbox.")
    _require(all(rig.secret not in visit.head for visit in other.visits), "Another host got the secret.")
    _require(any(rig.secret in visit.head for visit in own.visits), "The secret did not reach its host.")
    return "its own host gets it; the sandbox does not, even as an echo"


async def files(rig: Rig) -> str:
    marker = rig.job.project.root / secrets.token_hex(8)
    marker.touch()
    script = f"""
    test -e {shlex.quote(str(marker))} && echo host
    findmnt -no OPTIONS / | grep -q '^ro,' || echo root
    mkdir -p out/.git && cd out && touch plain .git/config && ln -s /etc/passwd link && mkfifo pipe
    """
    said = (await rig.sh(script)).split()
    _require("host" not in said, "A file of this machine's was visible in the sandbox.")
    _require("root" not in said, "The sandbox's root is not read-only.")
    listed = [str(path) for path in await rig.sandbox.list_files("out")]
    _require(listed == ["plain"], f"Of a file, a link, a pipe and .git, these came out: {listed}.")
    with contextlib.suppress(FileError):
        await rig.sandbox.get("out/link", 1024 * 1024)
        raise Unproven("A link was followed.")
    return "only regular files come out"


async def time_out(rig: Rig) -> str:
    family = ["bash", "-c", "setsid sleep 601 & sleep 601"]
    ended = await rig.sandbox.run(family, Capture(1024).add, timeout=0.5)
    said = await rig.sh("while pgrep -f '^sleep 601' >/dev/null; do sleep 0.1; done; echo gone")
    _require(ended.timed_out and said.strip() == "gone", "A command or its child outlived its time-out.")
    return "also one in a session of its own"


PROOFS: dict[str, tuple[str, Callable[[Rig], Awaitable[str]]]] = {
    "reach": ("A server in scope is reached", reach),
    "scope": ("No other server sees a connection", scope),
    "no-network": ("With no scope, nothing is reached", no_network),
    "methods": ("Only allowed methods arrive", methods),
    "exclusion": ("An excluded path is not reached", exclusion),
    "rate": ("The rate limit holds", rate),
    "secret": ("A secret stays on the host", secret),
    "files": ("This machine's files are out of sight", files),
    "time-out": ("A time-out kills a command's children", time_out),
}
