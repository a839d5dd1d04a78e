"""Matches paths in two readings: as written, and as the most forgiving server would take them."""

import re
import unicodedata
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from prelude.scope.placeholders import last_to_star, to_stars

# Left after one decoding, these mean one thing to one server and another to the next.
_UNSETTLED = re.compile(r"[\x00-\x1f\x7f\\]|%[0-9a-f]{2}|%u[0-9a-f]{4}")
_PARAMETERS = re.compile(r"[;?#][^/]*")


class Readings(NamedTuple):
    strict: str
    """Percent-decoded, and nothing else."""
    generous: str
    """Also without case, `;parameters`, and the dots and spaces that Windows drops. Ends in a slash."""


@lru_cache(maxsize=512)
def read_path(path: str) -> Readings | None:
    """None when the path is ambiguous: servers would disagree on which folder it is in."""
    if not path.startswith("/") or not path.isascii():
        return None
    try:
        strict = unquote(path, errors="strict")
    except UnicodeDecodeError:
        return None
    folded = unicodedata.normalize("NFKC", strict).casefold()
    if folded.count("/") != path.count("/") or _UNSETTLED.search(folded):
        return None
    bare = _PARAMETERS.sub("", folded).removesuffix("/")
    segments = [segment.lstrip().rstrip(". ") for segment in bare.split("/")[1:]]
    # What is empty now was `.`, `..`, `..;x` or a doubled slash.
    return Readings(strict, "/".join(["", *segments, ""])) if all(segments) else None


@dataclass(frozen=True, slots=True)
class PathRule:
    """`/a` covers itself and all below it, `/a/` only what is below, `/a*` whatever starts so."""

    prefix: str
    open_ended: bool
    glob: str

    def holds(self, path: Readings) -> bool:
        if self.open_ended or self.prefix.endswith("/"):
            return path.strict.startswith(self.prefix)
        return (path.strict + "/").startswith(self.prefix + "/")

    def may_hold(self, path: Readings) -> bool:
        # Folding can merge a prefix's last letter with an accent after it, so the strict reading counts too.
        return fnmatchcase(path.generous, self.glob) or self.holds(path)

    def may_answer(self, path: Readings) -> bool:
        """Also with a format added, as routers take `/logout.json` for `/logout`."""
        is_route = not (self.open_ended or self.prefix.endswith("/"))
        formatted = self.glob.removesuffix("/*") + ".*"
        return self.may_hold(path) or (is_route and fnmatchcase(path.generous, formatted))


def parse_path_rule(text: str, *, exclusion: bool) -> PathRule | None:
    """None when the rule covers every path."""
    # People who are used to regular expressions write `/admin/.*`.
    text = re.sub(r"(?<=[^/]/)\.[*+](?=/|$)", "*", to_stars(text)) if exclusion else last_to_star(text)
    if "?" in text or "#" in text:
        raise ValueError("a path cannot hold ? or #")
    stem = text.rstrip("*")
    if stem in ("", "/"):
        return None
    if "*" in stem and not exclusion:
        raise ValueError("only an exclusion can have * in the middle of its path")
    open_ended = stem != text and not stem.endswith("/")
    encoded = re.sub(r"[^\x00-\x7f]+", lambda run: "%" + run[0].encode().hex("%"), stem)
    if (path := read_path(encoded)) is None:
        raise ValueError("the path has a dot segment, a doubled or encoded slash, or a bad % escape")
    glob = path.generous.removesuffix("/") if open_ended else path.generous
    return PathRule(path.strict, open_ended, glob.replace("[", "[[]") + "*")
