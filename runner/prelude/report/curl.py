"""A recorded request as a curl command, in which every value stays one word of the shell. No I/O."""

import re
import shlex

from prelude.project.records import SentRequest

_PLACEHOLDER = re.compile(r"prelude-([A-Z0-9_]+)-placeholder")
_SESSION = re.compile(r"prelude-([A-Z0-9_]+)-session")


def command(request: SentRequest) -> str:
    """A credential is read from its `PRELUDE_SECRET_` variable."""
    start = ["curl", "-i", *(["--globoff"] if re.search(r"[\[\]{}]", request.url) else [])]
    start += ["--path-as-is"] if "/." in request.url else []
    if request.method == "HEAD":
        start.append("--head")
    elif request.method != ("POST" if request.body else "GET"):
        start += ["-X", _word(request.method)]
    # A stored request may come from a stranger, and must not make curl read a file.
    url = request.url if request.url.startswith(("http://", "https://")) else f"http://{request.url}"
    headers = [each for each in request.headers if not each.startswith("@")]
    if request.body and not any(each.lower().startswith("content-type:") for each in headers):
        # Else curl would call it a form.
        headers.append("Content-Type:")
    lines = [" ".join([*start, _word(url)]), *(f"-H {_word(each)}" for each in headers)]
    return " \\\n  ".join([*lines, *([f"--data-raw {_word(request.body)}"] if request.body else [])])


def _word(text: str) -> str:
    if session := _SESSION.fullmatch(text):
        return f'"$PRELUDE_SESSION_{session[1]}"'
    pieces = enumerate(_PLACEHOLDER.split(text))
    return (
        "".join(f'"$PRELUDE_SECRET_{each}"' if at % 2 else _quoted(each) for at, each in pieces if each)
        or "''"
    )


def _quoted(text: str) -> str:
    if text.isprintable():
        return shlex.quote(text)
    escaped = (
        each
        if each.isprintable() and each not in "\\'"
        else "".join(f"\\x{byte:02x}" for byte in each.encode(errors="replace"))
        for each in text
    )
    return f"$'{''.join(escaped)}'"
