"""What the host reads: findings on stdout, progress on stderr, and the tool's page in the notes."""

import io
import json
import os
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, TextIO

NOTES = Path("notes/sweep")
_ITEMS_A_LINE = 200
_ITEMS_A_SECTION = 100
_LONGEST_URL = 2000
_lock = threading.Lock()
tool = "tool"  # the name of the one that this process is, and of its folder in the workspace


@dataclass(frozen=True)
class Unit:
    """A part of the target that a tool knows of. The host works out from these how far the run got."""

    unit: Literal["operations", "pages", "forms", "commands", "options", "screens", "controls"]
    name: str
    method: str | None = None
    url: str | None = None  # with {id} for what varies
    field: str | None = None  # a GraphQL root field
    # Of a unit with a URL, the host takes only `out_of_scope`. It reads the rest from its traffic log.
    state: Literal["exercised", "turned_away", "out_of_scope", "not_reached"] | None = None
    why: str | None = None  # why it was not, or will not be, reached
    incidental: bool | None = None  # a spec, a health check, a sign-in page or a help text


def clip(text: str, limit: int) -> str:
    """Text that fits the limit and can be written as UTF-8."""
    text = text.encode("utf-8", "backslashreplace").decode()
    return text if len(text) <= limit else text[: limit - 3] + "..."


def line(text: str, limit: int = 200) -> str:
    """One printable line, whatever the target or its spec put into the text."""
    return clip("".join(c if c.isprintable() else repr(c)[1:-1] for c in text).strip(), limit)


def finding(record: dict[str, Any]) -> None:
    _write(sys.stdout, json.dumps(record))


def note(text: str) -> None:
    _write(sys.stderr, json.dumps({"note": line(text, 1000)}))


def tested(what: str) -> None:
    _write(sys.stderr, json.dumps({"tested": [line(what)]}))


def not_tested(gaps: Iterable[tuple[str, str]]) -> None:
    items = [{"what": line(what), "why": line(why, 500)} for what, why in gaps]
    for start in range(0, len(items), _ITEMS_A_LINE):
        _write(sys.stderr, json.dumps({"not_tested": items[start : start + _ITEMS_A_LINE]}))


def units(known: Iterable[Unit]) -> None:
    """Declare units as soon as they are known. Naming one again updates the parts that are given."""
    items = [{k: v for k, v in asdict(_bounded(each)).items() if v not in (None, "")} for each in known]
    for start in range(0, len(items), _ITEMS_A_LINE):
        progress({"units": items[start : start + _ITEMS_A_LINE]})


def _bounded(unit: Unit) -> Unit:
    return replace(
        unit,
        name=line(unit.name) or "(unnamed)",
        url=unit.url and line(unit.url, _LONGEST_URL),
        field=unit.field and line(unit.field),
        why=unit.why and line(unit.why, 500),
    )


def looked_at(**blind_spots: str) -> None:
    """A sentence for each of the report's blind spots that this run of the tool really tried."""
    progress({"blind_spots": {name: line(text, 500) for name, text in blind_spots.items()}})


def progress(message: Mapping[str, Any]) -> None:
    _write(sys.stderr, json.dumps(message))


def write_notes(tool: str, sections: Mapping[str, Sequence[str]]) -> None:
    """Replace notes/sweep/TOOL.md with a list under each heading. Give nothing that varies between runs."""
    lines = [f"# What {tool} mapped", "", "Each sweep writes this page anew."]
    for heading, items in sections.items():
        if items:
            lines += ["", f"## {heading}", ""]
            lines += [f"- `{line(item).replace('`', '')}`" for item in items[:_ITEMS_A_SECTION]]
            lines += [f"- and {len(items) - _ITEMS_A_SECTION} more"] * (len(items) > _ITEMS_A_SECTION)
    NOTES.mkdir(parents=True, exist_ok=True)
    (NOTES / f"{tool}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def close(last_words: str | None) -> None:
    """End both streams. The lock is kept, so no straggling thread writes after the last line."""
    _lock.acquire(timeout=0.2)
    if last_words:
        print(line(last_words, 1000), file=sys.stderr, flush=True)


def _write(stream: TextIO, text: str) -> None:
    with _lock:
        # Playwright's driver shares the stream and unblocks it, after which a long line would be cut.
        with suppress(io.UnsupportedOperation):
            os.set_blocking(stream.fileno(), True)
        print(text, file=stream, flush=True)
