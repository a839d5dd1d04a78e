"""A name becomes part of a URL of the engine's API, so nothing else may pass for one."""

import re

from prelude.errors import UsageError
from prelude.text import one_line

_NAME = re.compile(r"[a-z0-9][\w-]*(?:[./:@]\w[\w-]*)*", re.ASCII | re.IGNORECASE)


def require_image_name(name: str) -> None:
    if len(name) > 512 or not _NAME.fullmatch(name):
        raise UsageError(f"'{one_line(name, 80)}' is not an image's name, such as shop:1.4.")
