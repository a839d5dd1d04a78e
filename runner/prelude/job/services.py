"""Runs someone else's image as a server, with no network beyond the scope."""

import contextlib
from collections.abc import AsyncIterator, Callable

from prelude.job.job import Job
from prelude.job.spec import SandboxSpec
from prelude.role import Role
from prelude.sandbox import Capture, Sandbox, ServiceContainer

BUNDLE = "/run/prelude/ca.pem"


@contextlib.asynccontextmanager
async def running(
    job: Job, image: str, port: int, on_output: Callable[[bytes], None]
) -> AsyncIterator[tuple[Sandbox, ServiceContainer]]:
    """The sandbox in whose network it listens on `port`, and the service itself."""
    is_alone = len(job.scope.targets) + len(job.scope.egress_allowlist) == 1
    spec = SandboxSpec(Role.TARGET, "nothing" if is_alone else "scope", image="python", own_ports=[port])
    async with job.sandbox(spec) as (guest, _):
        service = job.runtime.service(guest)
        try:
            env, files = ({}, {}) if is_alone else await _way_out(guest)
            await service.start(image, env, files, on_output)
            yield guest, service
        finally:
            await service.close()


async def _way_out(guest: Sandbox) -> tuple[dict[str, str], dict[str, bytes]]:
    """The variables and files that lead to what else the scope names."""
    printed = Capture(64_000)
    await guest.run(["printenv"], printed.add, timeout=60)
    pairs = (line.partition("=") for line in str(printed.stdout).splitlines())
    env = {name: value for name, _, value in pairs if name.lower().endswith("_proxy") or value == BUNDLE}
    return env, {BUNDLE[1:]: await guest.get(BUNDLE, 4_000_000)}
