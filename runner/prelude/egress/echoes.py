"""Turns a credential's value back into its placeholder when a target repeats it. Best effort. No I/O."""

import contextlib
import re
import zlib
from collections.abc import Iterator

from prelude.egress.http import Head
from prelude.egress.outcomes import Failure

READABLE_CODINGS = (b"gzip", b"x-gzip", b"deflate")
PIECE_BYTES = 256 * 1024
MAX_INFLATED_PIECES = 64
MIN_SECRET_CHARS = 6

# Letters with digits, which is no word, no number and no part of a hash.
_SHORT = re.compile(rb"(?=.*[0-9])(?=.*[G-Zg-z]).{4,5}")


def can_be_masked(value: str) -> bool:
    """Any other would be found in innocent text, and replacing it would garble the target's answers."""
    return len(value) >= MIN_SECRET_CHARS or bool(_SHORT.fullmatch(value.encode()))


def _search_for(secret: bytes) -> bytes:
    literal = re.escape(secret)
    return rb"(?<![A-Za-z0-9])%b(?![A-Za-z0-9])" % literal if _SHORT.fullmatch(secret) else literal


class Echoes:
    """What to look for, and what to put in its place."""

    def __init__(self) -> None:
        self._replacements: dict[bytes, bytes] = {}

    def __len__(self) -> int:
        return len(self._replacements)

    def add(self, secret: bytes, replacement: bytes) -> None:
        self._replacements.setdefault(secret, replacement)

    def remove(self, secret: bytes, replacement: bytes) -> None:
        if self._replacements.get(secret) == replacement:
            del self._replacements[secret]

    def _pattern(self, data: bytes) -> re.Pattern[bytes]:
        """Of the secrets that are in `data`. Tokens come and go too often for one pattern of all."""
        present = sorted((each for each in self._replacements if each in data), key=len, reverse=True)
        return re.compile(b"|".join(map(_search_for, present)) or rb"\A(?!)")

    def replace(self, data: bytes) -> bytes:
        if not self._replacements:
            return data
        return self._pattern(data).sub(lambda match: self._replacements[match[0]], data)

    def mask(self, data: bytes) -> bytes:
        """For WebSocket frames, whose length is already sent."""
        return self._pattern(data).sub(lambda match: b"*" * len(match[0]), data)

    def unfinished(self, data: bytes) -> int:
        """Where a tail begins that the next piece could complete into a secret."""
        start = len(data)
        for secret in self._replacements:
            at = data.find(secret[0], max(len(data) - len(secret) + 1, 0), start)
            while at != -1 and not secret.startswith(data[at:]):
                at = data.find(secret[0], at + 1, start)
            start = start if at == -1 else at
        # A whole secret may itself end in the start of another, and must not be cut in two.
        crossing = (match.start() for match in self._pattern(data).finditer(data) if match.end() > start)
        return min(start, next(crossing, start))


class Scrubber:
    """One response's body, inflated and cleaned piece by piece."""

    def __init__(self, echoes: Echoes, head: Head) -> None:
        codings = [coding for coding in head.tokens(b"content-encoding") if coding not in (b"identity", b"")]
        if len(codings) > 1 or not set(codings) <= set(READABLE_CODINGS):
            raise Failure(
                "unreadable-encoding",
                "The target compressed its answer in a way that was not asked for, "
                "so it cannot be checked for credentials.",
            )
        self._echoes = echoes
        self._compressed = bool(codings)
        self._inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
        self._held = b""
        self._inside_member = False
        self.changed = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Clean pieces of bounded size. Pass `b""` at the end. Raises `zlib.error` on a corrupt body."""
        for piece in self._inflate(data) if self._compressed and data else (data,):
            text = self._held + piece
            cut = self._echoes.unfinished(text) if data else len(text)
            self._held = text[cut:]
            clean = self._echoes.replace(text[:cut])
            self.changed |= clean != text[:cut]
            if clean:
                yield clean
        if not data and self._inside_member:
            raise zlib.error("the compressed body ends early")

    def finds_nothing_in(self, body: bytes) -> bool:
        """Whether a whole body can go on untouched. One that fails to inflate is searched as it is."""
        with contextlib.suppress(zlib.error):
            for count, _ in enumerate(self.feed(body)):
                if count == MAX_INFLATED_PIECES:
                    return False
        with contextlib.suppress(zlib.error):
            list(self.feed(b""))
        return not self.changed and self._echoes.replace(body) == body

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._inflater.eof:
                # gzip allows several members in a row.
                self._inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
            piece = self._inflater.decompress(data, PIECE_BYTES)
            self._inside_member = not self._inflater.eof
            yield piece
            data = self._inflater.unused_data if self._inflater.eof else self._inflater.unconsumed_tail
            if not data and (self._inflater.eof or len(piece) < PIECE_BYTES):
                return


def inflated(head: Head, body: bytes) -> bytes:
    """The start of a body without its coding, or nothing where that is corrupt. Raises `Failure`."""
    try:
        return next(Scrubber(Echoes(), head).feed(body), b"") if body else b""
    except zlib.error:
        return b""
