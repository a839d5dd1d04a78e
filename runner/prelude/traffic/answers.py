"""How a target took one request. No I/O."""

import re
import zlib
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qs, urljoin, urlsplit

from prelude.egress import Exchange, Refusal
from prelude.egress.http import Headers
from prelude.project.coverage import Obstacle
from prelude.scope import Url
from prelude.traffic import bodies, paths

Result = Literal[
    "accepted", "redirected", "rejected", "missing", "crashed", "refused", "login", "throttling", "outage"
]
"""`refused` is by the scope. The last three are the ways in which a target turns a request away."""

OBSTACLES: dict[Result, Obstacle] = {"login": "login", "throttling": "throttling", "outage": "outage"}
MAX_PATH_CHARS = 500
MAX_BODY_BYTES = 128 * 1024
# A client that left sooner, as a browser does when it moves on, shows nothing of the target.
MIN_HANG_SECONDS = 2

_BY_STATUS: dict[int, Result] = {
    **dict.fromkeys((401, 403, 407, 419, 440, 511), "login"),
    **dict.fromkeys((404, 410), "missing"),
    **dict.fromkeys((502, 503, 504, *range(520, 531)), "outage"),
    304: "accepted",
    429: "throttling",
}
_SPEC = re.compile(rb"""(?:^|")(?:openapi|swagger)"?\s*:\s*["']?\d""", re.MULTILINE)
_ROOT_FIELD = re.compile(r"\s*(?:(?:query|mutation)\b(?:[^{(]|\([^)]*\))*+)?\{\s*(?:\w+\s*:\s*)?(\w+)")


@dataclass(frozen=True, slots=True)
class Answer:
    result: Result
    status: int | None
    said: str
    """For a person, as in "answered 401"."""
    media_type: str = ""
    destination: str = ""
    """A redirect's URL, without its query."""
    field: str = ""
    """The first root field of a GraphQL request."""
    incidental: bool = False
    retry_after: float = 0
    spec: bool = False
    """Whether it was an OpenAPI or Swagger document."""
    page: str = ""
    """A hash of a page's words, by which it is known when it comes in place of another."""

    @property
    def obstacle(self) -> Obstacle | None:
        return OBSTACLES.get(self.result)


def read_answer(exchange: Exchange) -> Answer | None:
    """None where the exchange shows nothing of the target."""
    url, status = exchange.url, exchange.status
    if url is None or exchange.method == "CONNECT":
        return None
    if denied := exchange.denied:
        if isinstance(denied, Refusal):
            return Answer("refused", None, denied.reason)
        if denied.code == "sign-in-failed":
            return Answer("login", None, "could not be sent, as the sign-in had failed")
        unreachable = denied.code in ("connect-failed", "resolve-failed", "tls-failed")
        return Answer("outage", None, "could not be reached") if unreachable else None
    if status is None:
        if exchange.seconds - exchange.waited >= MIN_HANG_SECONDS:
            return Answer("outage", None, "gave no answer")
        return None if exchange.outcome == "abandoned" else Answer("outage", None, "dropped the connection")
    media_type = header(exchange.response_headers, b"content-type").partition(";")[0].strip().lower()[:100]
    field, destination, said, spec = _root_field(exchange, url), "", f"answered {status}", False
    incidental = field.startswith("__") if field else paths.is_incidental(url.path[:MAX_PATH_CHARS])
    page = ""
    result = _BY_STATUS.get(status) or _by_class(status)
    if result == "redirected":
        destination, to_sign_in = _redirect(exchange, url)
        if to_sign_in:
            result, said = "login", "redirected to a sign-in page"
        elif exchange.method not in ("GET", "HEAD"):
            result = "accepted"
    elif result == "accepted":
        body = response_body(exchange)
        denial = bodies.read_graphql(body) if field else bodies.read_envelope(body)
        if "html" in media_type and not denial:
            denial, page = bodies.read_page(body)
            wanted = exchange.method == "GET" and paths.is_sign_in(url.path[:MAX_PATH_CHARS])
            denial = None if wanted and denial and denial.result == "login" else denial
        if denial:
            result, said = denial.result, denial.said
        elif not field:
            spec = bool(_SPEC.search(body, 0, 400))
    wait = header(exchange.response_headers, b"retry-after") if status in (429, 503) else ""
    retry_after = int(wait[:6]) if wait.isdecimal() else 0
    return Answer(
        result, status, said, media_type, destination, field, incidental or spec, retry_after, spec, page
    )


def header(headers: Headers, name: bytes) -> str:
    return next((value.decode("latin-1") for key, value in headers if key.lower() == name), "")


def response_body(exchange: Exchange) -> bytes:
    """Its start. Empty in a coding that cannot be read."""
    if header(exchange.response_headers, b"content-encoding").lower() in ("", "identity"):
        return exchange.response_body
    try:
        return zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(exchange.response_body, MAX_BODY_BYTES)
    except zlib.error:
        return b""


def _by_class(status: int) -> Result:
    if status < 400:
        return "accepted" if status < 300 else "redirected"
    return "rejected" if status < 500 else "crashed"


def _redirect(exchange: Exchange, url: Url) -> tuple[str, bool]:
    try:
        place = urlsplit(urljoin(str(url), header(exchange.response_headers, b"location")[:2000]))
    except ValueError:
        return "", False
    # Adding a slash, or moving to https, keeps the path and the query.
    same = place.path.rstrip("/") == url.path.rstrip("/") and exchange.method in ("GET", "HEAD")
    destination = f"{place.scheme}://{place.netloc}{place.path}"[:MAX_PATH_CHARS]
    return destination, not same and paths.leads_to_sign_in(place.path, place.query)


def _root_field(exchange: Exchange, url: Url) -> str:
    query: object = None
    if b'"query"' in exchange.request_body:
        query = bodies.as_object(exchange.request_body).get("query")
    elif "query=" in url.query:
        query = parse_qs(url.query).get("query", [""])[0]
    return match[1][:200] if isinstance(query, str) and (match := _ROOT_FIELD.match(query, 0, 4000)) else ""
