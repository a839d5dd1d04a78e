"""An exchange in words, for a finding's steps and its evidence."""

from toolkit.exchange import Ending, Request, Response
from toolkit.output import clip, line
from toolkit.wire import PATIENCE

_SHOWN_HEADERS = ("content-type", "content-length", "transfer-encoding", "server")


def brief(request: Request) -> str:
    text = f"{request.method} {clip(request.path, 300)}"
    extras = [f"{k}: {v}" for k, v in request.headers.items() if not v.startswith("application/json")]
    if request.user != 0:
        extras.append("no credential" if request.user is None else f"credential {request.user + 1}")
    extras += [f"body {line(request.body.decode(errors='backslashreplace'), 400)}"] if request.body else []
    return f"{text} with {' and '.join(extras)}" if extras else text


def outcome(response: Response) -> str:
    if response.ending is Ending.SILENT:
        return f"no answer within {PATIENCE:g} s."
    if response.ending is Ending.DROPPED:
        return "the connection closed before any answer."
    if response.ending in (Ending.CUT, Ending.STALLED):
        length = response.headers.get("content-length")
        got = (
            f"{len(response.body)} of {length} bytes"
            if length
            else f"{len(response.body)} bytes, with no last chunk"
        )
        return f"status {response.status}, then the body stopped after {got}."
    excerpt = line(
        response.message if "html" in response.media_type else " ".join(response.text[:2000].split()), 300
    )
    return f"status {response.status}, {response.media_type or 'no Content-Type'}: {excerpt or '(no body)'}"


def transcript(response: Response) -> str:
    """Only headers that describe the body are kept: others may hold a session."""
    request = response.request
    lines = [f"> {request.method} {request.path}", *(f"> {k}: {v}" for k, v in request.headers.items())]
    lines += [clip(request.body.decode(errors="backslashreplace"), 4000)] if request.body else []
    if response.status:
        lines += [
            f"< {response.status}",
            *(f"< {k}: {v}" for k, v in response.headers.items() if k in _SHOWN_HEADERS),
        ]
        lines.append(clip(response.text, 6000))
    if response.ending is not Ending.WHOLE:
        lines.append(f"! {outcome(response)}")
    return clip("\n".join(lines), 16_000) + "\n"
