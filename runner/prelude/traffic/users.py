"""Tells which of the run's credentials a request was sent with, and follows their sessions. No I/O."""

import base64
import binascii
import contextlib
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote_plus

from prelude.egress import Exchange
from prelude.egress.http import Headers, RequestHead
from prelude.scope import SAVED_SESSION, Credential, Scope, Url
from prelude.signin.grant import carries
from prelude.signin.sign_ins import SignIns
from prelude.traffic.answers import Answer, response_body
from prelude.traffic.bodies import as_object

SAVED = "the saved session"
STRANGER = b"prelude-nobody"
MAX_TOKENS, MAX_PREFIXES = 10_000, 3

_WORD = re.compile(rb"[^\s;,]{1,8192}")
_TOKEN = re.compile(r"[\w.~+/=|:-]{8,8192}", re.ASCII)
_TOKEN_NAME = re.compile(r"token|jwt|access|refresh|key|session|auth|bearer", re.IGNORECASE)
_CARRIER = re.compile(rb"cookie|auth|token|key|session|jwt", re.IGNORECASE)


class Users:
    def __init__(self, scope: Scope, environment: Mapping[str, str], sign_ins: SignIns) -> None:
        """`environment` is what a sandbox sees of each secret."""
        self._values = {each: environment[each.variable].encode() for each in scope.credentials}
        self._sign_ins = sign_ins
        self._owners: dict[bytes, tuple[str, str]] = {}
        """Each cookie, as name=value, and each token that the target issued: whose it is, and its name."""
        self._newest: dict[tuple[str, str], bytes] = {}
        self._prefixes: dict[str, list[bytes]] = {}
        """By header, what pilots have put before a credential, such as `Bearer `."""
        self.sign_ins: dict[str, Exchange] = {}
        """Each user's last sign-in that the target took."""
        self.refusals: dict[str, str] = {}
        """What the target said to each user's last sign-in, if it did not take it."""
        for user, state in sign_ins.states.items():
            for name, token in _saved_tokens(as_object(state)):
                self._issue(user_named(user), name, token)

    def observe(self, exchange: Exchange, answer: Answer) -> str:
        """Learn from it. Returns its user, or "" for nobody."""
        if user := self.signing_in(exchange):
            if answer.result != "accepted":
                self.refusals[user] = answer.said
                return user
            self.sign_ins[user] = exchange
            self.refusals.pop(user, None)
            # Some servers keep the session that the form was fetched with.
            for name, token in (*_sent_cookies(exchange), *_issued(exchange)):
                self._issue(user, name, token)
        elif user := self.sender(exchange):
            for name, token in _set_cookies(exchange):
                if (user, name) in self._newest:
                    self._issue(user, name, token)
        return user

    def signing_in(self, exchange: Exchange) -> str:
        if exchange.method == "POST" and exchange.url:
            for each, value in self._values.items():
                spellings = value, quote_plus(value).encode()
                if each.logs_in_at(exchange.url) and any(s in exchange.request_body for s in spellings):
                    return each.name
        return ""

    def sender(self, exchange: Exchange) -> str:
        """A session comes before a header, which may only be a gate in front of the site."""
        for user, placeholder in self._sessions(exchange.url).items():
            if carries(RequestHead(1, exchange.request_headers, "", ""), placeholder):
                return user
        for name, value in exchange.request_headers if self._owners else ():
            if _CARRIER.search(name):
                for word in _WORD.findall(value):
                    if owner := self._owners.get(word) or self._owners.get(word.partition(b"=")[2]):
                        return owner[0]
        for each, secret in self._values.items():
            if exchange.url and each.sends_header_to(exchange.url):
                for value in _declared(each, exchange.request_headers):
                    if secret in value:
                        self._note_prefix(each, value.partition(secret)[0])
                        return each.name
                    if secret in _basic(value):
                        return each.name
        return ""

    def ways_to_send(self, url: Url) -> dict[str, list[Headers]]:
        """For each credential whose header goes there, the headers that may be right for it."""
        sessions = {user: [[(b"Authorization", each)]] for user, each in self._sessions(url).items()}
        return sessions | {
            each.name: [
                [(each.header.encode(), prefix + value)]
                for prefix in self._prefixes.get(each.header.lower()) or _usual_prefixes(each.header)
            ]
            for each, value in self._values.items()
            if each.header and each.sends_header_to(url)
        }

    def renewed(self, headers: Headers) -> Headers:
        """With each cookie and token replaced by the newest one of its user."""

        def newest(match: re.Match[bytes]) -> bytes:
            owner = self._owners.get(match[0])
            return self._newest[owner] if owner else match[0]

        return [(name, _WORD.sub(newest, value)) for name, value in headers]

    def as_stranger(self, user: str, headers: Headers) -> Headers:
        """With a value that no target knows in place of the user's own, and no account's name."""
        declared = {
            each.header.lower().encode() for each in self._values if each.header and each.name == user
        }

        sessions = [self._sign_ins.placeholder(each).encode() for each in self._sign_ins.users()]

        def strange(name: bytes, value: bytes) -> bytes:
            if name.lower() == b"cookie":
                return re.sub(rb"=[^;]*", b"=" + STRANGER, value)
            words = _WORD.findall(value)
            own = (
                name.lower() in declared
                or self._owners.keys() & words
                or any(each in value for each in sessions)
            )
            return b" ".join([*words[:-1], STRANGER]) if own else value

        return [(name, strange(name, value)) for name, value in headers]

    def _sessions(self, url: Url | None) -> dict[str, bytes]:
        """The placeholder of each user whom the host signs in."""
        users = self._sign_ins.users(url) if url else []
        return {user_named(each.name): self._sign_ins.placeholder(each).encode() for each in users}

    def _note_prefix(self, credential: Credential, prefix: bytes) -> None:
        seen = self._prefixes.setdefault((credential.header or "").lower(), [])
        if prefix not in seen and len(seen) < MAX_PREFIXES:
            seen.append(prefix)

    def _issue(self, user: str, name: str, token: bytes) -> None:
        self._owners[token], self._newest[user, name] = (user, name), token
        if len(self._owners) > MAX_TOKENS:
            owner = self._owners.pop(oldest := next(iter(self._owners)))
            if self._newest.get(owner) == oldest:
                self._owners[oldest] = owner


def user_named(credential: str) -> str:
    return SAVED if credential == SAVED_SESSION else credential


def describe(user: str) -> str:
    """As the subject of a sentence."""
    return "The saved session" if user == SAVED else f"The credential {user}"


def carries_identity(headers: Headers) -> bool:
    return any(_CARRIER.search(name) for name, _ in headers)


def _usual_prefixes(header: str) -> list[bytes]:
    return [b"", b"Bearer "] if header.lower() == "authorization" else [b""]


def _declared(credential: Credential, headers: Headers) -> list[bytes]:
    wanted = (credential.header or "").lower().encode()
    return [value for name, value in headers if name.lower() == wanted]


def _basic(value: bytes) -> bytes:
    with contextlib.suppress(binascii.Error):
        if value[:6].lower() == b"basic ":
            return base64.b64decode(value[6:])
    return b""


def _cookie(pair: bytes) -> Iterator[tuple[str, bytes]]:
    name, _, value = pair.strip().partition(b"=")
    if value.strip(b'"'):
        yield name[:100].decode("latin-1") + "=", pair.strip()[:8192]


def _sent_cookies(exchange: Exchange) -> Iterator[tuple[str, bytes]]:
    for name, value in exchange.request_headers:
        for pair in value.split(b";")[:50] if name.lower() == b"cookie" else ():
            # A short one, such as a language, is everybody's.
            yield from _cookie(pair) if len(pair.partition(b"=")[2]) >= 16 else ()


def _set_cookies(exchange: Exchange) -> Iterator[tuple[str, bytes]]:
    for name, value in exchange.response_headers[:200]:
        if name.lower() == b"set-cookie":
            yield from _cookie(value.partition(b";")[0])


def _issued(exchange: Exchange) -> Iterator[tuple[str, bytes]]:
    yield from _set_cookies(exchange)
    headers = {
        name.decode("latin-1"): value.decode("latin-1").rpartition(" ")[2]
        for name, value in exchange.response_headers
        if not name.lower().startswith(b"access-control-")
    }
    yield from _tokens_in(headers)
    yield from _tokens_in(as_object(response_body(exchange)))


def _tokens_in(document: Mapping[str, object], depth: int = 3) -> Iterator[tuple[str, bytes]]:
    for name, value in list(document.items())[:100]:
        if isinstance(value, dict) and depth:
            yield from _tokens_in(value, depth - 1)
        elif isinstance(value, str) and _TOKEN_NAME.search(name) and _TOKEN.fullmatch(value):
            yield name[:100], value.encode()


def _saved_tokens(state: Mapping[str, object]) -> Iterator[tuple[str, bytes]]:
    for cookie in _objects(state.get("cookies")):
        yield from _cookie(f"{cookie.get('name')}={cookie.get('value')}".encode(errors="replace"))
    for origin in _objects(state.get("origins")):
        for item in _objects(origin.get("localStorage")):
            for token in re.findall(r"[\w.~+/=-]{16,}", str(item.get("value")), re.ASCII)[:20]:
                yield token[:100], token.encode()


def _objects(items: object) -> list[dict[str, object]]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
