"""What the target has answered on each path, to each user. No I/O."""

from dataclasses import dataclass, field
from typing import NamedTuple

from prelude.egress import Exchange
from prelude.scope import Url
from prelude.traffic import paths
from prelude.traffic.answers import MAX_PATH_CHARS, Answer, header
from prelude.traffic.bodies import SIGN_IN_PAGE

# A fuzzer has no end of paths, and nearly all of them are missing.
MAX_ROUTES, MAX_FRUITLESS_ROUTES = 50_000, 5_000
MAX_QUERIES = 100


class Key(NamedTuple):
    method: str
    origin: str
    path: str
    field: str


@dataclass(slots=True)
class Route:
    last: Answer
    form: bool = False
    """Whether it was sent what a form sends."""
    accepted: Answer | None = None
    accepted_at: dict[str, float] = field(default_factory=dict)
    """By user, the last time."""
    turned_away: dict[str, tuple[float, Answer]] = field(default_factory=dict)
    """By user, since when it has been, with the last answer."""
    gave_defect: bool = False
    catch_all: bool = False
    """Whether its answer was the very one that another path gave, as a single-page app's are."""
    queries: tuple[str, ...] = ()
    """Those that were accepted, since a query may choose the page."""


class Routes(dict[Key, Route]):
    def __init__(self) -> None:
        self.requests = 0
        """How many reached the target."""
        self._pages: dict[int, Key] = {}

    @property
    def spec(self) -> str | None:
        """The URL of a spec that the target has served."""
        return next(
            (key.origin + key.path for key, each in self.items() if each.accepted and each.accepted.spec),
            None,
        )

    def is_page(self, url: Url) -> bool:
        route = self.get(Key("GET", url.origin, url.path, ""))
        if route and route.last.result == "redirected":
            route = next(
                (each for key, each in self.items() if key.origin + key.path == route.last.destination), route
            )
        return bool(
            route
            and (
                route.last.destination
                or (route.accepted and "html" in route.accepted.media_type)
                or route.last.said == SIGN_IN_PAGE
            )
        )

    def add(self, exchange: Exchange, answer: Answer, user: str) -> Route | None:
        """None when there is no room for it."""
        assert exchange.url
        self.requests += answer.result != "refused"
        key = self.key(exchange, answer)
        if key not in self:
            fruitless = answer.result in ("missing", "rejected")
            if len(self) >= (MAX_FRUITLESS_ROUTES if fruitless else MAX_ROUTES):
                return None
            self[key] = Route(answer, "form" in header(exchange.request_headers, b"content-type"))
        route, query = self[key], exchange.url.query[:MAX_PATH_CHARS]
        route.last = answer
        if answer.result == "accepted":
            if not route.accepted and key.method == "GET" and exchange.response_body:
                route.catch_all = self._pages.setdefault(hash(exchange.response_body), key) != key
            route.accepted, route.accepted_at[user] = answer, exchange.started
            if query and len(route.queries) < MAX_QUERIES and "html" in answer.media_type:
                route.queries += (query,) * (query not in route.queries)
        if answer.obstacle:
            since = route.turned_away[user][0] if user in route.turned_away else exchange.started
            route.turned_away[user] = since, answer
        else:
            route.turned_away.pop(user, None)
        return route

    def key(self, exchange: Exchange, answer: Answer) -> Key:
        assert exchange.url
        method = "GET" if exchange.method == "HEAD" else exchange.method[:20]
        key = Key(method, exchange.url.origin, exchange.url.path[:MAX_PATH_CHARS], answer.field)
        crowded = key not in self and len(self) >= MAX_ROUTES // 2
        return key._replace(path=paths.template(key.path)) if crowded else key
