"""One user's session, which the host renews, and its part in each request that carries the placeholder."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Literal, Protocol

from prelude.egress import Vault
from prelude.egress.http import RequestHead, ResponseHead
from prelude.scope import Credential, Url
from prelude.signin import grant as grants
from prelude.signin.attempts import Attempts, SignInFailed
from prelude.signin.client import Client
from prelude.signin.cookies import set_cookies
from prelude.signin.grant import NO_TOKEN, Grant, Way
from prelude.signin.renewal import Renewal, turns_away
from prelude.signin.spec import may_hold_a_token
from prelude.signin.tokens import secret_part

# Every answer is searched for each of a session's newest values.
HIDDEN_VALUES = 16
# So many requests that were turned away are tried in the other ways.
MAX_SEARCHES = 5


class Method(Protocol):
    @property
    def has_form(self) -> bool: ...

    async def sign_in(self, client: Client, attempts: Attempts) -> Grant:
        """Counts each refusal in `attempts`. Raises `SignInFailed`."""


class Session:
    def __init__(
        self,
        credential: Credential,
        source: Method | Grant | None,
        client: Callable[[], Client],
        attempts: Attempts,
        vault: Vault,
    ) -> None:
        """A `Grant` cannot be renewed. With no `source`, a person has yet to sign in."""
        self.credential, self.renewal = credential, Renewal()
        self.grant: Grant | None = None
        self.way, self.searches_left = NO_TOKEN, 0
        self.failure: SignInFailed | None = None if source else SignInFailed("has not been done")
        self._method = None if isinstance(source, Grant) else source
        self._client, self._attempts, self._vault = client, attempts, vault
        self._hidden: deque[str] = deque()
        self._issued = 0.0
        self._signing_in: asyncio.Task[None] | None = None
        if isinstance(source, Grant):
            self._take(source)

    @property
    def can_renew(self) -> bool:
        return bool(self._signing_in or (self._method and self._attempts.allow_host(time.monotonic())))

    async def ready(self) -> None:
        """With a live grant, if one can be had. One that is only nearing its end is renewed meanwhile."""
        grant, age = self.grant, time.time() - self._issued
        if not (grant and grant.lasts(age, time.time())):
            await self.renew()
        elif grant.is_due(age):
            self._begin()

    async def renew(self) -> None:
        # A sign-in is everybody's, and outlives the request that began it.
        if task := self._begin():
            await asyncio.wait([task])

    def was_renewed_in_vain(self, method: str, url: Url) -> None:
        self.renewal.was_in_vain(method, url, time.monotonic())
        if self.grant and not self.grant.is_sure:
            self._attempts.refused()

    def forget(self) -> None:
        """The target has been replaced by a fresh copy."""
        if self._method:
            self.close()
            self.grant = None

    def close(self) -> None:
        if self._signing_in:
            self._signing_in.cancel()
            self._signing_in = None

    def hide(self, value: str) -> None:
        if (value := secret_part(value)) not in self._hidden:
            self._hidden.append(value)
            self._vault.hide(value, self.credential.name)
            if len(self._hidden) > HIDDEN_VALUES:
                old = self._hidden.popleft()
                if self.grant and any(old in each for each in self.grant.secrets()):
                    self._hidden.append(old)
                else:
                    self._vault.forget(old)

    def _begin(self) -> asyncio.Task[None] | None:
        if not self._signing_in and self.can_renew:
            self._signing_in = asyncio.create_task(self._sign_in())
        return self._signing_in

    async def _sign_in(self) -> None:
        assert self._method
        started, is_first = time.time(), self.grant is None
        try:
            grant = await self._method.sign_in(self._client(), self._attempts)
        except Exception as error:
            self.failure = error if isinstance(error, SignInFailed) else SignInFailed(f"failed: {error}")
            self._attempts.pause(time.monotonic())
            # The same password would get the same answer.
            if is_first and self.failure.kind == "refused":
                self._method = None
        else:
            self._take(grant)
            self._issued, self.failure = started, None
            if grant.is_sure:
                self._attempts.succeeded()
        self._signing_in = None

    def _take(self, grant: Grant) -> None:
        if not (self.grant and self.grant.token and grant.token):
            self.way, self.searches_left = grant.ways[0], MAX_SEARCHES * (len(grant.ways) > 1)
        self.grant = grant
        for value in grant.secrets():
            self.hide(value)


class SessionTicket:
    """A target that turns the request away gets it again: in another way, or with a fresh session."""

    reads_answer = False

    def __init__(self, session: Session, placeholder: bytes, method: str, url: Url) -> None:
        self._session, self._placeholder, self._method, self._url = session, placeholder, method, url
        self._grant = session.grant
        self._way: Way | None = None
        """Set while another than the session's is being tried."""
        self._untried: list[Way] | None = None
        self._own_ways: list[Way] = []
        self._first_status = 0
        self._renewal: Literal["none", "due", "done"] = "none"

    def apply(self, url: Url, head: RequestHead, body: bytes | None) -> tuple[Url, bytes | None]:
        session = self._session
        self._grant = session.grant
        if not session.credential.send.header:
            own = grants.ways_of(head, self._placeholder)
            self._own_ways = [each for each in own if may_hold_a_token(each.header)]
        grants.remove(head, self._placeholder)
        if self._grant:
            self._grant.sign(head, url, self._way or session.way, session.credential.send, time.time())
        return url, body

    def try_again(self, response: ResponseHead) -> bool:
        session, home = self._session, self._session.credential.home
        is_away = turns_away(response.status, response.headers, home)
        if self._way:
            return self._weigh_the_way(response.status, is_away)
        if not is_away:
            if response.status < 300 and self._method == "GET":
                session.renewal.accepted(self._url)
            return False
        if self._untried is None and session.searches_left and session.grant:
            session.searches_left -= 1
            self._first_status = response.status
            ways = dict.fromkeys([*self._own_ways[:1], *session.grant.ways])
            self._untried = [each for each in ways if each != session.way]
            self._way = self._untried.pop(0)
            return True
        if self._renewal == "done":
            if session.grant is self._grant and not session.failure:
                session.was_renewed_in_vain(self._method, self._url)
            return False
        is_worth_it = session.renewal.is_worth_it(self._method, self._url, response.status, time.monotonic())
        if session.grant is not self._grant or (session.can_renew and is_worth_it):
            self._renewal = "due"
        return self._renewal == "due"

    async def renew(self) -> None:
        if self._renewal == "due":
            self._renewal = "done"
            if self._session.grant is self._grant:
                await self._session.renew()

    def heed(self, response: ResponseHead, body: bytes) -> None:
        if self._grant:
            self._grant.jar.update(cookies := set_cookies(self._url, response.headers, time.time()))
            for cookie in cookies:
                if cookie.is_secret:
                    self._session.hide(cookie.secret)

    def _weigh_the_way(self, status: int, is_away: bool) -> bool:
        """A 403 where another way gets a 401 shows that the target knew the user."""
        assert self._way and self._untried is not None
        session = self._session
        if status == 429 or status >= 500:
            self._untried = []
        elif not is_away or (self._first_status, status) == (401, 403):
            session.way, session.searches_left = self._way, 0
            return False
        elif (self._first_status, status) == (403, 401):
            session.searches_left, self._untried = 0, []
        self._way = self._untried.pop(0) if self._untried else None
        return True
