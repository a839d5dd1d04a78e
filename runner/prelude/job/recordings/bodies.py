"""Reads a request's body into fields. One that has none is never passed on, since it cannot be screened."""

import json
import re
from typing import Any
from urllib.parse import parse_qsl

from prelude.job.recordings.examples import Pairs

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
MAX_CHARS = 1 << 20
UPLOAD = b""
"""The value of a field that holds a file."""

_MEDIA_TYPE = re.compile(r"[a-z]{1,20}/[a-z0-9.+-]{1,80}")
_PART = re.compile(
    r'form-data; ?name="([^"\r\n]{1,100})"(; ?filename)?.{0,500}\n(?:[\w-]+:.{0,200}\n){0,5}\r?\n([^\r\n]*)'
)
_GRAPHQL = re.compile(r"\s*(?:\{|#|(?:query|mutation|subscription|fragment)\b[^{]*\{)")


def declared_type(headers: Pairs, default: str = "") -> str:
    named = next((value for name, value in headers if name.lower() == "content-type"), default)
    media_type = named.partition(";")[0].strip().lower()
    return media_type if _MEDIA_TYPE.fullmatch(media_type) else ""


def read(media_type: str, content: str) -> tuple[str, Any]:
    """Its type and its fields. Clients often send JSON under another type, or none."""
    if len(content) > MAX_CHARS:
        return media_type or JSON, None
    if media_type == MULTIPART:
        return media_type, {
            name: UPLOAD if is_file else value for name, is_file, value in _PART.findall(content)
        }
    if content.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        try:
            parsed = json.loads(content.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError):
            parsed = None
        return media_type if "json" in media_type else JSON, parsed
    if media_type == FORM:
        return media_type, dict(parse_qsl(content, keep_blank_values=True))
    return media_type or "text/plain", None


def is_graphql(fields: Any) -> bool:
    fields = fields[0] if isinstance(fields, list) and fields else fields
    if not isinstance(fields, dict) or not fields.keys() <= {
        "query",
        "variables",
        "operationName",
        "extensions",
    }:
        return False
    query = fields.get("query")
    return "operationName" in fields or (isinstance(query, str) and bool(_GRAPHQL.match(query)))
