"""Which reads the host never sends of its own accord."""

import re

from prelude.scope.url import Url

# A pilot may follow such a link on purpose. The host must not follow it again.
_ACTS = re.compile(
    r"\b(?:(?:log|sign)[-_]?(?:out|off)|delete|remove|cancel|approve|reset|toggle|send|(?:un)?subscribe)\b",
    re.IGNORECASE,
)


def looks_like_an_action(url: Url) -> bool:
    return bool(_ACTS.search(url.target.replace("_", "-")))
