"""Reads the placeholders of route templates, such as `{id}` and `:id`, as the `*` that people mean."""

import re

_PLACEHOLDER = (
    r"\(\.:\w+\)|\(\?P?<\w+>[^/()]*\)"  # Rails' (.:format), and a named group
    r"|[$#]?\{(?:[^{}/]|\{[^{}/]*\})*\}|%7B[\w.-]+%7D"  # {id}, {id:[0-9]{4}}, {{id}}, ${id}
    r"|<[^<>/]+>|%3C[\w:.-]+%3E"  # <id>, <int:id>
    r"|\[\[[\w.-]+\]\]|\[[\w.-]+\][+*]?"  # [id], [[...slug]], [0-9]+
    r"|(?<=[/.-]):[a-z_]\w*(?:\([^/()]*\))?\+?"  # :id, but not the verb of /jobs/7:cancel
    r"|(?<=/)(?:\$\w*(?:id|slug|name)|%[sd])(?=[/.?]|$)"  # $userId and %s, but not OData's $batch
)
_ANY = re.compile(_PLACEHOLDER, re.IGNORECASE)
_OPTIONAL = re.compile(r"/(?::\w+\?|\{\w+\?\})(?=/|$)")
_TOKEN = re.compile(rf"{_OPTIONAL.pattern}|{_PLACEHOLDER}|\?", re.IGNORECASE)


def to_stars(text: str) -> str:
    # An optional segment may be absent with its slash.
    return _ANY.sub("*", _OPTIONAL.sub("*", text))


def split_query(text: str) -> tuple[str, str | None]:
    """A template's path and its query. The `?` of `:id?` or `(?P<id>.*)` starts none."""
    for found in _TOKEN.finditer(text):
        if found[0] == "?":
            return text[: found.start()], text[found.end() :]
    return text, None


def last_to_star(path: str) -> str:
    """Only the placeholders that end the path, which is where an inclusion may have a `*`."""
    starred = to_stars(path)
    return path if "*" in starred.rstrip("*") else starred
