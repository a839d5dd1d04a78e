"""What the body of a successful answer says. Many targets say no with status 200. No I/O."""

import contextlib
import hashlib
import json
import re
from dataclasses import dataclass
from typing import Literal

from prelude.traffic import paths

SIGN_IN_PAGE = "answered with a sign-in page"
NEEDS_LOGIN = "answered that it needs a login"
# A page with more to read than this has content of its own, beside any sign-in form or notice.
MAX_WALL_TEXT = 1200
MAX_SIGN_IN_LINKS, MAX_NOTICE_LINKS = 8, 3
MAX_ENVELOPE_BYTES = 4096

_PASSWORD = re.compile(r"""<input\b[^<>]{0,1000}\btype\s{0,4}=\s{0,4}["']?password""", re.IGNORECASE)
_MARKUP = re.compile(r"<(script|style|svg|select)\b.*?(?:</\1>|\Z)|<[^<>]*>|\s+", re.IGNORECASE | re.DOTALL)
_DOCUMENT = re.compile(r"<(?:!doctype|html|title|body|h1|div|p)\b", re.IGNORECASE)
_HEADING = re.compile(r"<(title|h1|h2)\b[^<>]{0,300}>\s*+(?:<[^<>/]{1,300}>\s*+){0,3}([^<>]{1,300})", re.I)
_HEADING_PARTS = re.compile(r"\s[-\u2013\u2014]\s|[|\u00b7\u2022:.!,\uff0c\uff01]|&\w+;")
_SIGN_IN = re.compile(
    r"(?:please |user |admin )?(?:(?:sign|log)[ -]?[io]n(?: (?:to|with|required)\b.*)?|single sign[ -]on)"
    r"|authentication required|(?:your )?session (?:has )?(?:expired|timed out)"
    r"|anmeld(?:en|ung)|connexion|se connecter|iniciar sesión|(?:请先?|用户)?登[录錄入]|ログイン|로그인"
)
_NOTICE = re.compile(
    r"^(?:site |scheduled )?maintenance(?: mode)?$|\b(?:for|under(?:going)?(?: \w+)?) maintenance\b"
    r"|maintenance in progress|\bbe (?:right )?back\b|^back (?:soon|shortly)"
    r"|\b(?:temporarily|service) unavailable"
    r"|wartungsarbeiten|en maintenance|en mantenimiento|[维維][护護]中|正在[维維][护護]|メンテナンス中"
)
_FORWARDS = re.compile(
    r"""(?:http-equiv=["']?refresh[^<>]{0,40}?url=["']?"""
    r"""|<script[^<>]{0,100}>\s*+(?:\w+\.){0,2}location(?:\.\w+)?\s?[=(]\s?["'])([^"'<>\s]{1,500})""",
    re.IGNORECASE,
)
_NOT_SIGNED_IN = re.compile(
    r"unauth|forbidden|not.auth|permission|access.denied|(?:log|sign)(?:ged|ed)? ?in\b|authenticat"
    r"|(?:token|signature|jwt|session)(?![a-z]).{0,20}(?:expired|invalid|revoked)"
    r"|(?:expired|invalid|missing).(?:auth|token|jwt|session|api.?key|credential)|登[录錄]|认证|未授权",
    re.IGNORECASE,
)
_THROTTLED = re.compile(r"rate.?limit|too many requests|throttl|频繁", re.IGNORECASE)
# An object with any other key is a record, such as a log's entry about some 401.
_ENVELOPE_KEY = re.compile(
    r"(?:err(?:or)?|status|ret)?_?(?:code|msg|message|description)?|errno|errors|ok|success|detail|reason"
    r"|data|result|timestamp|(?:request|trace)_?id",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Denial:
    result: Literal["rejected", "login", "throttling", "outage"]
    said: str


_BY_CODE = {
    **dict.fromkeys(("401", "403"), Denial("login", NEEDS_LOGIN)),
    "429": Denial("throttling", "answered that there were too many requests"),
    **dict.fromkeys(("502", "503", "504"), Denial("outage", "answered that it is unavailable")),
}
_ERRORS = Denial("rejected", "answered only with an error")


def as_object(body: bytes) -> dict[str, object]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(body), dict):
            return document
    return {}


def read_page(body: bytes) -> tuple[Denial | None, str]:
    """Whether it stands in the way of the page that was asked for, and a hash of its words."""
    page = body.decode(errors="replace")
    text = _MARKUP.sub("", page)
    digest = hashlib.sha256(re.sub(r"\d+", "", text).encode()).hexdigest()[:16]
    return _wall(page, short=len(text) <= MAX_WALL_TEXT), digest if _DOCUMENT.search(page) else ""


def _wall(page: str, *, short: bool) -> Denial | None:
    headings = [
        " ".join(part.lower().split())
        for tag, words in _HEADING.findall(page)[:10]
        if short or tag.lower() == "title"
        for part in _HEADING_PARTS.split(words)
    ]
    # A form to register or to change a password asks for it twice, and single sign-on not at all.
    passwords, titled = len(_PASSWORD.findall(page)), any(map(_SIGN_IN.fullmatch, headings))
    if passwords == 1 and (short or titled):
        return Denial("login", SIGN_IN_PAGE)
    if not short or passwords:
        return None
    place = match[1].partition("?") if (match := _FORWARDS.search(page)) else None
    if place and paths.leads_to_sign_in(place[0], place[2]):
        return Denial("login", "redirected to a sign-in page")
    # One of the site's own pages, which may be about either, has the site's navigation.
    links = len(re.findall(r"<a\s", page, re.IGNORECASE))
    if titled and links <= MAX_SIGN_IN_LINKS:
        return Denial("login", SIGN_IN_PAGE)
    if any(map(_NOTICE.search, headings)) and links <= MAX_NOTICE_LINKS and "<form" not in page.lower():
        return Denial("outage", "answered with a maintenance page")
    return None


def read_envelope(body: bytes) -> Denial | None:
    """Such as `{"code": 401, "msg": "..."}` and `{"ok": false, "error": "invalid_auth"}`."""
    document = as_object(body) if len(body) <= MAX_ENVELOPE_BYTES and b"{" in body[:20] else {}
    if not all(map(_ENVELOPE_KEY.fullmatch, document)) or document.get("data") or document.get("result"):
        return None
    fields = {name.lower().replace("_", ""): value for name, value in document.items()}
    codes = [str(value) for name, value in fields.items() if name.endswith(("code", "status", "errno"))]
    if denial := next(filter(None, map(_BY_CODE.get, codes)), None):
        return denial
    words = " ".join(str(value) for value in document.values())
    failed = (
        fields.get("ok") is False
        or fields.get("success") is False
        or (isinstance(fields.get("error"), str | dict) and bool(fields["error"]))
        or any(re.fullmatch(r"[45]\d\d+|-\d+|error|fail(?:ed|ure)?", code) for code in codes)
    )
    return _by_words(words) if failed else None


def read_graphql(body: bytes) -> Denial | None:
    document = as_object(body) if b'"errors"' in body else {}
    data, errors = document.get("data"), document.get("errors")
    if not errors or (isinstance(data, dict) and any(value is not None for value in data.values())):
        return None
    return _by_words(str(errors)[:2000])


def _by_words(words: str) -> Denial:
    if _THROTTLED.search(words):
        return _BY_CODE["429"]
    return _BY_CODE["401"] if _NOT_SIGNED_IN.search(words) else _ERRORS
