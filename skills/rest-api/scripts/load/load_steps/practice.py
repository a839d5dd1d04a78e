"""A server with one read, which has a single database connection for all its threads, or a lock for it."""

import threading
import time

from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

PLANTED = {("GET /", "answers 500 when requests come at once")}


class Counter(PracticeServer):
    def __init__(self, defective: bool) -> None:
        super().__init__()
        self.seconds = 0.01
        self._waits = not defective
        self._connection = threading.Lock()

    def answer(self, asked: Asked) -> Reply:
        if asked.path != "/":
            return 404, b""
        if not self._connection.acquire(blocking=self._waits):
            return 500, b""
        time.sleep(self.seconds)
        self._connection.release()
        return 200, b""


def main() -> int:
    scope = {"allowed": ["load"], "max_rps": 200, "load": {"max_rps": 200, "seconds": 16}}
    return twins.selfcheck(Counter(defective=True), Counter(defective=False), PLANTED, scope, seconds=25)
