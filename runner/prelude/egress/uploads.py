"""Reads a POST's body to its end before any of it is sent, since a `_method` field may be its last."""

import asyncio
import tempfile
import zlib
from collections.abc import Iterator

from prelude.egress.http import RequestHead
from prelude.egress.outcomes import Failure, Refusal
from prelude.egress.reading import Body
from prelude.scope import OverrideFinder

MAX_HELD_BYTES = 1024 * 1024 * 1024
MAX_INFLATED_BYTES = 256 * 1024 * 1024
PIECE_BYTES = 64 * 1024


class Room:
    """The host's disk that one run's uploads may still take."""

    def __init__(self) -> None:
        self.left = MAX_HELD_BYTES


class Upload:
    """One body, held in a file that has no name."""

    def __init__(self, room: Room) -> None:
        self.overrides: set[str] = set()
        self._room, self._held = room, 0
        self._file: tempfile.SpooledTemporaryFile[bytes] | None = None

    async def take(self, body: Body, head: RequestHead) -> None:
        """Raises `Refusal` for a body that cannot be searched, and what `Body.read` raises."""
        inflater = _Inflater() if _is_compressed(head) else None
        # A server may ignore the coding, so the body is searched both ways.
        plain, inflated = OverrideFinder(), OverrideFinder()
        self._file = tempfile.SpooledTemporaryFile(PIECE_BYTES)  # noqa: SIM115
        self._check_room(body.framing)
        while data := await body.read():
            self._hold(data)
            plain.feed(data)
            for piece in inflater.feed(data) if inflater else ():
                inflated.feed(piece)
                # A few bytes can inflate to seconds of work, and other runs share this loop.
                await asyncio.sleep(0)
        if inflater and self._held and not inflater.ended:
            raise _unreadable("its compressed body ends early")
        for finder in (plain, inflated):
            finder.feed(b"")
            self.overrides |= finder.named
        self._file.seek(0)

    async def read(self) -> bytes:
        """The next piece of what was taken, or `b""` at its end."""
        return self._file.read(PIECE_BYTES) if self._file else b""

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._room.left += self._held
        self._file, self._held = None, 0

    def _check_room(self, size: int) -> None:
        if size > self._room.left:
            raise _unreadable(f"a run can hold only {MAX_HELD_BYTES >> 20} MiB of such bodies at once")

    def _hold(self, data: bytes) -> None:
        assert self._file
        self._check_room(len(data))
        self._room.left -= len(data)
        self._held += len(data)
        try:
            self._file.write(data)
        except OSError as error:
            raise Failure(
                "no-room", f"The request's body could not be held: {error.strerror}.", 503
            ) from error


class _Inflater:
    def __init__(self) -> None:
        self._stream = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
        self._size = 0

    @property
    def ended(self) -> bool:
        return self._stream.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        piece = b""
        while data or (len(piece) == PIECE_BYTES and not self.ended):
            if self.ended:
                # gzip allows several members in a row.
                self._stream = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
            try:
                piece = self._stream.decompress(data, PIECE_BYTES)
            except zlib.error as error:
                raise _unreadable("its body is not valid gzip or deflate") from error
            data = self._stream.unused_data if self.ended else self._stream.unconsumed_tail
            self._size += len(piece)
            if self._size > MAX_INFLATED_BYTES:
                raise _unreadable(f"its body inflates to over {MAX_INFLATED_BYTES >> 20} MiB")
            if piece:
                yield piece


def _is_compressed(head: RequestHead) -> bool:
    # Servers built on CGI read `_` as `-`.
    declared = [*head.tokens(b"content-encoding"), *head.tokens(b"content_encoding")]
    codings = [coding for coding in declared if coding not in (b"", b"identity")]
    if codings not in ([], [b"gzip"], [b"x-gzip"], [b"deflate"]):
        raise _unreadable("its body has a coding other than one gzip or deflate")
    return bool(codings)


def _unreadable(cause: str) -> Refusal:
    return Refusal(
        "unreadable-body",
        f"This POST could hide a _method field, as {cause}. "
        'A target with "functional" and "destructive" takes it unread.',
    )
