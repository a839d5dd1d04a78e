"""Turns the guest's rows into controls. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from prelude.device import Control
from prelude_adapters.windows.guest import Row, RowKind

DISABLED, CHECKED = 1, 2
ES_PASSWORD, ES_READONLY, ES_NUMBER = 0x20, 0x800, 0x2000

CLASSES = {
    "edit": "edit|richedit.*|tedit|tmemo",
    "button": "button|tbutton",
    "checkbox": "tcheckbox",
    "text": "static",
    "link": "syslink",
    "combobox": "combobox|tcombobox",
    "list": "listbox|syslistview32",
    "tree": "systreeview32",
    "tabs": "systabcontrol32",
    "slider": "msctls_trackbar32",
    "toolbar": "toolbarwindow32",
}
BUTTON_STYLES = {
    2: "checkbox",
    3: "checkbox",
    4: "radio",
    5: "checkbox",
    6: "checkbox",
    7: "group",
    9: "radio",
}
CONTROL_TYPES = {
    50000: "button",
    50002: "checkbox",
    50003: "combobox",
    50004: "edit",
    50005: "link",
    50007: "item",
    50011: "menuitem",
    50013: "radio",
    50019: "tab",
    50020: "text",
    50024: "item",
    50030: "document",
    50031: "button",
}
CLICKABLE = {"button", "checkbox", "radio", "link", "menuitem", "tab", "item"}
SELECTABLE = {"combobox", "list", "tree", "tabs", "slider"}


@dataclass(frozen=True)
class Entry:
    control: Control
    row: Row
    menu_path: tuple[int, ...] = ()
    """How many items precede it in the bar, then in each menu on the way."""


def entries(rows: Sequence[Row]) -> list[Entry]:
    found: list[Entry] = []
    path: list[int] = []
    titles: list[str] = []
    for row in rows:
        role, text, label = _role(row), row.text, ""
        if row.kind == RowKind.MENU_ITEM:
            level, text = max(row.depth - 2, -1), plain(text.partition("\t")[0])
            path = [*path[:level], path[level] + 1 if level < len(path) else 0] if level >= 0 else []
            titles = [*titles[:level], text] if level >= 0 else []
            label = " > ".join(titles)
        elif role in CLICKABLE or role == "group":
            text = plain(text)
        elif role != "text" and found and found[-1].control.role == "text":
            label = plain(found[-1].control.text)[:100].rstrip(": ")
        control = Control(
            ref=str(len(found) + 1),
            role=role,
            id=_id(row),
            text=text,
            label=label,
            bounds=None if row.kind == RowKind.MENU_ITEM else row.bounds,
            depth=row.depth,
            flags=_flags(row, role),
        )
        found.append(Entry(control, row, tuple(path) if row.kind == RowKind.MENU_ITEM else ()))
    return found


def by_window(rows: Sequence[Row]) -> list[list[Row]]:
    """Each top-level window's row, followed by those of all that it holds."""
    windows: list[list[Row]] = []
    for row in rows:
        if row.depth and windows:
            windows[-1].append(row)
        else:
            windows.append([row])
    return windows


def plain(text: str) -> str:
    """Without the mark of its access key."""
    return re.sub("&(.)", r"\1", text)


def _role(row: Row) -> str:
    if row.kind == RowKind.MENU_ITEM:
        return "menubar" if row.depth < 2 else "menu" if row.style else "menuitem"
    if row.kind == RowKind.ELEMENT:
        return CONTROL_TYPES.get(row.style, "element")
    if not row.depth:
        return "window"
    name = re.sub(r"^windowsforms\d+\.(\w+)\..*", r"\1", row.name.lower())
    role = next((role for role, classes in CLASSES.items() if re.fullmatch(classes, name)), "pane")
    return BUTTON_STYLES.get(row.style & 0xF, role) if role == "button" else role


def _id(row: Row) -> str:
    if row.kind == RowKind.ELEMENT:
        return row.name
    # Some frameworks use the handle, which differs in each run. Labels share 0xFFFF.
    return str(row.id) if 0 < row.id < 0xFFFF and row.id != row.window else ""


def _flags(row: Row, role: str) -> list[str]:
    style = row.style if row.kind == RowKind.WINDOW and role == "edit" else 0
    holds = {
        "clickable": role in CLICKABLE,
        "editable": role == "edit" and not style & ES_READONLY,
        "selectable": role in SELECTABLE and row.kind == RowKind.WINDOW,
        "digits": style & ES_NUMBER,
        "password": style & ES_PASSWORD,
        "disabled": row.state & DISABLED,
        "checked": row.state & CHECKED,
    }
    return [flag for flag, present in holds.items() if present]
