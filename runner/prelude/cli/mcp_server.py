"""Serves the tool table over stdio, for one run at a time. Every call is the daemon's to carry out."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
import threading
import time
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from pydantic import Field, ValidationError

from prelude import __version__, storage
from prelude.calls import PILOT_CALLS
from prelude.calls.table import Arguments
from prelude.cli import context
from prelude.cli.mcp_grant import Grant
from prelude.daemon import client
from prelude.errors import InfrastructureError, PreludeError, UsageError

START = "test_start"
PARENT_CHECK_SECONDS = 0.5
INSTRUCTIONS = (
    "Prelude tests a target from inside a sandbox, and proves each defect with a script. "
    f"Call {START}, follow the brief that it returns, and end with test_finish."
)


class Start(Arguments):
    target: str | None = Field(
        None,
        max_length=2048,
        description="A URL in the user's scope, cli:COMMAND, or demo. Default: the one that the user set up.",
    )
    goal: str | None = Field(None, max_length=10_000, description="What to find out, in the user's words.")


class Session:
    def __init__(self, grant: Grant) -> None:
        self._grant = grant
        self._run: str | None = None
        self._starting = asyncio.Lock()

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        start = types.Tool(
            name=START,
            description="Start a test run, which the other tools then act in. Returns the brief to follow.",
            input_schema=Start.model_json_schema(),
        )
        return types.ListToolsResult(tools=[start, *(types.Tool(**tool) for tool in PILOT_CALLS.describe())])

    async def call_tool(
        self, request: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name == START:
                async with self._starting:
                    return _text(await self._start(request, call.arguments or {}))
            return _present(await self._call(call.name, call.arguments or {}))
        except PreludeError as error:
            return _text(str(error), is_error=True)

    async def _start(self, request: ServerRequestContext[Any], arguments: dict[str, Any]) -> str:
        try:
            wanted = Start.model_validate(arguments)
        except ValidationError as error:
            raise UsageError(f"Wrong arguments for {START}: {storage.explain(error)}.") from error
        if self._run and any(job["id"] == self._run for job in client.ask(context.home(), "jobs") or ()):
            raise UsageError(f"Run {self._run} is under way. End it with test_finish first.")
        order = self._grant.order(wanted.target, wanted.goal)
        with contextlib.ExitStack() as held:
            # Not in a thread: reaching the daemon changes the working folder for a moment.
            connection = held.enter_context(client.reach(context.home()))
            connection.send(op="test", order=order, ends_with_connection=True)
            for step in itertools.count():
                event = await asyncio.to_thread(connection.receive)
                self._run = event["run"]
                if event["event"] == "ready" or event["event"] == "finished":
                    break
                if event["event"] == "note" or event["event"] == "build":
                    await request.session.report_progress(step, message=event["text"])
            threading.Thread(target=_hold, args=(connection,), daemon=True).start()
            held.pop_all()
        if event["event"] == "finished":
            raise InfrastructureError(" ".join(["The run ended as it began.", *event["report"]["reasons"]]))
        assert event["event"] == "ready"
        return f"Run {self._run}\n\n{event['brief']}"

    async def _call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if not (self._run and (connection := client.find(context.home()))):
            raise UsageError(f"No run is under way. Start one with {START}.")
        # A cancelled call hangs up, at which the daemon ends its command.
        with connection:
            answer = await asyncio.to_thread(
                connection.ask, "call", run=self._run, tool=tool, arguments=arguments
            )
        if "error" in answer:
            raise UsageError(answer["error"])
        return dict(answer["result"])


async def serve(grant: Grant) -> None:
    session = Session(grant)
    server: Server[Any] = Server(
        "prelude",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=session.list_tools,
        on_call_tool=session.call_tool,
    )
    # Python's own handler would wait for a read of stdin to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _hold(connection: client.Connection) -> None:
    """Keep a run's connection open until the run ends. The daemon stops the run if it closes first."""
    with connection, contextlib.suppress(PreludeError, OSError):
        while connection.receive()["event"] != "done":
            pass


def _end_with_parent(parent: int) -> None:
    """A dead client's stdin stays open while any other process that it started holds the pipe."""
    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_SECONDS)
    os._exit(0)


def _present(result: dict[str, Any]) -> types.CallToolResult:
    if "image" in result:
        return types.CallToolResult(
            content=[types.ImageContent(data=result["image"], mime_type=result["media_type"])]
        )
    return _text(json.dumps(result, ensure_ascii=False))


def _text(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
