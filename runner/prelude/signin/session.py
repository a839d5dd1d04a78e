"""One user's session, which the host renews."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from prelude.egress import Vault
from prelude.egress.http import Headers
from prelude.scope import Credential, Url
from prelude.signin.attempts import Attempts, SignInFailed
from prelude.signin.client import Client
from prelude.signin.grant import NO_TOKEN, Grant
from prelude.signin.renewal import Renewal, turns_away
from prelude.signin.tokens import secret_part

# Every answer is searched for each of a session's newest values.
HIDDEN_VALUES = 16
# So many requests that were turned away are tried in the other ways.
MAX_SEARCHES = 5
# In one look at a session, so many reads are asked for as a stranger.
MAX_STRANGERS_READS = 4
# For so long, a session that was seen to live is taken to, and so is a new one.
LIVES_SECONDS, NEW_SECONDS = 0.5, 10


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
        self._issued = self._lives_until = 0.0
        self._was_used = self._is_distrusted = False
        self._looking = asyncio.Lock()
        self._signing_in: asyncio.Task[None] | None = None
        if isinstance(source, Grant):
            self._take(source)

    @property
    def can_renew(self) -> bool:
        return bool(self._signing_in or (self._method and self._attempts.allow_host(time.monotonic())))

    async def ready(self) -> None:
        """With a live grant, if one can be had. One that is only nearing its end is renewed meanwhile."""
        grant, age = self.grant, time.time() - self._issued
        if self._is_distrusted or not (grant and grant.lasts(age, time.time())):
            await self.renew()
        elif grant.is_due(age):
            self._begin()

    async def renew(self) -> None:
        # A sign-in is everybody's, and outlives the request that began it.
        if task := self._begin():
            await asyncio.wait([task])

    @property
    def may_have_ended(self) -> bool:
        return self._was_used or time.time() - self._issued > NEW_SECONDS

    def is_turned_away(self, status: int, headers: Headers) -> bool:
        pages = [*filter(None, [self.credential.home]), *(self.grant.login_pages if self.grant else ())]
        return turns_away(status, headers, pages)

    def was_accepted(self, method: str, url: Url) -> None:
        self._was_used = True
        if method == "GET":
            self.renewal.accepted(url)

    def is_worth_a_look(self, *, blindly: bool) -> bool:
        """For a request that was turned away. `blindly` is what to do where no read can tell."""
        if not self._method or (
            self.renewal.guarded and not blindly and time.monotonic() < self._lives_until
        ):
            return False
        return blindly or self.renewal.can_tell

    async def recover(self, *, blindly: bool) -> None:
        """Sign in again if the session has ended."""
        grant = self.grant
        async with self._looking:
            if self.grant is grant:
                lives = await self._lives()
                if lives is False or (lives is None and blindly):
                    await self.renew()

    def was_renewed_in_vain(self, method: str, url: Url) -> None:
        self.renewal.was_in_vain(method, url, time.monotonic())
        if self.grant and not (self.grant.is_sure or self.renewal.guarded):
            self._attempts.may_have_failed()

    def distrust_cookies(self) -> None:
        """They may now be another user's."""
        self._is_distrusted = bool(
            self._method and self.grant and any(each.is_secret for each in self.grant.jar)
        )

    def forget(self) -> None:
        """The target has been replaced by a fresh copy."""
        if self._method:
            self.close()
            self.grant, self.renewal = None, Renewal()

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
                    self._vault.forget(old, alias=False)

    async def _lives(self) -> bool | None:
        """None where no read can tell."""
        renewal, grant = self.renewal, self.grant
        for _ in range(MAX_STRANGERS_READS):
            if (
                not renewal.guarded
                and (url := renewal.take_read())
                and await self._is_let_in(url, None) is False
            ):
                renewal.guarded = url
                self._attempts.succeeded()
        if not (renewal.guarded and grant):
            return None
        if (lives := await self._is_let_in(renewal.guarded, grant)) is None:
            renewal.guarded = None
        elif lives:
            self._lives_until, self.searches_left = time.monotonic() + LIVES_SECONDS, 0
        return lives

    async def _is_let_in(self, url: Url, grant: Grant | None) -> bool | None:
        with contextlib.suppress(SignInFailed):
            reply = await self._client().get_as(url, grant, self.way)
            if self.is_turned_away(reply.status, reply.head.headers):
                return False
            return reply.status < 300 or None
        return None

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
        self.grant, self._was_used, self._is_distrusted = grant, False, False
        for value in grant.secrets():
            self.hide(value)
