"""A tool's way to the target: the wire, paced, held to the scope and the caution rule, and on the clock."""

import re
import threading
import time
from collections import deque
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from toolkit import caution
from toolkit.errors import OutOfTime
from toolkit.exchange import Ending, Request, Response
from toolkit.settings import READING, Settings
from toolkit.throttle import Throttle
from toolkit.traffic import Traffic
from toolkit.wire import BODY_LIMIT, PATIENCE, Wire

GRACE = 0.3  # for a request in flight at the deadline: its answer may name an object to remove
_SHARE_OF_LIMIT = 0.92


class Client(Wire):
    def __init__(self, settings: Settings, deadline: float, throttle: Throttle | None = None) -> None:
        super().__init__([(c.header, c.variable) for c in settings.scope.credentials], settings.origin)
        self.settings = settings
        self.deadline = deadline
        self.traffic = Traffic()
        self.throttle = throttle or Throttle()
        self.sent = 0
        self.latency = 0.02  # a moving average
        self.last_answered = 0.0  # when the newest request that got an answer was sent
        self.last_queued = float("-inf")  # when a request last waited long at the proxy's rate limit
        self.unanswered = 0  # requests in a row
        self.suspects: deque[Request] = deque(maxlen=2)  # the newest that arrived and got no answer
        self._lock = threading.Lock()
        self._next_turn = 0.0
        self._interval = 1 / (settings.scope.max_rps * _SHARE_OF_LIMIT)

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    def get(self, path: str, limit: int = BODY_LIMIT) -> Response:
        return self.send(Request("GET", path), limit=limit)

    def towards(self, url: str) -> "Client | None":
        """A client for a URL on any target of the scope. Beyond this one, it only reads, and as nobody."""
        settings, parts = self.settings, urlsplit(url)
        if settings.local(url):
            return self
        origin = re.sub(
            r"^(http:.*):80$|^(https:.*):443$", r"\1\2", f"{parts.scheme}://{parts.netloc.lower()}"
        )
        if not re.fullmatch(r"https?://[\w.:\[\]-]+", origin) or not any(
            fnmatchcase(origin, each) for each in settings.scope.others
        ):
            return None
        scope = replace(settings.scope, allowed=frozenset(), credentials=(), graphql=None)
        return Client(replace(settings, target=urlsplit(origin), scope=scope), self.deadline)

    def _why_refused(self, request: Request) -> str | None:
        is_query = (request.method, request.path) == ("POST", self.settings.scope.graphql)
        if self.settings.missing_permission(request.method) and not is_query:
            return "method"
        if not is_query and self.settings.acts(request.path, request.method, request.cleared):
            return caution.WHY
        return "a login is never swept" if self.settings.is_login(request.path) else None

    def at_once(self, request: Request, times: int, timeout: float = PATIENCE) -> list[Response]:
        """It saves up its turns."""
        if why := self._why_refused(request):
            return [Response(request, Ending.REFUSED, detail=why)]
        for _ in range(times):
            self._wait_for_turn()
        answers = super().at_once(request, times, timeout)
        for answer in answers:
            self.throttle.heed(answer, self.deadline, is_retry=False)
        return answers

    def send(self, request: Request, timeout: float = PATIENCE, limit: int = BODY_LIMIT) -> Response:
        if why := self._why_refused(request):
            return Response(request, Ending.REFUSED, detail=why)
        if standing := self.throttle.standing_answer(request.path):
            return replace(standing, request=request)
        writes, was_crowded = request.method not in READING, not self.traffic.one_writer
        for is_retry in (False, True):
            with self.traffic.request(writes):
                self._wait_for_turn()
                response = self._send(request, timeout, limit)
            if not self.throttle.heed(response, self.deadline, is_retry):
                break
        if writes and was_crowded and response.status == 503:
            # Most often a database lock that our other writes held.
            self.traffic.one_writer = True
            return self.send(request, timeout, limit)
        return response

    def _send(
        self, request: Request, timeout: float, limit: int, gate: threading.Barrier | None = None
    ) -> Response:
        started, allowed = time.monotonic(), min(timeout, max(self.remaining, 0) + GRACE)
        response = super()._send(request, allowed, limit, gate)
        if allowed < timeout and response.ending in (Ending.SILENT, Ending.STALLED):
            raise OutOfTime
        self._observe(response, started)
        return response

    def _wait_for_turn(self) -> None:
        with self._lock:
            turn = max(self._next_turn, self.throttle.not_before, time.monotonic())
            if turn >= self.deadline:
                raise OutOfTime
            self._next_turn = turn + self._interval
        time.sleep(max(0.0, turn - time.monotonic()))
        # Meanwhile another request may have been told to wait, or a signal may have come.
        if time.monotonic() < self.throttle.not_before or turn >= self.deadline:
            self._wait_for_turn()

    def _observe(self, response: Response, started: float) -> None:
        with self._lock:
            self.sent += 1
            if response.status:
                self.last_answered = max(self.last_answered, started)
                self.unanswered = 0
                self.latency += (min(time.monotonic() - started, 0.5) - self.latency) / 20
            elif response.ending in (Ending.UNREACHABLE, Ending.SILENT, Ending.DROPPED):
                if self.unanswered == 0:
                    self.suspects.clear()
                if response.ending is not Ending.UNREACHABLE and len(self.suspects) < 2:
                    self.suspects.append(response.request)
                self.unanswered += 1
            if response.waited > 1 or response.detail == "queue-full":
                self.last_queued = time.monotonic()
