"""Drives the command on a page whose button throws, and on its clean twin."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from toolkit import twins
from toolkit.practice import Asked, PracticeServer, Reply

_RUN = Path(__file__).parent.parent / "run"
_PAGE = """<!doctype html><meta charset="utf-8"><title>Greeter</title><label>Name <input id="who"></label>
<button onclick="out.textContent = 'Hello, ' + {}.value">Greet</button><p id="out"></p>"""


class _Greeter(PracticeServer):
    def answer(self, asked: Asked) -> Reply:
        return 200, _PAGE.format("whom" if asked.path == "/defective" else "who")


def main() -> int:
    with _Greeter() as site, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = os.environ | {"PRELUDE_TARGET": site.url, "PRELUDE_SCOPE": "{}", "TMPDIR": folder}

        def browser(*arguments: str) -> str:
            command = [sys.executable, str(_RUN), *arguments]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            return done.stdout + done.stderr

        def greet(path: str) -> str:
            references = dict(re.findall(r"(textbox|button) .*\[ref=(\w+)\]", browser("go", path)))
            browser("type", references.get("textbox", "?"), "测试")
            return browser("click", references.get("button", "?"))

        defective, clean = greet("/defective"), greet("/clean")
        browser("screenshot", "page.png")
        expectations = {
            f"missed the script error: {defective}": "Script error: whom is not defined" in defective,
            f"misread the clean twin: {clean}": "Hello, 测试" in clean and "Script error" not in clean,
            "took no screenshot": Path(folder, "page.png").exists(),
            "did not close": browser("close") == "Closed.\n",
        }
    return twins.conclude([problem for problem, held in expectations.items() if not held], 1)
