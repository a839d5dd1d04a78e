"""A target on loopback that keeps its own log."""

import contextlib
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes
    at: float


class Log:
    seen: list[Seen]

    @property
    def asked(self):
        """What sandboxes sent, without the host's own checks of the target's health."""
        return [request for request in self.seen if "Prelude-Check" not in request.headers]

    @property
    def methods(self):
        return {request.method for request in self.seen}


class Server(Log, ThreadingHTTPServer):
    """Answers each request with `answer(seen)`: a status, a body, and optionally a dict of headers."""

    request_queue_size = 256

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.seen, self.connections = answer, [], 0
        self.port = self.server_address[1]
        self.url = f"http://localhost:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def stop(self):
        self.shutdown()
        self.socket.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._answer
        raise AttributeError(name)

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _answer(self):
        at = time.monotonic()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(seen := Seen(self.command, self.path, self.headers, body, at))
        status, content, *more = self.server.answer(seen)
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(more[0] if more else {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
