"""Judges whether what follows a label such as "password" is a secret, or only more of a sentence. No I/O."""

import re
from dataclasses import dataclass
from typing import Literal

from prelude.project.redaction.words import has_random_run, is_made_up, is_ordinary, looks_random

Form = Literal[
    "paired",  # name="token" value="x"
    "called",  # setPassword("x"), or define("DB_PASSWORD", "x")
    "several",  # "tokens": ["x", "y"]
    "phrase",  # password: some plain words
    "assigned",  # token=x
    "listed",  # token: x
    "tagged",  # <token>x</token>, or the next cell of a table
    "spoken",  # the token is x
]

_IN_PATH = re.compile(r"/[\w.{}-]*$")
_ADDRESS = re.compile(r"\.{0,2}/[\w.{}-]*(?:/|$)|\w+://")
# A call in a traceback, a link's text, or emphasis.
_SYNTAX = re.compile(r"(?:[A-Za-z_]+\.)+[A-Za-z_]+[(\[]|\w+\]\(|\*+[a-z]+\*+$")
_NEXT_WORD = re.compile(r" [^\W\d]+\b(?! ?[:=])")
_ABOUT_A_SECRET = re.compile(
    r"[_-](?:u?u?ids?|name|ur[li]|type|path|file|address|arn|ref|version|at|by|user)$"
)
_IDENTIFYING = re.compile(
    r"(?:primary|foreign|idempotency|cache|sort|partition|object|public|publishable|row|project|issue|websocket"
    r"|routing|dedup|lookup|unique|s3|file|item|order)[_-]?$",
    re.I,
)
_HEX = re.compile(r"[0-9a-fA-F-]+")


@dataclass(frozen=True)
class Mention:
    label: str
    """In lower case."""
    strength: Literal["password", "token", "hint"]
    before: str
    written: str
    more: str
    """The rest of a name that only starts with the label, as in `TOKEN_GITHUB`."""
    form: Form
    value: str
    quoted: bool
    after: str

    @property
    def is_secret(self) -> bool:
        value = self.value
        if not value or is_ordinary(value) or self._is_message:
            return False
        if not self.quoted and _SYNTAX.match(value):
            return False
        if self.form != "assigned" and _IN_PATH.search(self.before):
            return False
        if (self.form == "spoken" or self.strength == "hint" or self.more) and _ADDRESS.match(value):
            return False
        if self.form == "phrase":
            return self.strength == "password" and not self.more and not is_ordinary(value.split()[0])
        if self.form == "called":
            # A field may be looked up by its name, and a test may try a wrong password.
            is_set = self.before.lower().endswith(("set", "set_")) or "define(" in self.before.replace(
                " ", ""
            )
            return is_set and not _ABOUT_A_SECRET.search(self.more) and looks_random(value)
        if self.form == "several":
            return (
                self.strength != "hint" and not _ABOUT_A_SECRET.search(self.more) and has_random_run(value, 6)
            )
        if self.more:
            return (
                self.form != "spoken" and not _ABOUT_A_SECRET.search(self.more) and has_random_run(value, 8)
            )
        if self.label == "key":
            return self._is_key
        if self.label in ("sig", "signature"):
            return (self.form == "assigned" or self.before.endswith("-")) and has_random_run(value, 16)
        if self.label in ("pin", "otp"):
            return len(value) >= 4 and value.isdigit()
        return self._is_spoken_secret if self.form == "spoken" else self._is_stated_secret

    @property
    def is_variable(self) -> bool:
        """Whether it is written as a variable of the environment is."""
        return self.form == "assigned" and self.written.isupper() and not self.before.endswith(("?", "&"))

    @property
    def _is_message(self) -> bool:
        """Such as "This field is required", under the field's name."""
        words = self.value.rstrip(".!").split()
        return len(words) > 1 and (is_ordinary(words[-1]) or sum(map(is_ordinary, words)) > 1)

    @property
    def _is_key(self) -> bool:
        if _IDENTIFYING.search(self.before):
            return False
        if self.before.endswith("_") and self.written.isupper() and self.form != "spoken":
            return len(self.value) >= 6 and looks_random(self.value)
        if self.before[-1:].isalnum() or self.before.endswith(("_", "-", "?", "&")):
            return has_random_run(self.value, 12)
        return has_random_run(self.value, 20) and not _HEX.fullmatch(self.value)

    @property
    def _is_spoken_secret(self) -> bool:
        value = self.value
        if " " in value or self.label == "auth" or self.written == "PASS":
            return False
        if self.label.startswith("credential") and not re.search("[:/]", value):
            return False
        if self.strength == "password" and (self.quoted or self.before.endswith("--")):
            return not (value.startswith("-") or value.isupper())
        return len(value) >= 5 and (
            looks_random(value) or (self.strength == "password" and value.isdigit() and len(value) > 5)
        )

    @property
    def _is_stated_secret(self) -> bool:
        value, exact = self.value, self.form == "assigned" or self.quoted
        if self.written == "PASS" and not self.before.endswith("_"):
            return False
        if self.strength == "hint":
            named = self.label in ("session", "sid", "pass", "pwd", "pw")
            return (
                (named and exact and len(value) > 2)
                or (len(value) >= 5 and is_made_up(value) and not value.isupper())
                or has_random_run(value, 12)
            )
        if exact or looks_random(value) or not _NEXT_WORD.match(self.after):
            return True
        # One plain word, with more to follow.
        return self.strength == "password" and not value.isdigit()
