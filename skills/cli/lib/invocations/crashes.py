"""Reads a crash from what a run left, and names its cause. No I/O."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from invocations.result import Result

TRACEBACK = "Traceback (most recent call last)"

_FRAME = re.compile(r'(?m)^[ |]*File "(.+)", line (\d+), in (\S+)|^│ (\S+):(\d+) in (\S+)')
_RAISED = re.compile(r"(?m)^(?:\w+\.|<locals>\.)*([A-Za-z_]\w*)(?:: .*|:?)$")
_LIBRARY = re.compile(r"(?:site|dist)-packages/([^/]+)")
_SCAFFOLDING = re.compile(r"^<|/python3[\d.]*/(?!(site|dist)-packages)|-packages/(click|typer|fire|docopt)\b")
_USERS_CODE = re.compile(r"^<(string|stdin)>$|(^|/)(input|données 龙井)\.\w+$")
# Each is mended once, around the whole program, wherever it is raised.
_EVERYWHERE = ("BrokenPipeError", "UnicodeDecodeError", "UnicodeEncodeError")
_SANDBOX = re.compile(
    r"Read-only file system|No space left|File too large|MemoryError|Cannot allocate|can't start new"
    r" thread|Network is unreachable|name resolution|Name or service not known|Connection ?(refused|Error)"
    r"|ProxyError|URLError|Inappropriate ioctl|/dev/tty|\$?DISPLAY|No module named|EOF when reading a line"
    r"|out of memory"
)
# For other runtimes: the line that announces a crash, with its place or its kind as the group.
_PANICS = (
    re.compile(r"(?m)^thread '.*'.* (panicked at (?:'.*', )?\S+?):\d+"),
    re.compile(r"(?m)^(panic: [^\d\[\n\"']{1,60})(?s:.*)^goroutine \d+"),
    re.compile(r"(?m)^(fatal error: [^\d\[\n\"']{1,60})(?s:.*)^(?:goroutine \d+|runtime stack:)"),
    re.compile(r'(?m)^Exception in thread ".*" ([\w.$]+).*\n\s+at '),
    re.compile(r"(?m)^(\w*Error)\b.*\n\s+at .*:\d+:\d+"),
    re.compile(r"(?m)^\S+\.rb:\d+:(in [`'].+?'): .*\n\s+from "),
)


@dataclass(frozen=True)
class Crash:
    signature: str
    place: str
    """Crashes that share this, or the signature, have one cause."""
    message: str
    marks: tuple[str, ...]
    """What the error output and the system's cause hold whenever it happens."""
    by_the_system: bool = False

    @property
    def is_the_sandboxs(self) -> bool:
        """For want of a network, a terminal, room or an optional package."""
        return bool(_SANDBOX.search(self.message))


def read(result: Result, command: str) -> Crash | None:
    if result.ending != "exited":
        return None
    if TRACEBACK in result.stderr:
        return _python(result.stderr)
    for pattern in _PANICS:
        if found := pattern.search(result.stderr):
            return Crash(found[1].strip(), found[1], found[0].splitlines()[0], (found[1],))
    if result.cause:
        name, last = f"{result.cause} in {command}", [result.cause, *result.stderr.strip().splitlines()][-1]
        return Crash(name, name, last, (result.cause,), by_the_system=True)
    return None


def _python(stderr: str) -> Crash | None:
    last = stderr.rpartition(TRACEBACK)[2]
    found = list(_FRAME.finditer(last))
    frames = [[part for part in each.groups() if part] for each in found]
    raised = _RAISED.search(last, found[-1].end()) if found else None
    # An interpreter that shows the traceback of the code that it was given is doing its job.
    if not raised or _USERS_CODE.search(frames[0][0]) or _USERS_CODE.search(frames[-1][0].strip("<")):
        return None
    kind = raised[1]
    if kind in _EVERYWHERE:
        return Crash(kind, kind, raised[0], (TRACEBACK, kind))
    file, line, function = _own(frames)[-1]
    name = PurePosixPath(file).name
    return Crash(
        f"{kind} in {name}, {function}", f"{file}:{line}", raised[0], (TRACEBACK, kind, f"in {function}")
    )


def _own(frames: list[list[str]]) -> list[list[str]]:
    """The frames of the program itself, without its launcher and the libraries that it calls."""
    inner = [frame for frame in frames if not _SCAFFOLDING.search(frame[0])] or frames
    if len(inner) > 1 and inner[0][2] == "<module>" and inner[0][0] != inner[1][0]:
        inner = inner[1:]
    return [frame for frame in inner if _LIBRARY.findall(frame[0]) == _LIBRARY.findall(inner[0][0])]
