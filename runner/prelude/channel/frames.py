"""The wire format: a kind, a stream number and a length, then that many bytes. No I/O."""

import json
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

MAX_PAYLOAD = 128 * 1024
MAX_GUEST_MESSAGE = 2048
"""Parsed, JSON can take thirty times its size, and the host keeps two messages for each stream."""

_HEADER = struct.Struct("!BQI")

Message = dict[str, Any]


class ProtocolError(Exception):
    """The peer broke the format or a limit. Nothing more from it can be believed."""


class FrameKind(IntEnum):
    OPEN = 1  # Starts a stream. Carries the request, as JSON.
    DATA = 2
    STDERR = 3  # A command's second output, in order with its first.
    END = 4  # The sender has no more data. May carry a result, as JSON.
    CREDIT = 5  # The sender has consumed this much, so more may come.
    CLOSE = 6  # The sender is done with the stream, both ways.
    RESET = 7  # The same, abruptly.


_KINDS = {int(kind): kind for kind in FrameKind}


def encode(kind: FrameKind, stream: int, payload: bytes = b"") -> bytes:
    if len(payload) > MAX_PAYLOAD:
        raise ValueError(f"a message of {len(payload)} bytes is over the limit of {MAX_PAYLOAD}")
    return _HEADER.pack(kind, stream, len(payload)) + payload


def pack(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def unpack(payload: bytes, limit: int) -> Message:
    if len(payload) > limit:
        raise ProtocolError(f"a message of {len(payload)} bytes is over the limit")
    try:
        message = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise ProtocolError("a message is not JSON") from error
    if not isinstance(message, dict):
        raise ProtocolError("a message is not an object")
    return message


class FrameReader:
    """Cuts bytes into frames. A bad header is refused before its payload is awaited."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[FrameKind, int, bytes]]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _HEADER.size:
            code, stream, length = _HEADER.unpack_from(buffer)
            if code not in _KINDS:
                raise ProtocolError(f"a frame has the unknown kind {code}")
            if length > MAX_PAYLOAD:
                raise ProtocolError(f"a frame of {length} bytes is over the limit")
            end = _HEADER.size + length
            if len(buffer) < end:
                return
            payload = bytes(memoryview(buffer)[_HEADER.size : end])
            del buffer[:end]
            yield _KINDS[code], stream, payload
