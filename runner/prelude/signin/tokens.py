"""Finds the tokens in an answer, and how long they live. No I/O."""

import base64
import contextlib
import itertools
import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from prelude.egress.http import Headers

MAX_VALUES = 2000

# The likeliest first, in lower case and without separators.
_NAMES = (
    *("accesstoken", "access", "token", "jwt", "authtoken", "authorization", "bearer", "sessiontoken"),
    *("apitoken", "apikey", "key", "sessionid", "sessionkey", "session", "sid", "idtoken", "refresh"),
)
_VALUE = re.compile(r"(?:([A-Za-z]{3,10}) )?([!#-+\--:<-\[\]-~]{4,8192})")
_JWT = re.compile(r"eyJ[\w-]+\.([\w-]+)\.([\w-]{16,})", re.ASCII)
_CSRF = re.compile(r"[cx]srf|antiforgery|requestverification", re.IGNORECASE)


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    name: str
    """Its dotted path in the body, or its header."""
    scheme: str = ""
    """The word that stood before it."""
    in_header: bool = False


def as_document(body: bytes) -> object:
    """A body that is no JSON may be a token and nothing else."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        document = body.decode("latin-1").strip()
    if isinstance(document, str):
        return {"token": document} if re.fullmatch(r"(?=.*\d)[\w.+/=|-]{16,}", document, re.ASCII) else {}
    return document


def values_in(document: object) -> Iterator[tuple[str, object]]:
    """Each plain value with its dotted path, the shallowest first."""
    queue = deque([("", document)])
    for _ in range(MAX_VALUES):
        if not queue:
            return
        path, value = queue.popleft()
        if isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value[:5])
            queue.extend((f"{path}.{str(key)[:100]}", each) for key, each in itertools.islice(members, 200))
        else:
            yield path[1:], value


def find_tokens(document: object, headers: Sequence[tuple[bytes, bytes]] = ()) -> list[Token]:
    """All that would let their holder in, the likeliest access token first."""
    named = [(path, value, False) for path, value in values_in(document)]
    named += [(name.decode("latin-1"), value.decode("latin-1"), True) for name, value in headers]
    ranked = [
        (rank, Token(match[2], name, match[1] or "", in_header))
        for name, value, in_header in named
        if isinstance(value, str) and (match := _VALUE.fullmatch(value))
        if (rank := _rank(name, match[2])) is not None
    ]
    return [token for _, token in sorted(ranked, key=lambda each: each[0])]


def access_token(document: object, headers: Headers, path: str | None) -> Token | None:
    """`path` is where the scope says that it is."""
    if path is None:
        return next((each for each in find_tokens(document, headers) if not is_refresh(each)), None)
    named = [value for name, value in values_in(document) if name == path]
    named += [value.decode("latin-1") for name, value in headers if name.lower() == path.lower().encode()]
    match = _VALUE.fullmatch(named[0]) if named and isinstance(named[0], str) else None
    return Token(match[2], path, match[1] or "") if match else None


def says_no(document: object) -> bool:
    """As some APIs do with status 200."""
    if not isinstance(document, dict) or find_tokens(document):
        return False
    return bool(document.get("error") or document.get("errors")) or any(
        document.get(name) is False for name in ("success", "ok", "status", "authenticated")
    )


def is_refresh(token: Token) -> bool:
    return "refresh" in token.name.lower()


def is_csrf(name: str) -> bool:
    return bool(_CSRF.search(name))


def secret_part(value: str) -> str:
    """A page may read a JWT's claims, which let nobody in without its signature."""
    return match[2] if (match := _JWT.fullmatch(value)) else value


def lifetime(token: str, document: object, now: float) -> float | None:
    """In seconds. A token's own two times come first, as the target's clock may differ from this one."""
    claims = _claims(token)
    expires, issued = _number(claims.get("exp")), _number(claims.get("iat"))
    stated = (_number(value) for path, value in values_in(document) if _is_expires_in(path))
    lives = [expires - issued if expires and issued else None, next(stated, None)]
    return min((each for each in lives if each and each > 0), default=None) or (
        expires - now if expires and expires > now else None
    )


def _is_expires_in(path: str) -> bool:
    return _plain(path) == "expiresin" and "refresh" not in path.lower()


def _claims(token: str) -> dict[str, object]:
    with contextlib.suppress(ValueError, RecursionError):
        if (match := _JWT.fullmatch(token)) and isinstance(
            claims := json.loads(base64.urlsafe_b64decode(match[1] + "==")), dict
        ):
            return claims
    return {}


def _number(value: object) -> float | None:
    return float(str(value)) if re.fullmatch(r"\d{1,12}(?:\.\d+)?", str(value), re.ASCII) else None


def _plain(path: str) -> str:
    return re.sub(r"^x-|[_-]", "", path.rpartition(".")[2].lower())


def _rank(path: str, value: str) -> int | None:
    name = _plain(path)
    if is_csrf(path):
        return None
    says_token = name.endswith(("token", "jwt"))
    # As in "access": "administrator", or "key": "en-GB".
    if not says_token and (len(value) < 8 or (len(value) < 20 and value.replace("_", "").isalpha())):
        return None
    if name in _NAMES:
        return _NAMES.index(name)
    return len(_NAMES) if says_token or _JWT.fullmatch(value) else None
