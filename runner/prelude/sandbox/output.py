"""What a command leaves behind, in bounded memory. No I/O."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from prelude.channel import FrameKind

Cause = Literal["out-of-memory", "process-limit", "disk-full", "output-flood"]

CAUSES: dict[Cause, str] = {
    "out-of-memory": "The sandbox ran out of memory, and a process was killed.",
    "process-limit": "The sandbox reached its limit on processes, and all of them were killed.",
    "disk-full": "The sandbox's disk is full.",
    "output-flood": "The command was killed for printing too much. Send its output to a file.",
}


class Exit(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    exit_code: int = Field(ge=0, le=255)
    timed_out: bool
    cause: Cause | None
    """The sandbox's limit that was reached while the command ran."""

    @property
    def explanation(self) -> str | None:
        return CAUSES[self.cause] if self.cause else None


class Excerpt:
    """The head and the tail of a stream, `limit` bytes in all."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._kept = bytearray()
        self.dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - 2 * self._half) > 0:
            del self._kept[self._half : self._half + excess]
            self.dropped += excess

    def __str__(self) -> str:
        gap = f"\n[{self.dropped} bytes left out]\n".encode() if self.dropped else b""
        return (self._kept[: self._half] + gap + self._kept[self._half :]).decode(errors="replace")


class Capture:
    """An excerpt of each of a command's two outputs."""

    def __init__(self, limit: int) -> None:
        self.stdout, self.stderr = Excerpt(limit), Excerpt(limit)

    @property
    def truncated(self) -> bool:
        return bool(self.stdout.dropped or self.stderr.dropped)

    async def add(self, kind: FrameKind, data: bytes) -> None:
        (self.stderr if kind is FrameKind.STDERR else self.stdout).add(data)


class Lines:
    """Cuts a stream into lines. A line over `limit` bytes is cut to one byte more, and the rest dropped."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._partial = b""

    def feed(self, data: bytes) -> list[bytes]:
        *lines, self._partial = (line[: self._limit + 1] for line in (self._partial + data).split(b"\n"))
        return lines
