"""The variables of services that Prelude starts. Their values are never stored, and are redacted."""

import re
from collections.abc import Collection, Iterable

from prelude import egress
from prelude.errors import UsageError
from prelude.project.records import Options
from prelude.project.redaction import Redactor
from prelude.project.redaction.words import has_random_run, looks_random
from prelude.text import one_line

MIN_CHARS, LONG_CHARS, RANDOM_CHARS = 6, 12, 8

_SECRET_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|key_base|salt|credentials?)$", re.I
)
_SWITCH = re.compile(r"|\.|true|false|yes|no|on|off|none|null|[0-9]{1,5}", re.I)
# Every report and script names the target's own address and paths.
_LOCAL = re.compile(
    r"(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::[0-9]+)?[a-z/_-]*|/[a-z0-9/_.-]*"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*+:([^/@\s]++)@")


def given(options: Options) -> dict[str, str]:
    """What `--env` set. A stored run has only the names."""
    if missing := [f"--env {name}=VALUE" for name, value in options.env.items() if value is None]:
        raise UsageError(
            f"A run does not store its variables. Give them again: {one_line(' '.join(missing), 600)}"
        )
    return {name: value or "" for name, value in options.env.items()}


def hide(redactor: Redactor, variables: Iterable[tuple[str, str]], public: Collection[str] = ()) -> None:
    """Redact each value, but for switches, numbers, local addresses, short words and what is `public`."""
    exact, words, pairs = set[str](), set[str](), list(variables)
    pairs += [("PASSWORD", match[1]) for _, value in pairs for match in _URL_PASSWORD.finditer(value)]
    for name, value in pairs:
        is_secret = bool(_SECRET_NAME.search(name[-20:]))
        if _SWITCH.fullmatch(value):
            continue
        if has_random_run(value, RANDOM_CHARS) or (
            is_secret and (len(value) >= LONG_CHARS or looks_random(value[:100]))
        ):
            exact |= {value, *egress.spellings(value)}
        elif is_secret or not (len(value) < MIN_CHARS or value in public or _LOCAL.fullmatch(value)):
            # A password such as "password" is also a word in scripts, which must still be accepted.
            words.add(value)
    redactor.add(exact)
    redactor.add_words(words)
