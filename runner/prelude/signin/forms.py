"""Reads a sign-in form from a page. Where it says to post is never read. No I/O."""

import html
import re
from dataclasses import dataclass

MAX_FIELDS = 100

# `html.parser` takes quadratic time on some pages, and this is the daemon's loop.
_TAG = re.compile(r"<(/?form|input|button|meta)\b([^<>]{0,10000})>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([^\s="'/]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")


@dataclass(frozen=True)
class Form:
    fields: dict[str, str]
    """What a browser would send with nothing typed: the hidden fields, and the first button."""
    user_field: str | None


def find_form(page: str, field: str) -> Form | None:
    """The first one that has this field."""
    inputs: list[dict[str, str]] = []
    for tag, attributes in (*_tags(page), ("/form", {})):
        if tag.endswith("form"):
            if any(each["name"] == field for each in inputs):
                return _form(inputs[:MAX_FIELDS], field)
            inputs = []
        elif tag != "meta" and attributes.get("name"):
            kind = attributes.get("type", "submit" if tag == "button" else "text").lower()
            inputs.append(attributes | {"type": kind})
    return None


def csrf_in(page: str) -> str | None:
    """As Rails, Laravel and Spring put it in each page, for the page's scripts."""
    metas = (each for tag, each in _tags(page) if tag == "meta")
    return next((each.get("content") for each in metas if each.get("name") in ("csrf-token", "_csrf")), None)


def _form(inputs: list[dict[str, str]], field: str) -> Form:
    sent = [each for each in inputs if each["type"] == "hidden" or "checked" in each]
    sent += [each for each in inputs if each["type"] == "submit"][:1]
    typed = [each["name"] for each in inputs if each["type"] in ("text", "email", "tel")]
    fields = {each["name"]: each.get("value", "on" * ("checked" in each)) for each in sent}
    return Form(fields, next((name for name in typed if name != field), None))


def _tags(page: str) -> list[tuple[str, dict[str, str]]]:
    return [
        (
            tag.lower(),
            {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(rest)},
        )
        for tag, rest in _TAG.findall(page)
    ]
