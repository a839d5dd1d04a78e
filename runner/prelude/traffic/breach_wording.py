"""What a report says of each way in which an answer can break HTTP."""

from typing import NamedTuple

from prelude.egress.mending import Breach


class Wording(NamedTuple):
    fault: str
    """Follows "An answer"."""
    expected: str
    basis: str


WORDING: dict[Breach, Wording] = {
    "before-status-line": Wording(
        "has other bytes before its status line", "An answer begins with its status line.", "RFC 9112, 2.1"
    ),
    "status-line": Wording(
        "has a malformed status line", "A status line reads like `HTTP/1.1 200 OK`.", "RFC 9112, 4"
    ),
    "line-ending": Wording(
        "has a bare CR or LF in its head", "Each line of the head ends in CRLF.", "RFC 9112, 2.2"
    ),
    "unfinished-head": Wording(
        "has no empty line after its headers", "An empty line ends the head.", "RFC 9112, 2.1"
    ),
    "folded-header": Wording(
        "has a header that is folded over lines", "Each header is on one line.", "RFC 9112, 5.2"
    ),
    "space-before-colon": Wording(
        "has a space before a header's colon", "The colon follows a header's name at once.", "RFC 9112, 5.1"
    ),
    "header-name": Wording(
        "has a header with no valid name",
        "A header begins with a name that has no space or separator, and a colon.",
        "RFC 9110, 5.1",
    ),
    "control-byte": Wording(
        "has a control byte in a header", "A header's value has no control byte but a tab.", "RFC 9110, 5.5"
    ),
    "repeated-length": Wording(
        "gives its Content-Length more than once", "Content-Length is given once.", "RFC 9110, 5.3 and 8.6"
    ),
    "length-value": Wording(
        "has a Content-Length that is not a number", "Content-Length is a number of bytes.", "RFC 9110, 8.6"
    ),
    "length-beside-chunks": Wording(
        "has both Transfer-Encoding and Content-Length",
        "A chunked answer has no Content-Length.",
        "RFC 9112, 6.2",
    ),
    "repeated-chunked": Wording(
        "says `chunked` more than once", "Transfer-Encoding names `chunked` once.", "RFC 9112, 6.1"
    ),
    "unknown-coding": Wording(
        "names a coding that does not exist",
        "Transfer-Encoding and Content-Encoding name only the codings that were applied.",
        "RFC 9110, 8.4",
    ),
    "chunks-in-http-1.0": Wording(
        "is chunked in HTTP/1.0", "Only an HTTP/1.1 answer has Transfer-Encoding.", "RFC 9112, 6.1"
    ),
    "body-on-204": Wording(
        "with status 204 announces a body",
        "A 204 has no body, and announces none.",
        "RFC 9110, 8.6 and 15.3.5",
    ),
    "chunk-syntax": Wording(
        "has malformed chunks",
        "A chunk's size is a hexadecimal number with no padding, and each line ends in CRLF.",
        "RFC 9112, 7.1",
    ),
}
