"""Carries a channel over Docker's attach stream, which frames stdout and stderr on the way out."""

import asyncio
from typing import cast

from prelude.channel import Channel
from prelude.text import one_line

HEADER_BYTES = 8
STDOUT = 1
LAST_WORDS_BYTES = 300
SILENT_END = "it was killed, or reached its limit on memory or processes"


class Attachment(asyncio.Protocol):
    channel: Channel

    def __init__(self) -> None:
        self._header = b""
        self._source = self._left = 0
        self._last_words = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.channel = Channel(cast(asyncio.WriteTransport, transport), host=True)

    def data_received(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            piece = data[at : at + (self._left or HEADER_BYTES - len(self._header))]
            at += len(piece)
            if self._left:
                self._left -= len(piece)
                if self._source == STDOUT:
                    self.channel.feed(piece)
                else:
                    self._last_words = (self._last_words + piece)[-LAST_WORDS_BYTES:]
            elif len(header := self._header + piece) < HEADER_BYTES:
                self._header = header
            else:
                self._header, self._source, self._left = b"", header[0], int.from_bytes(header[4:])

    def connection_lost(self, exc: Exception | None) -> None:
        said = one_line(self._last_words.decode(errors="replace"), LAST_WORDS_BYTES)
        self.channel.close(f"its container stopped ({said or SILENT_END})")
