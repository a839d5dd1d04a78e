"""A session's part in one request that carries its placeholder."""

import time
from typing import Literal

from prelude.egress.http import RequestHead, ResponseHead
from prelude.scope import Url
from prelude.signin import grant as grants
from prelude.signin.cookies import set_cookies
from prelude.signin.grant import Way
from prelude.signin.renewal import may_change_the_user, may_judge_a_password
from prelude.signin.session import Session
from prelude.signin.spec import may_hold_a_token


class SessionTicket:
    """A target that turns the request away gets it again: with a fresh session, or in another way."""

    waits_for_answer = False

    def __init__(self, session: Session, placeholder: bytes, method: str, url: Url) -> None:
        self._session, self._placeholder, self._method, self._url = session, placeholder, method, url
        self._grant = self._first_grant = session.grant
        self._way: Way | None = None
        """Set while another than the session's is being tried."""
        self._untried: list[Way] | None = None
        self._own_ways: list[Way] = []
        self._first_status = 0
        self._recovery: Literal["none", "due", "done"] = "none"
        self._is_worth_a_sign_in = False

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
        session, status = self._session, response.status
        is_away = session.is_turned_away(status, response.headers)
        if self._way:
            return self._weigh_the_way(status, is_away)
        if not is_away:
            if status < 300:
                session.was_accepted(self._method, self._url)
            return False
        if may_judge_a_password(self._method, self._url):
            return False
        # Only a token that is known to be live can show which way is right.
        if session.may_have_ended and self._recover(status):
            return True
        if self._untried is None and session.searches_left and session.grant:
            session.searches_left -= 1
            ways = dict.fromkeys([*self._own_ways[:1], *session.grant.ways])
            self._first_status, self._untried = status, [each for each in ways if each != session.way]
            self._way = self._untried.pop(0)
            return True
        if self._recover(status):
            return True
        if self._is_worth_a_sign_in and self._grant is not self._first_grant:
            session.was_renewed_in_vain(self._method, self._url)
        return False

    async def renew(self) -> None:
        if self._recovery == "due":
            self._recovery = "done"
            if self._session.grant is self._grant:
                await self._session.recover(blindly=self._is_worth_a_sign_in)

    def heed(self, response: ResponseHead, body: bytes) -> None:
        if not self._grant:
            return
        cookies = set_cookies(self._url, response.headers, time.time())
        held = self._grant.secrets()
        fresh = [each.secret for each in cookies if each.is_secret and each.secret not in held]
        for value in fresh:
            self._session.hide(value)
        is_write = self._method not in ("GET", "HEAD") and response.status < 400
        if is_write and may_change_the_user(self._url, has_new_cookie=bool(fresh)):
            self._session.distrust_cookies()
        else:
            self._grant.jar.update(cookies)

    def _recover(self, status: int) -> bool:
        """At most once for a request."""
        if self._recovery != "none":
            return False
        session = self._session
        self._is_worth_a_sign_in = session.can_renew and session.renewal.is_worth_it(
            self._method, self._url, status, time.monotonic()
        )
        if session.grant is not self._grant or session.is_worth_a_look(blindly=self._is_worth_a_sign_in):
            self._recovery = "due"
        return self._recovery == "due"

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
