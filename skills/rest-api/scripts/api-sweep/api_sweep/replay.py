"""What a repro script of the sweep runs on. It judges an answer by the same oracle as the sweep."""

import atexit
import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rest.oracles import Failure, Symptom, symptom_of
from toolkit.exchange import Request, Response, is_json
from toolkit.proof import Defect, Inconclusive, served
from toolkit.wire import Wire


class Replay:
    def __init__(self, credentials: list[tuple[str, str]], tag: str, relative: bool) -> None:
        """In a request, `tag` stands for this run's. Paths are `relative` to the target's, or whole."""
        self._wire = Wire(credentials)
        self._base = self._wire.target.path.rstrip("/") if relative else ""
        self.tag = "prelude" + (os.environ.get("PRELUDE_NONCE") or os.urandom(5).hex())[:9]
        self._values: dict[str, Any] = {tag: self.tag}
        self._removals: list[Request] = []
        atexit.register(lambda: [self._wire.send(each) for each in reversed(self._removals)])

    def send(
        self, method: str, path: str, headers: dict[str, str] | None = None, body: Any = None
    ) -> Response:
        response = self._wire.send(self._filled(Request(method, path, headers or {}, body)))
        if method == "DELETE" and response.succeeded:  # a freed id may go to someone else's object
            gone = response.request.path.partition("?")[0]
            self._removals = [each for each in self._removals if each.path != gone]
        return response

    def keep(self, response: Response, mark: str, read: Callable[[], Any], removal: str | None) -> None:
        """If an object was made, `mark` stands for its id from now on, and it is removed at the end."""
        if response.succeeded:
            self._values[mark] = read()
            if not re.fullmatch(r"\w[\w.@:~-]*", str(self._values[mark])):  # it might name others' data
                raise Inconclusive("a creation gave no usable id")
            self._removals += [self._filled(Request("DELETE", removal))] if removal else []

    def _filled(self, request: Request) -> Request:
        path, headers, body = self._base + request.path, request.headers, request.body
        for mark, value in self._values.items():
            path = path.replace(mark, str(value))
            headers = {name: text.replace(mark, str(value)) for name, text in headers.items()}
            if body and is_json(headers.get("Content-Type", "")):
                body = body.replace(json.dumps(mark).encode(), json.dumps(value).encode())
            body = body and body.replace(mark.encode(), str(value).encode())
        return replace(request, path=path, headers=headers, body=body)


def must_not(response: Response, kind: str, detail: str, usual: str | None) -> None:
    """Without the defect, the request must still have got as far as the code that had it."""
    if Symptom(Failure(kind), detail).resembles(symptom_of(response)):
        raise Defect
    served(response, usual, below=600 if usual else 500)
