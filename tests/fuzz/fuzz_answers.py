"""Fuzzes what reads a target's answer, a wheel and pip's output. Each refuses by name, or gives valid output.

python tests/fuzz/fuzz_answers.py -max_total_time=600
"""

import contextlib
import sys
from pathlib import Path

import atheris
from corpus import fuzz

sys.path.insert(0, str(Path(__file__).parents[2]))

with atheris.instrument_imports(include=["prelude.egress", "prelude.packages"]):
    from prelude.errors import UsageError
    from prelude.packages import Wheel
    from prelude.packages.failures import cause
    from prelude.scope import Package
    from tests.egress.odd_answers import ANSWERS
    from tests.egress.test_odd_answers import check_head
    from tests.packages.indexes import Source


def check(data: bytes) -> None:
    check_head(data)
    assert "\x1b" not in (cause(data.decode(errors="replace")) or "")
    with contextlib.suppress(UsageError):
        assert not any("/" in each for each in Wheel("a.whl", Package("pypi", "a"), data).commands())


def main() -> None:
    (source := Source()).wheel("tool", "1.0")
    fuzz(check, [*source.files.values(), *(odd.wire for odd in ANSWERS if len(odd.wire) < 200)])


if __name__ == "__main__":
    main()
