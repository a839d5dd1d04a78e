"""A further turn of an API tool, on an API that is known only from recorded requests.

PRELUDE_RUN_TARGET then holds the run's own target, and PRELUDE_TARGET may be another of the scope's.
"""

import os
import re


def is_further_turn() -> bool:
    return "PRELUDE_RUN_TARGET" in os.environ


def other_origin() -> str:
    """Empty on the run's own target. Elsewhere, each finding and script has to name it."""
    target = os.environ.get("PRELUDE_TARGET", "")
    return "" if os.environ.get("PRELUDE_RUN_TARGET", target) == target else target


def folder(tool: str) -> str:
    """Keeps what such a turn writes apart from the tool's work on the target itself."""
    name = re.sub(r"\W+", "-", other_origin().partition("://")[2]) or "pages"
    return f"{tool}-{name}" if is_further_turn() else tool
