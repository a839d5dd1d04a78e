"""Waits on loopback for the redirect by which an OAuth2 provider hands over a person's code."""

import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from prelude.errors import UsageError
from prelude.text import one_line

SECONDS = 600


class Redirect(ThreadingHTTPServer):
    timeout = 0.2

    def __init__(self, port: int | None) -> None:
        try:
            super().__init__(("127.0.0.1", port or 0), _Handler)
        except OSError as error:
            raise UsageError(f'Cannot listen on the "redirect_port" {port}: {error.strerror}.') from error
        self.url = f"http://127.0.0.1:{self.server_address[1]}/callback"
        self.state = secrets.token_urlsafe(24)
        self.answer: dict[str, str] | None = None

    def code(self) -> str:
        deadline = time.monotonic() + SECONDS
        while self.answer is None:
            if time.monotonic() > deadline:
                raise UsageError(f"Nobody signed in within {SECONDS // 60} minutes.")
            self.handle_request()
        if "code" not in self.answer:
            raise UsageError(
                f"The provider said no: {one_line(self.answer.get('error', 'it gave no code'), 200)}."
            )
        return self.answer["code"]


class _Handler(BaseHTTPRequestHandler):
    server: Redirect
    timeout = 10

    def do_GET(self) -> None:
        answer = dict(parse_qsl(urlsplit(self.path).query))
        # Any page in the browser can send a request here.
        is_ours = secrets.compare_digest(answer.get("state", "").encode(), self.server.state.encode())
        self.send_response(200 if is_ours else 400)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(
            b"You can close this tab." if is_ours else b"This is not the sign-in that Prelude began."
        )
        if is_ours:
            self.server.answer = answer

    def log_message(self, *_: object) -> None:
        pass
