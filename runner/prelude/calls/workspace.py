"""Calls that act inside the workbench."""

import base64
import contextlib
import io
from itertools import islice

from pydantic import Field

from prelude.calls.table import Arguments, Call
from prelude.channel import FrameKind, Message
from prelude.errors import UsageError
from prelude.project.evidence import picture_type
from prelude.run.caller import Caller
from prelude.run.run import Run
from prelude.run.workbench import output_path
from prelude.sandbox import Capture, File, FileError

OUTPUT_BYTES = 16_000
KEPT_BYTES = 8 * 1024 * 1024
READ_CHARS = 24_000
MAX_READ_BYTES = 32 * 1024 * 1024
MAX_IMAGE_BYTES = 3 * 1024 * 1024


class Shell(Arguments):
    command: str = Field(min_length=1, max_length=100_000)
    timeout_s: float | None = Field(None, gt=0, le=86_400, description="Default 120; none in the background.")
    background: bool = False
    load: bool = Field(False, description="A load test, at the scope's load rate.")


class Read(Arguments):
    path: str = Field(max_length=1024)
    offset: int = Field(1, ge=1, le=2**31, description="First line.")
    limit: int = Field(400, ge=1, le=2**31, description="Lines.")


class Write(Arguments):
    path: str = Field(max_length=1024)
    content: str


async def shell(run: Caller, arguments: Shell) -> Message:
    """Run bash in /workspace. $PRELUDE_TARGET is the target. Long output is cut, and kept in a file."""
    if arguments.background:
        log = run.workbench.start(arguments.command, timeout=arguments.timeout_s, load=arguments.load)
        return {
            "exit_code": None,
            "stdout": f"Started. Output goes to {log}\n",
            "stderr": "",
            "timed_out": False,
            "truncated": False,
        }
    output, whole = Capture(OUTPUT_BYTES), Capture(KEPT_BYTES)

    async def add(kind: FrameKind, data: bytes) -> None:
        await output.add(kind, data)
        await whole.add(kind, data)

    argv = ["bash", "-c", arguments.command]
    ended = await run.workbench.run(argv, add, timeout=arguments.timeout_s or 120, load=arguments.load)
    if isinstance(run, Run) and not ended.timed_out:
        run.target.shell_ran(arguments.command, ended.exit_code, str(output.stdout), str(output.stderr))
    result = {
        "exit_code": ended.exit_code,
        "stdout": str(output.stdout),
        "stderr": str(output.stderr),
        "timed_out": ended.timed_out,
        "truncated": output.truncated,
    }
    for name in ("stdout", "stderr"):
        if getattr(output, name).dropped:
            # With the disk full there is only the excerpt.
            with contextlib.suppress(FileError):
                path = output_path(name)
                await run.workbench.sandbox.put({path: File(str(getattr(whole, name)).encode())})
                result[f"{name}_file"] = path
    return result | {"cause": ended.cause, "explanation": ended.explanation} if ended.cause else result


async def read(run: Caller, arguments: Read) -> Message:
    """Read lines of a text file, or look at a PNG or JPEG."""
    content = await run.workbench.sandbox.get(arguments.path, MAX_READ_BYTES)
    if media_type := picture_type(content):
        if len(content) > MAX_IMAGE_BYTES:
            raise UsageError(f"The image is over {MAX_IMAGE_BYTES >> 20} MB. Make a smaller one.")
        return {"image": base64.b64encode(content).decode(), "media_type": media_type}
    first = arguments.offset - 1
    text = b"".join(islice(io.BytesIO(content), first, first + arguments.limit)).decode(errors="replace")
    lines = content.count(b"\n") + (not content.endswith(b"\n") and bool(content))
    truncated = len(text) > READ_CHARS or first + arguments.limit < lines
    return {"content": text[:READ_CHARS], "lines": lines, "truncated": truncated}


async def write(run: Caller, arguments: Write) -> Message:
    """Write a text file, making its folders. One that starts with #! is executable."""
    content = arguments.content.encode()
    run.journal.audit("write", path=arguments.path, bytes=len(content))
    await run.workbench.sandbox.put({arguments.path: File(content, executable=content.startswith(b"#!"))})
    return {"path": arguments.path, "bytes": len(content)}


LOOKING: list[Call[Caller]] = [Call.of(shell), Call.of(read)]
CALLS: list[Call[Run]] = [*LOOKING, Call.of(write)]
