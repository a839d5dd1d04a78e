"""The CSV that HackerOne exports for a program's scope."""

import csv
import io
import re

from prelude.errors import UsageError
from prelude.scope_import import entries, wording
from prelude.scope_import.draft import Draft, Source

_COLUMNS = ("identifier", "asset_type", "eligible_for_submission")
_NETWORK_TYPES = {"url", "wildcard", "domain", "api", "cidr", "ip_address"}
_APP_TYPE = re.compile(r".*_(?:app_id|apk|ipa)|testflight")
_ELIGIBLE = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _key(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().strip('"').strip().lower())


def find_header(text: str) -> tuple[int, str] | None:
    """How many lines stand above the header, and the separator that it uses."""
    for above, line in enumerate(io.StringIO(text, newline="").readlines()[:20]):
        for separator in ",;\t|":
            if {"identifier", "asset_type"} <= {_key(cell) for cell in line.split(separator)}:
                return above, separator
    return None


def read(text: str, draft: Draft) -> None:
    rows = _rows(text, draft.name)
    header = [_key(cell) for cell in rows[0][1]] if rows else []
    if any(header.count(column) != 1 for column in _COLUMNS):
        raise UsageError(
            f"{draft.name} is not a HackerOne scope: its header must name {', '.join(_COLUMNS)}, once each. "
            "If it is a plain list of hosts, give it the ending .txt."
        )
    width = max(at for at, column in enumerate(header) if column) + 1
    for line, cells in rows[1:]:
        if not any(cell.strip() for cell in cells) or [_key(cell) for cell in cells] == header:
            continue
        row = dict(zip(header, (cell.strip() for cell in cells), strict=False))
        source = Source(f"line {line}", row.get("identifier", ""))
        if any(cell.strip() for cell in cells[width:]) or any(column not in row for column in _COLUMNS):
            raise draft.error(
                source, f"the row has {len(cells)} cells and the header {width}. Mend or remove it"
            )
        _read_row(row, source, draft)


def _read_row(row: dict[str, str], source: Source, draft: Draft) -> None:
    eligible, kind = _ELIGIBLE.get(row["eligible_for_submission"].lower()), _key(row["asset_type"])
    if eligible is None:
        raise draft.error(source, "eligible_for_submission must be true or false")
    if not source.text:
        raise draft.error(source, "the identifier is empty. Mend or remove the row")
    if _APP_TYPE.fullmatch(kind) or (eligible and kind not in _NETWORK_TYPES):
        draft.note(source, f"left out: its type, {kind.upper() or 'none'}, is not a network target")
    elif not eligible:
        entries.exclude(draft, source, source.text)
    elif wording.only_forbids(row.get("instruction", "")):
        draft.note(source, "read as an exclusion, as its instruction forbids testing it")
        entries.exclude(draft, source, source.text)
    else:
        entries.include(draft, source, source.text)
        if instruction := row.get("instruction"):
            draft.note(source, f'its instruction is not enforced: "{instruction}"')


def _rows(text: str, name: str) -> list[tuple[int, list[str]]]:
    """The header and all rows below it, each with the line on which it starts."""
    if not (found := find_header(text)):
        return []
    above, separator = found
    lines = io.StringIO(text, newline="").readlines()[above:]
    # Strictly, since an unclosed quote would swallow the exclusions below it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], above + 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{name}, line {line}: {error}. Check the quotes in that row.") from error
    return rows
