"""A browser's session, as Playwright saves one. No I/O."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from prelude.scope import Send
from prelude.signin.cookies import Cookie, Jar
from prelude.signin.grant import NO_TOKEN, Grant, ways_to_send
from prelude.signin.tokens import Token, as_document, find_tokens, is_refresh

MAX_STATE_BYTES = 8 * 1024 * 1024
MAX_ITEMS = 200


class Item(BaseModel):
    name: str = ""
    value: str = Field(repr=False)


class Origin(BaseModel):
    model_config = ConfigDict(extra="allow", validate_by_name=True)

    origin: str = ""
    items: list[Item] = Field([], alias="localStorage")

    def tokens(self) -> list[Token]:
        """An item holds a token, or JSON with some."""
        return find_tokens({each.name: _content(each.value) for each in self.items[:MAX_ITEMS]})


class SavedCookie(Cookie):
    model_config = ConfigDict(extra="allow")


class State(BaseModel):
    cookies: list[SavedCookie]
    origins: list[Origin] = []

    def tokens(self) -> Iterator[tuple[str, Token]]:
        """Each with the origin that keeps it."""
        return ((origin.origin, token) for origin in self.origins[:MAX_ITEMS] for token in origin.tokens())

    def grant(self, send: Send, *, own_origin_only: bool) -> Grant:
        """`own_origin_only` is for a session of which the scope says nothing."""
        jar = Jar(self.cookies)
        fit = (
            (origin, each)
            for origin, each in self.tokens()
            if (each.name == send.token if send.token else not is_refresh(each))
        )
        origin, token = next(fit, (None, None))
        if not token:
            return Grant(jar=jar)
        # Local storage also holds what only looks like a token.
        first = [NO_TOKEN] if any(each.is_secret for each in jar) and not send.token else []
        ways = [*first, *ways_to_send(send, [])]
        return Grant(token.value, ways, jar, token_origin=origin if own_origin_only else None)


def _content(value: str) -> Any:
    return as_document(value.encode(errors="replace")) if value[:1] in '{["' else value
