"""Judges which recorded names and values may be secret. In doubt, a value stays on the host. No I/O."""

import base64
import contextlib
import functools
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from prelude.job.recordings.examples import Example, Pairs, text, words
from prelude.project.redaction import Redactor
from prelude.project.redaction.words import has_random_run, is_made_up, looks_random

MAX_VALUE_CHARS = 200
# A shorter secret is found by chance inside other values.
MIN_CHARS, MIN_TELLING_CHARS = 6, 8
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)

_SECRET_WORD = re.compile(
    r"\w*(?:pass(?:wor[dt]|wd|phrase|code)|secret|token|apikey|accesskey|privatekey|sessid|sessionid|[cx]srf)"
    r"|passwords|secrets|pass|pwd?|auth|authori[sz]ation|authentication|session|sid|cookie|jwt|bearer|t?otp"
    r"|pin|sig|signature|hmac|credentials?|key|assertion|verifier|saml|ticket|cv[vc]|ssn|appid"
)
_SECRET_ELSEWHERE = re.compile("密码|密碼|口令|密钥|令牌|パスワード|пароль|contraseña|senha|kennwort", re.I)
# Names such as `token_url` are about a secret, and `sort_key` or `ticket_id` name none.
_ABOUT_ONE = {
    "url",
    "uri",
    "host",
    "port",
    "path",
    "endpoint",
    "server",
    "type",
    "name",
    "length",
    "at",
    "in",
}
_NO_SECRET = re.compile(
    r"\b(?:(?:idempotency|sort|primary|foreign|partition|project|issue) key|ticket \w+)\b"
)
_LABELLED = re.compile(r"""([A-Za-z_-]{2,40})["']?\s*[=:]""")
_ID = re.compile(rf"{UUID.pattern}|[0-9a-f]{{24}}", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]*)?")
_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d")


@functools.lru_cache(4096)
def is_secret_name(name: str) -> bool:
    said = _NO_SECRET.sub("", " ".join(words(name))).split()
    if said and said[-1] in _ABOUT_ONE:
        return False
    return any(map(_SECRET_WORD.fullmatch, said)) or bool(_SECRET_ELSEWHERE.search(name[:200]))


class Secrets:
    """The values that a recording shows to be secret anywhere, so that they are withheld everywhere."""

    def __init__(self, redactor: Redactor) -> None:
        """`redactor` knows the run's own credentials."""
        self._known: dict[str, None] = {}
        self._lengths: set[int] = set()
        self._redactor, self._shapes = redactor, functools.lru_cache(4096)(Redactor().stable)

    @property
    def telling(self) -> list[str]:
        """Those that no other text holds by chance."""
        return [each for each in self._known if _is_telling(each)]

    def add(self, value: str) -> None:
        scheme, _, rest = (value := value.strip()).partition(" ")
        forms = [value, unquote(value), rest if scheme.isalpha() and looks_random(rest) else ""]
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                forms.append(base64.b64decode(rest).decode().partition(":")[2])
        for form in forms:
            if form and "{{" not in form:
                self._known[form] = None
                self._lengths |= {len(form)} if MIN_CHARS <= len(form) <= MAX_VALUE_CHARS else set()

    def add_pairs(self, pairs: Iterable[tuple[str, str]]) -> None:
        for name, value in pairs:
            if name.lower() in ("cookie", "set-cookie"):
                cookies = value.split(";")[: 1 if name.lower() == "set-cookie" else None]
                self.add_cookies([each.strip().partition("=")[::2] for each in cookies])
            elif is_secret_name(name):
                self.add(value)

    def add_cookies(self, cookies: Pairs) -> None:
        for name, value in cookies:
            if is_secret_name(name) or (has_random_run(value, 12) and not _ID.fullmatch(value)):
                self.add(value.strip('"'))

    def add_fields(self, body: Any) -> None:
        pending = [("", body)]
        while pending:
            name, value = pending.pop()
            if isinstance(value, dict):
                pending += value.items()
                # As in {"name": "password", "value": "..."}.
                pending += [(text(value.get("name") or value.get("key")), value.get("value"))]
            elif isinstance(value, list):
                pending += ((name, each) for each in value)
            elif isinstance(value, str) and name != "key" and is_secret_name(name):
                self.add(value)

    def add_request(self, example: Example) -> None:
        self.add_pairs([*example.headers, *example.query, *example.switched_off])
        self.add_fields(example.body)

    def allows_value(self, value: str, *, may_be_id: bool = False) -> bool:
        """`may_be_id` lets a UUID pass, which could otherwise be a key."""
        if len(value) > MAX_VALUE_CHARS or value in self._known or self._held_in(value):
            return False
        if self._redactor.known(value) != value:
            return False
        if _DATE.fullmatch(value) or (may_be_id and _ID.fullmatch(value)):
            return True
        if has_random_run(value, 16) or _is_generated(value) or re.search(r"\d{15}|://\S*[?@]", value):
            return False
        return not any(map(is_secret_name, _LABELLED.findall(value))) and self._shapes(value) == value

    def allows_name(self, name: str) -> bool:
        """Of a field or a part of a path. It may be a plain word that is someone's password too."""
        if len(name) > MAX_VALUE_CHARS or not name.isprintable() or _is_generated(name):
            return False
        return not any(map(looks_random, self._held_in(name))) and self._shapes(name) == name

    def _held_in(self, value: str) -> list[str]:
        parts = (value[at : at + size] for size in self._lengths for at in range(len(value) - size + 1))
        return [each for each in parts if each in self._known]


def _is_telling(value: str) -> bool:
    return len(value) >= MIN_TELLING_CHARS and looks_random(value) and not re.search(r"://|\s", value)


def _is_generated(value: str) -> bool:
    """Unlike a long name such as `GetNavigationMenu2`, a token falls into short pieces."""
    runs = _RUN.findall(value)
    if " " not in value and len(value) >= 16 and sum(map(is_made_up, runs)) > 2:
        return True
    return any(len(run) >= 16 and len(_PIECE.findall(run)) * 3 > len(run) for run in runs)
