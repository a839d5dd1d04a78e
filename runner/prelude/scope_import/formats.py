"""Tells the three formats apart."""

import re

from prelude.errors import UsageError
from prelude.scope.parsing import MAX_BYTES
from prelude.scope_import import burp, hackerone, host_list
from prelude.scope_import.draft import Draft, Imported


def import_scope(data: bytes, name: str) -> Imported:
    if len(data) > MAX_BYTES:
        raise UsageError(f"{name} is larger than {MAX_BYTES >> 20} MiB, which is the limit for a scope.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    draft = Draft(name)
    if name.lower().endswith(".json") or re.match(r'\s*(?:\{\s*"|\[\s*[{"])', text):
        burp.read(data, draft)
    elif name.lower().endswith((".csv", ".tsv")) or hackerone.find_header(text):
        hackerone.read(text, draft)
    else:
        host_list.read(text, draft)
    return draft.finish()
