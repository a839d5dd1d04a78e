"""Fuzzes the redactor: no text makes it raise, stall, or let a known value or a key through.

python tests/fuzz/fuzz_redaction.py -max_total_time=600
"""

import sys
from pathlib import Path

import atheris
from corpus import fuzz

sys.path.insert(0, str(Path(__file__).parents[2]))

with atheris.instrument_imports(include=["prelude.project.redaction"]):
    from prelude.project.redaction import Redactor
    from tests.planted import SECRETS

VALUE, KEY = "k3Jx9" + "QvT2", SECRETS[1]


def check(data: bytes) -> None:
    noise, redactor = data.decode(errors="surrogateescape"), Redactor([VALUE, "admin", "a1x2"])
    redactor.learn([(b"Cookie", data)], VALUE)
    for redact in (redactor.text, redactor.code, redactor.stable):
        clean = redact(f"{noise} {KEY.text} {VALUE} {noise}")
        assert f" {KEY.text} " not in clean and VALUE not in clean


if __name__ == "__main__":
    fuzz(check, (secret.text.encode() for secret in SECRETS))
