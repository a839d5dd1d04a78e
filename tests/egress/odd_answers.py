"""Answers that servers should not give, each with what the proxy makes of it."""

import gzip
from typing import NamedTuple

OK = b"HTTP/1.1 200 OK\r\n"
TEXT, LENGTH = b"Content-Type: text/plain\r\n", b"Content-Length: 5\r\n"
CHUNKED, CHUNKS = b"Transfer-Encoding: chunked\r\n", b"5\r\nhello\r\n0\r\n\r\n"
PACKED = gzip.compress(b"hello", mtime=0)


class Odd(NamedTuple):
    wire: bytes
    breaches: str = ""
    status: int | str = 200
    """Or the proxy's error, or "cut"."""
    body: bytes = b"hello"

    def __str__(self):
        return repr(self.wire.replace(TEXT, b"").replace(OK, b"").replace(LENGTH + b"\r\nhello", b""))[2:90]


def status_line(line, *rest):
    return Odd(line + b"\r\n" + TEXT + LENGTH + b"\r\nhello", *rest)


def header(line, *rest):
    return Odd(OK + TEXT + line + b"\r\n" + LENGTH + b"\r\nhello", *rest)


def length(value, *rest):
    return Odd(OK + TEXT + b"Content-Length: " + value + b"\r\n\r\nhello", *rest)


def coding(value, body, *rest):
    return Odd(OK + TEXT + b"Transfer-Encoding: " + value + b"\r\n\r\n" + body, *rest)


def chunks(body, *rest):
    return coding(b"chunked", body, *rest)


def each(make, values, *rest):
    return [make(value, *rest) for value in values]


PLAIN = status_line(OK[:-2]).wire
LARGE = b"A: " + b"a" * 50_000 + b"\r\n"
REFUSED = "", "bad-response"

ANSWERS = [
    *each(status_line, [b"HTTP/1.1 200", b"HTTP/1.1 200 ", b"HTTP/1.1 200  OK", b"HTTP/1.0 200 O\xffK"]),
    status_line(b"HTTP/1.1 999 X", "", 999),
    *each(status_line, [b"HTTP/1.1  200 OK", b"HTTP/1.1\t200\tOK", b"HTTP/1.1 200\tOK"], "status-line"),
    *each(status_line, [b"HTTP/1.1 200OK", b"HTTP/1.1200 OK", b"HTTP/1.1 200.5 OK"], "status-line"),
    *each(status_line, [b"HTTP/1.1 0200 OK", b"HTTP/1.1 +200 OK", b"HTTP/1.1 200 O\x01K"], "status-line"),
    *each(status_line, [b"HTTP/1.2 200 OK", b"HTTP/1.10 200 OK", b"HTTP/01.1 200 OK"], "status-line"),
    *each(status_line, [b"HTTP/2 200", b"HTTP/2.0 200 OK", b"HTTP/3 200", b"HTTP/0.9 200 OK"], "status-line"),
    *each(status_line, [b"HTTP/1 200 OK", b"HTTP/ 1.1 200 OK", b"http/1.1 200 OK"], "status-line"),
    *each(status_line, [b"HTTP/2 404", b"HTTP 404 No", b"Http/1.1 404 No"], "status-line", 404),
    *each(status_line, [b"HTTP/1.1", b"HTTP/1.1 OK", b"HTTP/1.1 20 OK", b"HTTP/1.1 2000 OK"], *REFUSED),
    *each(status_line, [b"HTTP/1.1 099 OK", b"HTTP/1.1 200 O\0K", b"ICY 200 OK"], *REFUSED),
    *(
        Odd(before + PLAIN, "before-status-line")
        for before in (b" ", b"\n", b"\r\n", b"\r\n" * 2, b"\r\n" * 3, b"\xef\xbb\xbf", b"xx")
    ),
    status_line(b"HTTP/1.1 200 OK\r", "line-ending"),
    status_line(b"HTTP/1.1 200 O\rK", "line-ending header-name"),
    Odd(PLAIN.replace(b"\r", b""), "line-ending"),
    Odd(PLAIN.replace(b"\r", b"\r\r"), "line-ending"),
    Odd(PLAIN.replace(b"\r\n\r\n", b"\r\n\n"), "line-ending"),
    Odd(PLAIN.replace(b"\r\n", b"\n\r"), "line-ending", 200, b"\rhell"),
    *each(header, [b"A: b\rc: d", b"A: b\r", b"A: b\nC: d", b"\rA: b"], "line-ending"),
    *each(Odd, [OK, OK + TEXT, OK + b"A: b", OK + b"Content-Length: 0\r\n"], "unfinished-head", 200, b""),
    Odd(OK + b"\r\nhello"),
    *each(header, [b"A:b", b"A:", b"A: \xff", b"A: b\tc", b"Content-Type: text/html"]),
    *each(header, [b"Connection: upgrade\r\nUpgrade: h2c", b"Connection: A\r\nA: b"]),
    *each(header, [b"Content-Encoding: identity", b"Content-Encoding:"]),
    *each(header, [b"A: " + b"a" * 70_000, LARGE * 4 + b"B: c", b"A: b\r\n" * 150 + b"B: c"]),
    *each(header, [LARGE * 7 + b"B: c", b"A: b\0c"], *REFUSED),
    *each(header, [b"A : b", b"A\t: b"], "space-before-colon"),
    *each(header, [b"A B: c", b": b", b":a: b", b"no colon", b"A\xe9: b", b"A(x): b"], "header-name"),
    *each(header, [b"A\x01: b", b"A/b: c", b"HTTP/1.1 200 OK", b"HTTP/1.1 404 No: x"], "header-name"),
    *each(header, [b"A: b\r\n c", b"A: b\r\n\tc", b"A: b\r\n ", b"A: b\r\n \r\nC: d"], "folded-header"),
    status_line(OK + b" A: b", "folded-header"),
    *each(header, [b"A: b\x7fc", b"A: b\x0bc", b"A: b\x0c", b"Set-Cookie: a=b\x01c"], "control-byte"),
    *each(header, [b"Content-Encoding: UTF-8", b"Content-Encoding: none"], "unknown-coding"),
    *each(length, [b"005", b"0" * 30 + b"5", b"5 "]),
    length(b"3", "", 200, b"hel"),
    length(b"9", "", "cut"),
    *each(
        length, [b"5\r\nContent-Length: 5", b"5, 5", b"5,5", b"5\r\nContent-Length: 05"], "repeated-length"
    ),
    *each(length, [b"5\r\nContent-Length: 3", b"3\r\nContent-Length: 5", b"5, 3"], *REFUSED),
    *each(length, [b"+5", b"5.0", b"5;", b"-1", b"0x3", b"None", b"", b"9" * 30, b'"3"'], "length-value"),
    length(b"\r\n 3", "folded-header", 200, b"hel"),
    Odd(OK + b"Content-Length : 3\r\n\r\nhello", "space-before-colon", 200, b"hel"),
    Odd(OK + b"Transfer-Encoding : chunked\r\n\r\n" + CHUNKS, "space-before-colon"),
    *(
        coding(value, CHUNKS)
        for value in (b"Chunked", b"chunked,", b"identity, chunked", b"chunked, identity")
    ),
    coding(b"chunked, chunked", CHUNKS, "repeated-chunked"),
    coding(b"chunked\r\nTransfer-Encoding: chunked", CHUNKS, "repeated-chunked"),
    coding(b"chunked, chunked", b"f\r\n%b\r\n0\r\n\r\n" % CHUNKS, "repeated-chunked", 200, CHUNKS),
    *(
        coding(b"chunked\r\nContent-Length: " + value, CHUNKS, "length-beside-chunks")
        for value in (b"3", b"15", b"x", b"3\r\nContent-Length: 4")
    ),
    coding(b"\r\n chunked", CHUNKS, "folded-header"),
    coding(b"chunked\x0b", CHUNKS, "control-byte"),
    *(coding(value, b"hello") for value in (b"identity", b"", b"identity\r\nContent-Length: 5")),
    *(coding(value, b"hello", "unknown-coding") for value in (b"none", b"binary\r\nContent-Length: 5")),
    *(coding(value, CHUNKS, *REFUSED) for value in (b"foo, chunked", b"chunked;a=b", b"xchunked")),
    coding(b"gzip", PACKED, *REFUSED),
    coding(b"gzip, chunked", b"%x\r\n%b\r\n0\r\n\r\n" % (len(PACKED), PACKED), *REFUSED),
    Odd(chunks(CHUNKS).wire.replace(b"1.1", b"1.0"), "chunks-in-http-1.0"),
    *(
        chunks(size + CHUNKS[3:])
        for size in (b"05\r\n", b"0" * 15 + b"5\r\n", b"0" * 30 + b"5\r\n", b"5;a=b\r\n", b"5 ; a\r\n")
    ),
    *(
        chunks(size + CHUNKS[3:], "chunk-syntax")
        for size in (b"5\n", b"5  \r\n", b"5\t\r\n", b"5;a\rb\r\n", b"5;\0\r\n", b"5 x\r\n", b"5\r\r\n")
    ),
    *(chunks(size + CHUNKS[3:], "", "cut") for size in (b" 5\r\n", b"0x5\r\n", b"+5\r\n", b"\r\n5\r\n")),
    *(
        chunks(b"5\r\nhello" + end)
        for end in (b"\r\n000\r\n\r\n", b"\r\n0\r\nA: b\r\n\r\n", b"\r\n0\r\nx\r\n\r\n", b"\r\n0\r\n\r\nmore")
    ),
    *(
        chunks(b"5\r\nhello" + end, "chunk-syntax")
        for end in (b"\n0\n\n", b"\n0\r\n\r\n", b"\r\r\n0\r\n\r\n", b"\r\n0\r\nA: b\n\n")
    ),
    *(
        chunks(b"5\r\nhello" + end, "", "cut")
        for end in (b"XX\r\n0\r\n\r\n", b"0\r\n\r\n", b"\r\n\r\n0\r\n\r\n", b"\r\n0\r\n", b"\r\n0", b"\r\n")
    ),
    chunks(b"6" + CHUNKS[1:], "chunk-syntax", 200, b"hello\r"),
    chunks(b"hello", "", "cut"),
    *(
        Odd(b"HTTP/1.1 %d X\r\n" % status + rest, breach, status, b"")
        for status, breach in ((204, "body-on-204"), (304, ""))
        for rest in (LENGTH + b"\r\nhello", LENGTH + b"\r\n", CHUNKED + b"\r\n0\r\n\r\n")
    ),
    *(
        Odd(b"HTTP/1.1 204 X\r\n" + rest, "", 204, b"")
        for rest in (b"\r\nhello", b"Content-Length: 0\r\n\r\n")
    ),
    status_line(b"HTTP/1.1 205 X", "", 205),
    *(
        Odd(b"HTTP/1.1 " + interim + PLAIN)
        for interim in (
            b"100 Continue\r\n\r\n",
            b"102 X\r\n" + LENGTH + b"\r\n",
            b"103 X\r\n\r\n",
            b"199 X\n\n",
        )
    ),
    Odd(b"HTTP/1.1 100 Continue\r\n\r\n\r\n" + PLAIN, "before-status-line"),
]
