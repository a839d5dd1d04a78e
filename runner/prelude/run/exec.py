"""One command in a fresh sandbox."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from prelude.channel import FrameKind
from prelude.job.job import Job
from prelude.job.orders import ExecOrder
from prelude.job.spec import Needs, Resources
from prelude.knowledge import skills
from prelude.role import Role
from prelude.sandbox import Exit


class Exec:
    def __init__(self, order: ExecOrder, resources: Resources) -> None:
        self._order = order
        self.job = Job(order, resources, order.scope, Needs(tools_image=order.image))

    async def execute(
        self, stdin: AsyncIterator[bytes], on_output: Callable[[FrameKind, bytes], Awaitable[None]]
    ) -> Exit:
        order = self._order
        async with self.job as job:
            await job.queue("commands")
            installed = await asyncio.to_thread(skills.installed, job.settings)
            async with job.bare_sandbox(Role.EXEC, "scope") as (sandbox, gate):
                await sandbox.put(installed.for_sandbox(), seal="/skills")
                job.journal.audit(
                    "command",
                    sandbox=Role.EXEC,
                    argv=order.argv,
                    load=order.load,
                    scope=job.scope.digest,
                    images=dict(job.images),
                )
                with gate.load() if order.load else contextlib.nullcontext():
                    return await sandbox.run(
                        order.argv, on_output, timeout=None, stdin=stdin, max_output=None
                    )
