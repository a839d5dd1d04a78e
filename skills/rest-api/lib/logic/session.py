"""Requests on objects that are made for the purpose and removed afterwards.

The tool and its repro scripts run the same oracles on this file, so it needs only the standard library and
`toolkit.obstacles`.
In a call, `{{tag}}` is a text that is new for each object, and `{{book}}` is the id of the newest book made.
"""

import http.client
import json
import os
import re
import secrets
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn
from urllib.parse import quote, unquote, urlencode, urlsplit

from toolkit.obstacles import obstacle

Slot = tuple[str | int, ...]  # keys that lead to a value; in a call, the first is query, body or headers
PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")
SETTLING = 2.0  # seconds that a write may take to show
_NOT_SIGNED_IN = re.compile(
    r"unauthenticated|not (authenticated|logged in)|(token|signature) (has |is )?expired", re.I
)


class Defect(Exception):
    """What was seen."""


class Inconclusive(Exception):
    """Why the check could not tell."""


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    form: bool = False
    graphql: bool = False  # then errors count as 400, and a null result as 404
    user: int | None = 0  # which credential it carries

    def given(self, changes: dict[Slot, Any]) -> "Call":
        parts = {"query": self.query, "body": self.body, "headers": self.headers}
        for slot, value in changes.items():
            parts = _put(parts, slot, value)
        return replace(self, **parts)

    def by(self, user: int | None) -> "Call":
        return replace(self, user=user)

    def encode(self) -> tuple[str, dict[str, str], bytes | None]:
        target = self.path + (f"?{_pairs(self.query)}" if self.query else "")
        headers = {"Accept": "application/json, */*;q=0.5"}
        if self.body is None:
            return target, headers | self.headers, None
        headers["Content-Type"] = "application/x-www-form-urlencoded" if self.form else "application/json"
        return target, headers | self.headers, (_pairs if self.form else json.dumps)(self.body).encode()


@dataclass(frozen=True)
class Kind:
    create: Call
    id_at: Slot | str  # in the answer's body; or "location" or "tag"
    read: Call | None = None
    delete: Call | None = None
    row_key: str | None = None  # set when `read` is a list, in which this field has the id


@dataclass
class Answer:
    status: int
    headers: dict[str, str]
    text: str
    json: Any = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def refused(self) -> bool:
        return 400 <= self.status < 500


class Api:
    def __init__(self, kinds: dict[str, Kind], credentials: list[tuple[str, str]]) -> None:
        """`credentials` has a header and an environment variable for each user."""
        self.kinds, self.credentials = kinds, credentials
        self.ids: dict[str, Any] = {}
        self.sent: dict[str, Call] = {}  # the creation of the newest object of each kind
        self.removals: list[Call] = []
        self.stranded: list[Call] = []  # removals that the target did not take
        self.seeded = False
        self.heard: list[tuple[Call, int, str | None]] = []  # each status, and how it turned its call away
        self._prefix = "prelude" + (os.environ.get("PRELUDE_NONCE") or secrets.token_hex(3))[:5].lower()
        self.new_tag()

    def new_tag(self) -> None:
        self.tag = self._prefix + secrets.token_hex(2)

    def fill(self, value: Any) -> Any:
        if isinstance(value, Call):
            path = PLACEHOLDER.sub(lambda match: quote(str(self.fill(match[0])), safe=""), value.path)
            return replace(
                value, path=path, **{k: self.fill(getattr(value, k)) for k in ("query", "body", "headers")}
            )
        if isinstance(value, dict):
            return {key: self.fill(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self.fill(child) for child in value]
        if not isinstance(value, str):
            return value
        if (match := PLACEHOLDER.fullmatch(value)) and match[1] in (*self.kinds, *self.ids):
            return self.ids[match[1]] if match[1] in self.ids else self.own(match[1])
        return value.replace("{{tag}}", self.tag)

    def send(self, call: Call) -> Answer:
        return self.at_once(call, 1)[0]

    def at_once(self, call: Call, times: int) -> list[Answer]:
        call = self.fill(call)
        received = self.exchange(call, times)
        served = [answer for answer in received if answer.status not in (429, 503)]  # a crowd may be thinned
        self.heard += [(call, each.status, _obstacle(call, each)) for each in served or received]
        answers = [_interpret(call, answer) for answer in served or received]
        if any(answer.ok for answer in answers):  # a freed id may go to someone else's object
            self.removals = [removal for removal in self.removals if removal.by(0) != call.by(0)]
        return answers

    def creation(self, kind: str, changes: dict[Slot, Any] | None = None) -> Call:
        call = self.kinds[kind].create.given(changes or {})
        self.fill(call)  # what it refers to is made first, under tags of its own
        self.new_tag()
        self.sent[kind] = self.fill(call)
        return self.sent[kind]

    def adopt(self, kind: str, answer: Answer) -> Any:
        """The id of the object that a creation made, or None if it was not accepted."""
        if not answer.ok:
            return None
        id_at, delete = self.kinds[kind].id_at, self.kinds[kind].delete
        location = unquote(answer.headers.get("location", "").rstrip("/").rpartition("/")[2])
        made = (
            {"tag": self.tag, "location": location}[id_at]
            if isinstance(id_at, str)
            else at(answer.json, id_at)
        )
        if type(made) not in (str, int) or not re.fullmatch(r"\w[\w.@:~=+ -]*", str(made)):
            raise Inconclusive(f"creating a {kind} gave no usable id")  # "" or ".." would name others' data
        self.ids[kind] = made
        if delete and (removal := self.fill(delete)) not in self.removals:
            self.removals.append(removal)
        return made

    def make(self, kind: str, changes: dict[Slot, Any] | None = None) -> Answer:
        self.adopt(kind, answer := self.send(self.creation(kind, changes)))
        return answer

    def own(self, kind: str, changes: dict[Slot, Any] | None = None) -> Any:
        if not (answer := self.make(kind, changes)).ok:
            raise Inconclusive(f"creating a {kind} was answered {answer.status}")
        return self.ids[kind]

    def read(self, kind: str) -> Any:
        """The newest object of a kind, or None if it is not there."""
        call, key = self.kinds[kind].read, self.kinds[kind].row_key
        if call is None:
            raise Inconclusive(f"nothing reads a {kind}")
        answer = self.send(call)
        if answer.status in (403, 404, 410):
            return None
        if not answer.ok:
            raise Inconclusive(f"reading a {kind} was answered {answer.status}")
        rows = (row for _, row in objects(answer.json) if str(row.get(key)) == str(self.ids[kind]))
        return next(rows, None) if key else answer.json

    def clean_up(self) -> None:
        heard = len(self.heard)
        while self.removals:
            removal, is_gone = self.removals[-1], False
            with suppress(Inconclusive):
                answer = self.send(removal)
                is_gone = (answer.ok or answer.status in (404, 410)) and not self.heard[-1][2]
            self.removals = [each for each in self.removals if each is not removal]
            self.stranded += [] if is_gone else [removal]
        del self.heard[heard:]

    def doubt(self, expects_refusals: bool) -> str | None:
        """Why finding nothing would show nothing: a caller was turned away, or no request was served."""
        for call, status, turned_away in self.heard:
            if call.user is not None and turned_away:
                return f"the target {turned_away}"
            if status >= 500 and not call.graphql:
                return f"{call.method} {call.path} was answered {status}"
        statuses = {status for call, status, _ in self.heard if not call.graphql or status == 403}
        if statuses and min(statuses) >= 300 and statuses - {400, 422} and not expects_refusals:
            return f"no request was accepted ({max(statuses)})"
        return None

    def exchange(self, call: Call, times: int) -> list[Answer]:
        target, (path, headers, body) = urlsplit(os.environ["PRELUDE_TARGET"]), call.encode()
        if call.user is not None and self.credentials:
            header, variable = self.credentials[call.user]
            headers[header] = os.environ[variable]
        connect = http.client.HTTPSConnection if target.scheme == "https" else http.client.HTTPConnection
        all_connected = threading.Barrier(times, timeout=15)

        def one(_: int) -> Answer:
            with closing(connect(target.netloc, timeout=15)) as connection:
                connection.connect()
                all_connected.wait()
                connection.request(call.method, path, body, {"User-Agent": "prelude-sweep"} | headers)
                response = connection.getresponse()
                received = {name.lower(): value for name, value in response.getheaders()}
                return Answer(response.status, received, response.read().decode(errors="replace"))

        with ThreadPoolExecutor(times) as pool:
            return list(pool.map(one, range(times)))

    def prove(self, signature: str, check: Callable[[], None], expects_refusals: bool = False) -> NoReturn:
        """A script's ending: 1 and the signature while the defect shows, and 0 if it is seen not to."""
        try:
            check()
        except Defect as defect:
            print(json.dumps(str(defect), ensure_ascii=False), signature, sep="\n")
            sys.exit(1)
        finally:
            self.clean_up()
        why = self.doubt(expects_refusals)
        sys.exit(f"Could not tell: {why}." if why else 0)


def eventually(holds: Callable[[], object], seconds: float = SETTLING) -> bool:
    """Whether something comes true soon: an index or a queue may lag behind a write."""
    end, pause = time.monotonic() + seconds, 0.1
    while not holds():
        if time.monotonic() > end:
            return False
        time.sleep(pause := min(pause * 1.5, 0.5))
    return True


def at(document: Any, slot: Slot) -> Any:
    try:
        for key in slot:
            document = document[key]
    except (LookupError, TypeError):
        return None
    return document


def objects(document: Any) -> Iterator[tuple[Slot, dict[Any, Any]]]:
    """Every JSON object in a document with its place, the shallowest first."""
    pending: deque[tuple[Slot, Any]] = deque([((), document)])
    while pending:
        slot, value = pending.popleft()
        if isinstance(value, dict):
            yield slot, value
        if isinstance(value, dict | list):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending.extend(((*slot, key), child) for key, child in children)


def find(document: Any, name: object) -> Any:
    """The shallowest field of that name, whatever envelope is around it."""
    return next((each[name] for _, each in objects(document) if name in each), None)


def _obstacle(call: Call, answer: Answer) -> str | None:
    page = answer.text if "html" in answer.headers.get("content-type", "") else ""
    if call.graphql and '"errors"' in answer.text and _NOT_SIGNED_IN.search(answer.text[:2000]):
        return "answered that it needs a sign-in"
    return obstacle(answer.status, answer.headers.get("location", ""), page)


def _interpret(call: Call, answer: Answer) -> Answer:
    if answer.status in (429, 502, 503, 504) or {"prelude-refusal", "prelude-error"} & answer.headers.keys():
        raise Inconclusive(f"{call.method} {call.path} was answered {answer.status}")
    with suppress(ValueError, RecursionError):
        answer.json = json.loads(answer.text)
    if call.graphql and answer.ok:
        data = at(answer.json, ("data",))
        result = next(iter(data.values()), None) if isinstance(data, dict) else None
        failed = at(answer.json, ("errors",)) or at(result, ("errors",)) or at(result, ("userErrors",))
        declined = result is False or False in (at(result, ("ok",)), at(result, ("success",)))
        answer.status = 404 if result is None else 400 if failed or declined else 200
    return answer


def _put(container: Any, slot: Slot, value: Any) -> Any:
    if not slot:
        return value
    key, child = slot[0], _put(at(container, slot[:1]), slot[1:], value)
    return [child, *(container or [])[1:]] if isinstance(key, int) else (container or {}) | {key: child}


def _pairs(values: dict[str, Any]) -> str:
    items = [(k, item) for k, v in values.items() for item in (v if isinstance(v, list) else [v])]
    return urlencode([(k, v if isinstance(v, str) else json.dumps(v)) for k, v in items], quote_via=quote)
