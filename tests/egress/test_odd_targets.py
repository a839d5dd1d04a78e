"""Whole runs on an API whose every answer breaks HTTP."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

NOTE = {"type": "object", "required": ["title"], "properties": {"title": {"type": "string"}}}
ANSWERS = {"responses": {"200": {"description": "ok"}}}
LIMIT = {"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 0}}
BODY = {"required": True, "content": {"application/json": {"schema": NOTE}}}
SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Notes", "version": "1"},
    "paths": {
        "/notes": {"get": {"parameters": [LIMIT], **ANSWERS}, "post": {"requestBody": BODY, **ANSWERS}}
    },
}


class Notes(BaseHTTPRequestHandler):
    """A limit of 0 and a long title each give a 500."""

    chunked = 2

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/notes":
            self.say(500 if parse_qs(url.query).get("limit") == ["0"] else 200, [])
        else:
            self.say(*(200, SPEC) if url.path == "/openapi.json" else (404, {}))

    def do_POST(self):
        try:
            title = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"]
            self.say(500 if len(title.strip()) > 200 else 200, {})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            self.say(400, {})

    def say(self, status, value):
        # More headers than Python's own client takes.
        head = f"HTTP/1.1 {status} X\r\nContent-Type: application/json\r\n" + "Via: 1.1 a\r\n" * 120
        head += "Transfer-Encoding: chunked\r\n" * self.chunked + "Connection: close\r\n\r\n"
        body = json.dumps(value)
        self.wfile.write(f"{head}{len(body):x}\r\n{body}\r\n0\r\n\r\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Notes) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://localhost:{server.server_address[1]}"
        server.shutdown()


def test_an_api_that_says_chunked_twice_gives_its_two_defects_and_one_low_finding(prelude, url, monkeypatch):
    scope = prelude.scope({"host": url, "allowed": ["functional"]}, limits={"max_rps": 200})
    report = prelude.json("test", url, "--scope", scope, "--reruns", "1", "--max-time", "90s")
    found = {each["where"]: each for each in report["findings"] if each["verdict"] == "reproduced"}
    assert set(found) == {"GET /notes", "POST /notes", "HTTP answers of the target"}
    breach = found["HTTP answers of the target"]
    assert (breach["severity"], breach["signature"]) == ("low", "BREAKS HTTP: repeated-chunked")
    assert report["status"] == "complete"
    monkeypatch.setattr(Notes, "chunked", 1)
    assert prelude.run("replay", breach["id"]).returncode == 0


def test_an_outside_pilot_gets_the_finding_without_recording_it(prelude, url):
    pilot = prelude.pilot("test", url, "--reruns", "1")
    pilot.shell(f"curl -s {url}/notes")
    assert [(each["severity"], each["verdict"]) for each in pilot.finish()["findings"]] == [
        ("low", "reproduced")
    ]
