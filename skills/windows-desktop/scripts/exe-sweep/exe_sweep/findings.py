"""Makes a finding of a walk that failed: its shortest steps, a screenshot and a script."""

import contextlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import device
from toolkit import output
from walks import shorten

from exe_sweep import steps
from exe_sweep.plans import Plan
from exe_sweep.steps import Failure, Step

FOLDER = Path("exe-sweep")
MAX_FINDINGS = 20
PATIENCE_SECONDS = 0.5
SCRIPT = """#!/usr/bin/env python3
import sys

from steps import Step, replay

STEPS = [{steps}
]

failure = replay(STEPS, patience=10)
print(failure or "It did not fail.", file=sys.stderr)
if failure and failure["cause"] == {cause!r}:
    print({signature!r})
    sys.exit(1)
# It failed in another way, perhaps before the steps were done.
sys.exit(2 if failure else 0)
"""


class Findings:
    def __init__(self, program: str, has_time: Callable[[], bool]) -> None:
        self._program, self._has_time = program, has_time
        self._known: set[tuple[str, str]] = set()

    def add(self, failure: Failure, title: str, walks: Sequence[Plan]) -> None:
        """`walks` are guesses at what it takes, the shortest first. The last is what was really done."""
        walk, cause, place = list(walks[-1]), failure["cause"], failure["detail"].partition("\n")[0]
        # An address in a library says little about whose mistake it is.
        key = (cause, place if self._program in place else f"{title} {walk[-1].control if walk else ''}")
        if key in self._known or len(self._known) >= MAX_FINDINGS:
            return
        self._known.add(key)
        FOLDER.mkdir(exist_ok=True)
        script = FOLDER / f"repro-{len(self._known):02}.py"
        pictures = [script.with_suffix(".after.png")] if steps.screen() else []
        for picture in pictures:
            device.screenshot(picture)

        def fails(trial: Plan) -> bool:
            with contextlib.suppress(steps.Missing):
                return (steps.replay(trial, PATIENCE_SECONDS) or {}).get("cause") == cause
            return False

        guesses = dict.fromkeys(tuple(each) for each in walks if len(each) < len(walk))
        walk = next((list(each) for each in guesses if self._has_time() and fails(list(each))), walk)
        walk = shorten(walk, fails, self._has_time)
        if walk and self._has_time():
            with contextlib.suppress(steps.Missing):
                steps.replay(walk[:-1], 0)
                pictures.insert(0, script.with_suffix(".before.png"))
                device.screenshot(pictures[0])
        self._report(failure, title, walk, script, pictures)

    def _report(self, failure: Failure, title: str, walk: Plan, script: Path, pictures: list[Path]) -> None:
        cause, is_crash = failure["cause"], failure["kind"] == "crash"
        signature = output.line(f"{cause} at {walk[-1].control if walk else 'the start'}")
        listed = "".join(f"\n    {_literal(step)}," for step in walk)
        script.write_text(SCRIPT.format(steps=listed, cause=cause, signature=signature), encoding="utf-8")
        script.chmod(0o755)
        shutil.copyfile(steps.__file__, FOLDER / "steps.py")
        when = f"at {walk[-1].control}" if walk else "as it starts"
        output.finding(
            {
                "title": output.line(
                    f"{self._program} {f'crashes {when}: {cause}' if is_crash else f'hangs {when}'}"
                ),
                "severity": "high" if is_crash else "medium",
                "where": output.line(f'{self._program}, "{title}"'),
                "expected": "It does what was asked, or says why not, and goes on responding.",
                "actual": output.clip(f"{cause[:1].upper()}{cause[1:]}. {failure['detail']}", 4000),
                "steps": [f"Start {output.line(self._program)}", *map(_in_words, walk[-49:])],
                "repro": str(script),
                "files": [str(FOLDER / "steps.py")],
                "evidence": list(map(str, pictures)),
                "signature": signature,
                "timeout_s": 300,
            }
        )


def _is_repeated(text: str) -> bool:
    return len(text) > 30 and len(set(text)) == 1


def _literal(step: Step) -> str:
    text = f"{step.text[0]!r} * {len(step.text)}" if _is_repeated(step.text) else repr(step.text)
    parts = [repr(step.do), repr(step.control), *[text] * (step.do in ("type", "key"))]
    return f"Step({', '.join(parts + [repr(step.file)] * (step.file is not None))})"


def _in_words(step: Step) -> str:
    text = f"{step.text[0]} {len(step.text)} times" if _is_repeated(step.text) else step.text
    typed = f"Type {text} into {step.control}" if text else f"Empty {step.control}"
    words = {
        "type": typed + (f", a file of {len(step.file)} bytes" if step.file is not None else ""),
        "click": f"Click {step.control}",
        "next": f"Choose the next entry of {step.control}",
        "key": f"Press {step.text}",
        "close": "Close the window",
    }
    return output.line(words[step.do], 1000)
