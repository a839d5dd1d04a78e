"""What one rerun sent and got, as a HAR 1.2 document. No I/O."""

import base64
import json
import urllib.parse
from collections.abc import Iterable
from datetime import UTC, datetime

from prelude import __version__
from prelude.egress import Exchange
from prelude.project.evidence import picture_type
from prelude.project.redaction import Redactor

Headers = Iterable[tuple[bytes, bytes]]


def render(exchanges: Iterable[Exchange], redactor: Redactor) -> bytes:
    entries = [_entry(exchange, redactor) for exchange in exchanges if exchange.url]
    log = {"version": "1.2", "creator": {"name": "Prelude", "version": __version__}, "entries": entries}
    return json.dumps({"log": log}, indent=1).encode()


def _entry(exchange: Exchange, redactor: Redactor) -> dict[str, object]:
    url = redactor.text(str(exchange.url))
    query = urllib.parse.parse_qsl(url.partition("?")[2], keep_blank_values=True)
    sent, got = _headers(exchange.request_headers, redactor), _headers(exchange.response_headers, redactor)
    request = _message(sent, len(exchange.request_body)) | {
        "method": exchange.method,
        "url": url,
        "queryString": [{"name": name, "value": value} for name, value in query],
    }
    if exchange.request_body:
        text = redactor.text(exchange.request_body.decode(errors="replace"))
        request["postData"] = {"mimeType": _value(sent, "content-type"), "text": text}
    response = _message(got, exchange.received) | {
        "status": exchange.status or 0,
        "statusText": "",
        "redirectURL": _value(got, "location"),
        "content": _content(exchange, got, redactor),
    }
    total, blocked = round(exchange.seconds * 1000), round(exchange.waited * 1000)
    return {
        "startedDateTime": datetime.fromtimestamp(exchange.started, UTC).isoformat(timespec="milliseconds"),
        "time": max(total, blocked),
        "request": request,
        "response": response,
        "cache": {},
        "timings": {"blocked": blocked, "send": 0, "wait": max(total - blocked, 0), "receive": 0},
        "comment": exchange.outcome,
    }


def _message(headers: list[dict[str, str]], size: int) -> dict[str, object]:
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": headers, "headersSize": -1, "bodySize": size}


def _content(exchange: Exchange, headers: list[dict[str, str]], redactor: Redactor) -> dict[str, object]:
    content: dict[str, object] = {"size": exchange.received, "mimeType": _value(headers, "content-type")}
    if _value(headers, "content-encoding") not in ("", "identity"):
        return content | {"comment": "Compressed, so it could not be redacted and is left out."}
    if b"\0" in exchange.response_body and not picture_type(exchange.response_body):
        return content | {"comment": "Not text, so it could not be redacted and is left out."}
    body = redactor.file(exchange.response_body)
    try:
        return content | {"text": body.decode()}
    except UnicodeDecodeError:
        return content | {"text": base64.b64encode(body).decode(), "encoding": "base64"}


def _headers(headers: Headers, redactor: Redactor) -> list[dict[str, str]]:
    # As whole lines, since a header's name is what tells that its value is secret.
    lines = (redactor.text((name + b": " + value).decode("latin-1")) for name, value in headers)
    return [{"name": name, "value": value} for name, _, value in (line.partition(": ") for line in lines)]


def _value(headers: list[dict[str, str]], name: str) -> str:
    return next((each["value"] for each in headers if each["name"].lower() == name), "")
