"""Tells an answer that turns a request away from one that says something about it. No I/O.

Repro scripts carry this file, so it imports nothing of the toolkit.
"""

import re

_INCIDENTAL = re.compile(
    r"health\w*|livez?|liveness|readyz?|readiness|ping|(lb)?heartbeat|version|robots|favicon"
    r"|(log|sign)[_-]?(in|on)|openapi|swagger(-ui)?|redoc|api-?docs|schema|spec",
    re.I,
)


def obstacle(status: int, location: str = "", page: str = "") -> str | None:
    """What the target did instead of serving a request. `page` is the body, if that is HTML."""
    if status in (401, 407, 429, 502, 503, 504):
        return f"answered {status}"
    if 300 <= status < 400 and re.search(r"(?i)(log|sign)[_-]?(in|on)\b|\b(o?auth|sso)\b", location):
        return "redirected to a sign-in page"
    if status < 300 and re.search(r"""(?i)<input\b[^<>]{0,500}\btype=["']?password""", page):
        return "answered with a sign-in page"
    return None


def is_incidental(path: str) -> bool:
    """A spec, a health check or a sign-in page, which shows nothing of the target's work."""
    *_, parent, last = ["", *path.partition("?")[0].strip("/").split("/")]
    is_probe = parent.lower().startswith("health") and "{" not in last
    return is_probe or bool(_INCIDENTAL.fullmatch(last.partition(".")[0].strip("_")))
