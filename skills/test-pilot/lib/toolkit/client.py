"""The only way to the target: paced, bounded, held to the caution rule, and never following a redirect.

Each request has a connection of its own, as in a repro script, so a reset is never a stale keep-alive.
"""

import http.client
import ssl
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

from toolkit import caution
from toolkit.errors import OutOfTime
from toolkit.exchange import Ending, Request, Response
from toolkit.settings import READING, Settings
from toolkit.throttle import Throttle
from toolkit.traffic import Traffic

HEADERS = {"User-Agent": "prelude-sweep", "Connection": "close"}
PATIENCE = 5.0
GRACE = 0.3  # for a request in flight at the deadline: its answer may name an object to remove
_BODY_LIMIT = 1 << 20
_SHARE_OF_LIMIT = 0.92
_UNREACHABLE = ("connect-failed", "resolve-failed", "tls-failed")


class Client:
    def __init__(self, settings: Settings, deadline: float, throttle: Throttle | None = None) -> None:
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
        self._tls = ssl.create_default_context() if settings.target.scheme == "https" else None
        self._lock = threading.Lock()
        self._next_turn = 0.0
        self._interval = 1 / (settings.scope.max_rps * _SHARE_OF_LIMIT)

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    def get(self, path: str, limit: int = _BODY_LIMIT) -> Response:
        return self.send(Request("GET", path), limit=limit)

    def _why_refused(self, request: Request) -> str | None:
        is_query = (request.method, request.path) == ("POST", self.settings.scope.graphql)
        if self.settings.missing_permission(request.method) and not is_query:
            return "method"
        if not is_query and self.settings.acts(request.path, request.method, request.cleared):
            return caution.WHY
        return "a login is never swept" if self.settings.is_login(request.path) else None

    def at_once(self, request: Request, times: int) -> list[Response]:
        """The same request on several connections, all open before any is used. It saves up its turns."""
        if why := self._why_refused(request):
            return [Response(request, Ending.REFUSED, detail=why)]
        for _ in range(times):
            self._wait_for_turn()
        gate = threading.Barrier(times, timeout=PATIENCE)
        with ThreadPoolExecutor(times) as pool:
            answers = list(pool.map(lambda _: self._send(request, PATIENCE, _BODY_LIMIT, gate), range(times)))
        for answer in answers:
            self.throttle.heed(answer, self.deadline, is_retry=False)
        return answers

    def send(self, request: Request, timeout: float = PATIENCE, limit: int = _BODY_LIMIT) -> Response:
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
        with closing(self._connection(allowed)) as connection:
            response = self._exchange(connection, request, started + allowed, limit, gate)
        if allowed < timeout and response.ending in (Ending.SILENT, Ending.STALLED):
            raise OutOfTime
        waited = _number(response.headers.get("prelude-waited-ms")) / 1000
        self._observe(response, started, waited)
        return replace(response, seconds=time.monotonic() - started - waited)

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

    def _connection(self, timeout: float) -> http.client.HTTPConnection:
        address = self.settings.target.netloc.rpartition("@")[2]
        if self._tls:
            return http.client.HTTPSConnection(address, timeout=timeout, context=self._tls)
        return http.client.HTTPConnection(address, timeout=timeout)

    def _exchange(
        self,
        connection: http.client.HTTPConnection,
        request: Request,
        until: float,
        limit: int,
        gate: threading.Barrier | None,
    ) -> Response:
        headers = HEADERS | request.headers
        if request.user is not None and self.settings.scope.credentials:
            credential = self.settings.scope.credentials[request.user]
            headers[credential.header] = credential.value
        try:
            connection.connect()
        except OSError as error:
            return Response(request, Ending.UNREACHABLE, detail=error.strerror or str(error))
        if gate:
            with suppress(threading.BrokenBarrierError):
                gate.wait()
        try:
            connection.request(request.method, request.path, request.body, headers)
            answer = connection.getresponse()
        except TimeoutError:
            return Response(request, Ending.SILENT, detail="no answer")
        except OSError:
            return Response(request, Ending.DROPPED, detail="connection closed")
        except (http.client.HTTPException, ValueError) as error:
            return Response(request, Ending.UNKNOWN, detail=type(error).__name__)
        with answer:
            if code := answer.getheader("Prelude-Refusal"):
                return Response(request, Ending.REFUSED, detail=code)
            if code := answer.getheader("Prelude-Error"):
                return Response(
                    request, Ending.UNREACHABLE if code in _UNREACHABLE else Ending.UNKNOWN, detail=code
                )
            ending, body = _read(answer, until, limit)
            received = {name.lower(): value for name, value in answer.getheaders()}
            return Response(request, ending, answer.status, received, body)

    def _observe(self, response: Response, started: float, waited: float) -> None:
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
            if waited > 1 or response.detail == "queue-full":
                self.last_queued = time.monotonic()


def _read(answer: http.client.HTTPResponse, until: float, limit: int) -> tuple[Ending, bytes]:
    body = bytearray()
    if answer.getheader("Content-Type", "").startswith("text/event-stream"):
        return Ending.UNREAD, b""
    try:
        while chunk := answer.read1(65536):
            body += chunk
            if answer.length != 0 and (len(body) > limit or time.monotonic() > until):
                return Ending.UNREAD, bytes(body)
    except TimeoutError:
        return Ending.STALLED if answer.length else Ending.UNREAD, bytes(body)
    except (http.client.HTTPException, OSError, ValueError):
        # A body without framing ends with its connection, however that ends.
        return Ending.CUT if answer.length or answer.chunked else Ending.UNREAD, bytes(body)
    return Ending.CUT if answer.length else Ending.WHOLE, bytes(body)


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0
