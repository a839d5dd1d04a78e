"""Finds the `_method` fields of a body, with which Rails, Laravel and Express pages delete.

A body's declared type is not believed, as servers differ in what they parse. It is searched as a form,
a multipart form and JSON at once, piece by piece, in constant memory.
"""

import re

UNREADABLE = "UNREADABLE _method"
"""Stands for a method, and is none that `functional` allows."""

_WINDOW = 1024
_MAX_NAMED = 16
# Only what can spell a name or a method is decoded. An encoded & or quote is a value's own text.
_ESCAPE = re.compile(rb"(?:%|\\u00)(2[0de]|[46][1-9a-f]|[57][0-9a]|5[bdf])")
_UNFINISHED_ESCAPE = re.compile(rb"(?:%.?|\\(?:u0{0,2}.?)?)\Z", re.DOTALL)
_SPACES, _BLANKS = re.compile(rb"[ \t+]{2,}"), re.compile(rb"\s{16,}")
_NAME = re.compile(rb"[_.]method")
# What stands before the name, and what after it. PHP reads `.method` as `_method`, and Express takes
# the first of `_method[]`. Where no value is captured, it lies further off than any honest one.
_FORMS = [
    (re.compile(before + rb"\Z"), re.compile(after, re.DOTALL))
    for before, after in (
        (rb"[&;][ +]?\[?", rb"\]?(?:\[[^&=]{256}|(?:\[[^&=]*)?=(?P<value>[^&;]{0,64}))"),
        (rb'"', rb'"\s*:\s*\[?\s*"(?P<value>[^"]{0,64})'),
        (
            rb"[;:]\s*name(?:\*0)?\*?\s*=\s*(?:[\w-]{1,16}'\w{0,8}')?[\"']?\\?[ \[]?",
            rb"(?=[\"'\[\];\s])(?:.{0,512}?\n\r?\n\s*(?P<value>(?<=\n)(?=--)|[^\r\n]{0,64})|.{512})",
        ),
    )
]


class OverrideFinder:
    def __init__(self) -> None:
        self.named: set[str] = set()
        """The values so far."""
        self._undecoded, self._text, self._searched = b"", b"&", 0

    def feed(self, data: bytes) -> None:
        """Pass `b""` at the end."""
        # Without its NULs, UTF-16 reads as ASCII.
        raw = self._undecoded + data.replace(b"\0", b"").lower()
        unfinished = _UNFINISHED_ESCAPE.search(raw, max(len(raw) - 5, 0)) if data else None
        cut = unfinished.start() if unfinished else len(raw)
        self._undecoded = raw[cut:]
        decoded = _ESCAPE.sub(lambda match: bytes([int(match[1], 16)]).lower(), raw[:cut])
        # Padding may not push a value out of the window.
        ahead = _BLANKS.sub(b"\n\n", _SPACES.sub(b" ", self._text[self._searched :] + decoded))
        text = self._text[: self._searched] + ahead
        end = max(len(text) - _WINDOW, self._searched) if data else len(text)
        if b"method" in ahead:
            for name in _NAME.finditer(text, self._searched):
                if name.start() < end:
                    self._read(text, name.start(), name.end())
        kept = max(end - _WINDOW, 0)
        self._text, self._searched = text[kept:], end - kept

    def _read(self, text: bytes, start: int, end: int) -> None:
        for before, after in _FORMS:
            if before.search(text, max(start - 96, 0), start) and (found := after.match(text, end)):
                readable = found["value"] is not None and len(self.named) < _MAX_NAMED
                self.named.add(found["value"].decode("latin-1") if readable else UNREADABLE)


def find_overrides(body: bytes) -> set[str]:
    finder = OverrideFinder()
    finder.feed(body)
    finder.feed(b"")
    return finder.named
