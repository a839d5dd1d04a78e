"""What a tool is, and how a call is validated, run and written down."""

import asyncio
import difflib
import inspect
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError

from prelude import storage
from prelude.calls.schema import compact
from prelude.channel import Message
from prelude.errors import InfrastructureError, UsageError
from prelude.run.caller import Caller
from prelude.text import one_line

Handler = Callable[[Any, Any], Coroutine[None, None, Message]]


class Arguments(BaseModel):
    # A constraint on strings also makes pydantic refuse lone surrogates, which no file could store.
    model_config = ConfigDict(extra="forbid", str_max_length=16 * 1024 * 1024)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Arguments]
    handler: Handler
    ends_turn: bool = False
    """Whether the call lasts beyond the pilot's turn, and so must not be cancelled with it."""

    @classmethod
    def of(cls, handler: Handler, *, ends_turn: bool = False) -> Self:
        """The handler's name, docstring and `arguments` annotation are the tool's."""
        description = " ".join(inspect.cleandoc(handler.__doc__ or "").split())
        return cls(handler.__name__, description, get_type_hints(handler)["arguments"], handler, ends_turn)


class Table:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def describe(self) -> list[Message]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": compact(tool.arguments.model_json_schema()),
            }
            for tool in self._tools.values()
        ]

    async def call(self, run: Caller, name: str, arguments: object) -> Message:
        """Raises `UsageError` when the call was wrong, with words that let the pilot mend it."""
        if not run.open_to_tools:
            raise UsageError(f"Run {run.id} takes no tool calls now: it is starting or ending.")
        run.journal.transcribe(by=run.caller, tool=name, arguments=arguments)
        try:
            result = await self._dispatch(run, name, arguments)
        except UsageError as error:
            run.journal.transcribe(by=run.caller, tool=name, error=str(error))
            raise
        if run.open_to_tools:
            run.journal.transcribe(
                by=run.caller, tool=name, result={key: result[key] for key in result.keys() - {"image"}}
            )
        return result

    async def _dispatch(self, run: Caller, name: str, arguments: object) -> Message:
        if not (tool := self._tools.get(name)):
            near = difflib.get_close_matches(name[:100], self._tools, 1)
            hint = f"Did you mean {near[0]}?" if near else f"There are {', '.join(self._tools)}."
            raise UsageError(f"There is no tool named {one_line(name, 60)}. {hint}")
        try:
            call = tool.handler(run, tool.arguments.model_validate(arguments))
        except ValidationError as error:
            raise UsageError(f"Wrong arguments for {name}: {storage.explain(error)}.") from error
        if tool.ends_turn:
            return await call
        run.track(task := asyncio.create_task(call))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled():
            raise InfrastructureError(f"Run {run.id} ended during this call.")
        return task.result()
