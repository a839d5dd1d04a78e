"""Which URLs are the same page, or the same kind of page. No I/O."""

import re
from urllib.parse import parse_qsl, urlsplit

TAG_PATTERN = r"pz[a-f]{8}"  # marks what a tab typed
_ID = re.compile(
    TAG_PATTERN + r"|[0-9a-f]{8}-[0-9a-f-]{27}|(?=[a-f]*\d)[0-9a-f]{8,}|(?<!%)(?<!%[0-9a-f])\d+", re.I
)
_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}


def origin(url: str) -> str:
    """As a browser writes it. Empty for a URL that has none."""
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, _PORTS[parts.scheme]) else f":{parts.port}"
    except (ValueError, KeyError):
        return ""
    host = parts.hostname or ""
    return f"{parts.scheme.replace('ws', 'http')}://{f'[{host}]' if ':' in host else host}{port}"


def local(url: str) -> str:
    """From the path on. A fragment stays only if it is a script's route."""
    parts = urlsplit(url)
    fragment = f"#{parts.fragment}" if parts.fragment.startswith(("/", "!")) else ""
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "") + fragment


def folder(url: str) -> str:
    return local(url).partition("?")[0].rpartition("/")[0]


def route(path: str) -> str:
    """A path without its query and its ids, such as `/orders/{n}`."""
    return _ID.sub("{n}", re.sub(r"[?;][^#]*", "", path))[:120]


def shape(path: str) -> str:
    """Its route, with what in its query may select another template."""
    query = _query(path)
    pairs = {f"{name}={value}" if re.fullmatch(r"[a-z_]{1,20}", value) else name for name, value in query}
    return f"{route(path)}?{'&'.join(sorted(pairs))}"[:300]


def family(path: str) -> str:
    """Pages that may share a template though their names differ, such as `/wiki/*`."""
    first, *rest = route(path).strip("/").split("/")
    return f"/{first}" + "/*" * len(rest)


def has_id(path: str) -> bool:
    return "{n}" in route(path) or any(re.search(r"id$|^pk$", name) for name, _ in _query(path))


def _query(path: str) -> list[tuple[str, str]]:
    # Not by urlsplit, which takes a path that starts with // for a host.
    return parse_qsl(path.partition("#")[0].partition("?")[2], keep_blank_values=True)
