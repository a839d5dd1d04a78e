"""A host list: one entry a line, `#` before a comment and `!` before an exclusion, under any headings.

A host becomes a target only when every heading above it, back to the last that permits, was understood.
"""

import re

from prelude.scope_import import entries, wording
from prelude.scope_import.draft import Draft, Source

_COMMENT = re.compile(r"(?:^| )(?:#|//(?![^ /]*\.\w)|; )|^;")
_EXCLUSION = re.compile(r"[\"'\u201c\u2018]?(?:!|-(?![\s-]))(.*)")
_DECORATED = re.compile(r"##.*|.*:\W{0,8}|(?:# ?)?[\[=*_~<\u3010-].*[\]=*_~>\u3011-]")
_UNDERLINE = re.compile(r"[-=~_*]{3,}")
_LABEL = re.compile(r"([^.:/]+): (.+)")
# With one of these, the hosts of a line are not all that it speaks of.
_LEADS_ON = re.compile(
    r"[:(]|\b(?:see|per|by|at|from|for|of|ask|contact|following|below|these)\b|以下|如下", re.I
)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SCRIPT_CHANGES = re.compile(rf"(?<=[{_CJK}])(?=[A-Za-z0-9*])|(?<=[A-Za-z0-9/])(?=[{_CJK}])")
_PUNCTUATION = str.maketrans(
    {
        "\ufeff": "",
        "\u200b": "",
        "\uff1a": ": ",
        "\uff03": " #",
        "\uff01": "!",
        "\uff08": " (",
        "\uff09": ") ",
    }
    | dict.fromkeys("\uff0c\u3001\uff1b", ", ")
)


def read(text: str, draft: Draft) -> None:
    reader = _Reader(draft)
    for number, raw in enumerate(text.splitlines(), 1):
        line = " ".join(raw.translate(_PUNCTUATION).split())
        if not line:
            reader.end_paragraph()
        elif not _UNDERLINE.fullmatch(line):
            reader.read(Source(f"line {number}", line))


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._excluding = False
        self._unplaced: Source | None = None
        """A heading that was not understood. It stops the import once a host stands under it."""
        self._in_preface = True
        """Whether only comments have come so far, and none of them looked like a heading."""

    def end_paragraph(self) -> None:
        """The comments that open a file, and stand apart from its hosts, may say anything about the file."""
        if self._in_preface:
            self._unplaced = None

    def read(self, source: Source) -> None:
        line = source.text
        if wording.forbids("".join(re.findall(f"[{_CJK}]", line))):
            line = _SCRIPT_CHANGES.sub(" ", line)
        entry, comment = (*_COMMENT.split(line, maxsplit=1), "")[:2]
        marked, prose = _EXCLUSION.fullmatch(entry), entries.prose(line)
        meaning = wording.meaning(prose)
        self._in_preface &= not entry and meaning == "unknown" and not _looks_like_a_heading(line, prose)
        if marked and (entries.names_a_host(entry) or not wording.forbids(prose)):
            entries.exclude(self._draft, source, marked[1])
        elif meaning == "forbids":
            self._forbid(source, line, entry, comment)
        elif entries.names_a_host(entry):
            self._read_entry(source, entry, comment)
        elif meaning == "permits":
            self._excluding, self._unplaced = False, None
        elif meaning != "sorts":
            if self._is_unclear_heading(line, prose, is_comment=not entry):
                self._unplaced = self._unplaced or source
            if entry:
                self._place(source, entry)

    def _is_unclear_heading(self, line: str, prose: str, *, is_comment: bool) -> bool:
        """The rest are remarks, such as `# exported on Monday`, and assets that are not hosts."""
        letters = "".join(filter(str.isalpha, prose))
        if self._excluding:
            # Taking a heading for a remark can only exclude more.
            return bool(letters and _DECORATED.fullmatch(line))
        if wording.meaning(prose) == "doubtful":
            return True
        if not letters or wording.opens_by_permitting(prose):
            return False
        if _looks_like_a_heading(line, prose):
            return True
        if is_comment:
            return not (wording.names_assets(prose) or wording.is_remark(prose))
        return not (wording.names_a_product(prose) or re.fullmatch(r"[a-z0-9-]+", prose))

    def _forbid(self, source: Source, line: str, entry: str, comment: str) -> None:
        named = entry if entries.names_a_host(entry) else " ".join(entries.plain_hosts(comment))
        before = entries.prose(line, up_to_a_host=True)
        leads_on = wording.forbids(before) and _LEADS_ON.search(re.sub(r"(?i)out.of|\w://", "", line))
        if not named or leads_on:
            self._excluding, self._unplaced = True, None
            self._draft.note(source, 'read as a heading: what follows is excluded, up to an "In scope" line')
        elif not self._excluding:
            self._draft.note(source, "read as an exclusion")
        if named:
            entries.exclude(self._draft, source, named)

    def _read_entry(self, source: Source, entry: str, comment: str) -> None:
        if (labelled := _LABEL.fullmatch(entry)) and wording.meaning(labelled[1]) in ("permits", "sorts"):
            if wording.meaning(labelled[1]) == "permits":
                self._excluding, self._unplaced = False, None
            entry = labelled[2]
        if not self._excluding and wording.meaning(entries.prose(f"{entry} {comment}")) == "doubtful":
            raise self._draft.error(
                source,
                "its words may limit testing, and Prelude cannot tell how. Put ! before a host that is "
                "not to be tested, take the words out, and import again",
            )
        self._place(source, entry)

    def _place(self, source: Source, entry: str) -> None:
        if self._unplaced and entries.names_a_host(entry):
            raise self._draft.error(
                self._unplaced,
                "Prelude cannot tell whether the hosts under this heading may be tested. "
                'Change it to "In scope:" or "Out of scope:", and import again',
            )
        (entries.exclude if self._excluding else entries.include)(self._draft, source, entry)


def _looks_like_a_heading(line: str, prose: str) -> bool:
    letters = "".join(filter(str.isalpha, prose))
    return bool(letters) and (bool(_DECORATED.fullmatch(line)) or not letters.isascii() or letters.isupper())
