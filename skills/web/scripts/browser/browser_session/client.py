"""The command. It imports nothing heavy, since it starts once for each step."""

import fcntl
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

USAGE = """browser go PATH_OR_URL         open a page, and outline it
browser click REF              REF is such as e12, from an outline, or a Playwright selector
browser type REF TEXT          replace a field's text, choose an option, or tick (`on`) and untick (``)
browser press REF KEY          such as Enter
browser outline [WORD]         the page's elements, or only the lines with that word
browser text [REF]             the text that a reader sees
browser screenshot [FILE]
browser size WIDTH HEIGHT
browser eval JAVASCRIPT
browser check                  script errors, failing requests, garbled text, axe, overflow at phone width
browser login NAME             start afresh as one of the scope's users, or as `nobody`
browser repro FILE             write the steps since `login` as a script, for you to finish
browser close"""


def address() -> Path:
    return Path(tempfile.gettempdir(), "prelude-browser.sock")


def main() -> int:
    arguments = sys.argv[1:]
    if "--fits" in arguments[:3] and arguments[0].startswith("--"):
        print("The browser is driven by a pilot, step by step.", file=sys.stderr)
        return 4
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print(USAGE)
        return 0
    if not os.environ.get("PRELUDE_TARGET", "").startswith(("http://", "https://")):
        print("Set PRELUDE_TARGET to the site's URL, such as http://localhost:8000.", file=sys.stderr)
        return 2
    try:
        with _connect() as connection, connection.makefile("rw", encoding="utf-8") as stream:
            print(json.dumps({"arguments": arguments, "folder": os.getcwd()}), file=stream, flush=True)
            answer = json.loads(stream.readline())
    except (OSError, ValueError):
        print(f"The browser has ended; see {address().with_suffix('.log')}. Try again.", file=sys.stderr)
        return 3
    print(answer["text"], file=sys.stderr if answer["code"] else sys.stdout)
    return int(answer["code"])


def _connect() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    with address().with_suffix(".log").open("a") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        if connection.connect_ex(str(address())):
            _start(log.fileno())
            connection.connect(str(address()))
        # The server shares this open file, so closing it would not let go.
        fcntl.flock(log, fcntl.LOCK_UN)
    return connection


def _start(log: int) -> None:
    """The socket listens before the server runs, so there is nothing to wait for."""
    address().unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address()))
        listener.listen()
        # Without its mark, the server outlives a time-out of the command that started it.
        environment = {name: value for name, value in os.environ.items() if name != "PRELUDE_COMMAND"}
        subprocess.Popen(
            [sys.executable, "-m", "browser_session.server"],
            stdin=listener.fileno(),
            stdout=log,
            stderr=log,
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
