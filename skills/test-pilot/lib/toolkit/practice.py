"""The server behind every selfcheck that needs one. A tool's practice target only says how to answer."""

import json
import sys
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl

# A status, content and perhaps headers. Text is sent as HTML, bytes as they are, and all else as JSON.
Reply = tuple[int, Any] | tuple[int, Any, dict[str, str]]


@dataclass(frozen=True)
class Asked:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        """The parsed body, or None."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


class PracticeServer(ThreadingHTTPServer):
    """Serves on loopback, at `url`, within a `with` block."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()  # for an answer that hangs

    def answer(self, asked: Asked) -> Reply | None:
        """None closes the connection without an answer."""
        raise NotImplementedError

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tool may hang up when its time ends
            super().handle_error(request, client_address)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: PracticeServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Asked(self.command, path, dict(parse_qsl(query)), self.headers, sent))
        if reply is None:
            self.close_connection = True
            return
        status, content, *given = reply
        media_type = "text/html; charset=utf-8" if isinstance(content, str) else "application/json"
        body = content if isinstance(content, str | bytes) else json.dumps(content)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        headers = {"Content-Type": media_type, "Content-Length": str(len(body))} | dict(*given)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_: Any) -> None:
        """A selfcheck prints only its result."""
