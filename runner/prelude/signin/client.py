"""The requests of one sign-in. Each passes a gate, and cookies are kept from one to the next."""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urljoin

from prelude.egress import Denied, Gate
from prelude.egress.credentials import require_encryption
from prelude.egress.http import RequestHead, ResponseHead
from prelude.egress.probe import fetch
from prelude.scope import BadUrl, Credential, Scope, Url, parse_url
from prelude.signin.attempts import SignInFailed
from prelude.signin.cookies import Jar, set_cookies
from prelude.signin.forms import csrf_in
from prelude.signin.grant import NO_TOKEN, Grant, Way
from prelude.signin.tokens import as_document

SECONDS = 20
MAX_BYTES = 2 * 1024 * 1024
MAX_REDIRECTS = 5


@dataclass(frozen=True, repr=False)
class Reply:
    url: Url
    head: ResponseHead
    body: bytes

    @property
    def status(self) -> int:
        return self.head.status

    @cached_property
    def page(self) -> str:
        """Empty unless it is HTML."""
        is_html = b"html" in b"".join(self.head.tokens(b"content-type"))
        return self.body.decode(errors="replace") if is_html else ""

    @cached_property
    def document(self) -> object:
        return as_document(self.body)

    @property
    def destination(self) -> Url | None:
        with contextlib.suppress(ValueError, BadUrl):
            if 300 <= self.status < 400 and (places := self.head.values(b"location")):
                return parse_url(urljoin(str(self.url), places[0].decode("ascii")).partition("#")[0])
        return None


class Client:
    def __init__(self, gate: Callable[[], Gate], scope: Scope, credential: Credential) -> None:
        self._gate, self._scope, self._credential = gate, scope, credential
        self.jar = Jar()
        self.csrf: str | None = None
        """From the last page that had one."""
        self.headers: dict[str, str] = {}
        """For a gate in front of the site."""

    def may_read(self, url: Url) -> bool:
        return self._scope.signs_in_at(url) or self._scope.entry_for(url) is not None

    async def get(self, url: Url, accept: str = "text/html,*/*;q=0.8", limit: int = MAX_BYTES) -> Reply:
        return await self._send("GET", url, {"Accept": accept}, b"", limit)

    async def get_as(self, url: Url, grant: Grant | None, way: Way) -> Reply:
        """For a URL to which that session has been sent before."""
        head = RequestHead(1, [(b"Accept", b"*/*"), (b"Prelude-Check", b"1")], "GET", url.target)
        if grant:
            grant.sign(head, url, way, self._credential.send, time.time())
        return await self._fetch(head, url, b"", MAX_BYTES)

    async def follow(self, reply: Reply) -> Reply:
        """Only by GET, so a redirect cannot take a password elsewhere."""
        for _ in range(MAX_REDIRECTS):
            if not ((url := reply.destination) and self.may_read(url)) or reply.status in (307, 308):
                break
            try:
                reply = await self.get(url)
            except SignInFailed:
                break
        return reply

    async def post(self, url: Url, headers: Mapping[str, str], body: bytes) -> Reply:
        """Raises `SignInFailed` unless the target has judged it."""
        assert url in self._credential.places
        try:
            require_encryption(self._credential, url)
        except Denied as denied:
            raise SignInFailed(f"was not sent: {denied.reason}") from denied
        accept = {"Accept": "application/json, text/html;q=0.9, */*;q=0.8"}
        reply = await self._send("POST", url, accept | dict(headers), body, MAX_BYTES)
        if reply.status in (429, 502, 503, 504):
            raise SignInFailed(f"answered {reply.status}", "outage")
        return reply

    async def _send(
        self, method: str, url: Url, headers: Mapping[str, str], body: bytes, limit: int
    ) -> Reply:
        credential, now = self._credential, time.time()
        head = RequestHead(1, [], method, url.target)
        for name, value in {"User-Agent": "prelude-sign-in", **headers}.items():
            head.add(name.encode(), value.encode())
        is_home = any(place.origin == url.origin for place in credential.places)
        if credential.may_travel_to(url) and (is_home or self._scope.sends_session_to(credential, url)):
            grant = Grant(jar=self.jar, csrf=self.csrf, headers=self.headers if is_home else {})
            grant.sign(head, url, NO_TOKEN, credential.send, now)
        reply = await self._fetch(head, url, body, limit)
        self.jar.update(set_cookies(url, reply.head.headers, now))
        self.csrf = csrf_in(reply.page) or self.csrf
        return reply

    async def _fetch(self, head: RequestHead, url: Url, body: bytes, limit: int) -> Reply:
        try:
            return Reply(
                url, *await fetch(self._gate(), head.method, url, head.headers, body, SECONDS, limit)
            )
        except Denied as denied:
            raise SignInFailed(f"got no answer: {denied.reason}", "outage") from denied
