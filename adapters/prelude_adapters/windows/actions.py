"""Clicks and types, only in ways that are open to a person. So a person can meet what follows."""

import string
from array import array

from prelude.device import Action, DeviceError
from prelude.text import one_line
from prelude_adapters.windows.controls import Entry
from prelude_adapters.windows.guest import Guest, RowKind

MOVE, BUTTON, KEY, CHARACTER = range(4)
RELEASE = 2
WM_CLOSE, WM_KEYDOWN, WM_KEYUP, WM_SYSCOMMAND, SC_KEYMENU = 0x10, 0x100, 0x101, 0x112, 0xF100

# Each button's flags for down and up.
CLICKS = {"click": (2, 4), "double-click": (2, 4, 2, 4), "right-click": (8, 16)}
KEYS = (
    {"backspace": 8, "tab": 9, "enter": 13, "shift": 16, "ctrl": 17, "alt": 18, "escape": 27, "space": 32}
    | {"pageup": 33, "pagedown": 34, "end": 35, "home": 36, "left": 37, "up": 38, "right": 39, "down": 40}
    | {"insert": 45, "delete": 46}
    | {each.lower(): ord(each) for each in string.ascii_uppercase + string.digits}
    | {f"f{number}": 111 + number for number in range(1, 13)}
)
NAMES = (*CLICKS, "type", "key", "next", "close")

Event = tuple[int, int, int]


async def perform(guest: Guest, action: Action, entry: Entry | None) -> None:
    if entry and "disabled" in entry.control.flags:
        raise DeviceError(f"Control {entry.control.ref} is disabled, or a dialog is in front of it.")
    window, text = entry.row.window if entry else 0, action.text or ""
    match action.do, entry:
        case "key", _:
            await guest.input(window, chord(text))
        case "click", Entry(menu_path=[_, *_] as path):
            await guest.post(window, menu_keys(tuple(path)))
        case do, None if do in CLICKS and action.x is not None and action.y is not None:
            await guest.input(0, _click(do, action.x, action.y))
        case do, Entry() if do in CLICKS:
            await guest.input(window, _click(do, *_centre(entry)))
        case "type", Entry() if "editable" not in entry.control.flags:
            raise DeviceError(
                f"Control {entry.control.ref} takes no text. With no control, keys go to the focus."
            )
        case "type", Entry() if entry.row.kind == RowKind.WINDOW:
            digits = "digits" in entry.control.flags
            await guest.replace_text(window, "".join(filter(string.digits.count, text)) if digits else text)
        case "type", Entry():
            emptying = [*_click("click", *_centre(entry)), *chord("ctrl+a"), *chord("delete")]
            await guest.input(window, [*emptying, *_characters(text)])
        case "type", None:
            await guest.input(0, _characters(text))
        case "next", Entry():
            key = KEYS["right" if entry.control.role in ("tabs", "slider") else "down"]
            await guest.post(window, [(WM_KEYDOWN, key), (WM_KEYUP, key)])
        case "close", Entry() if entry.control.role == "window":
            await guest.post(window, [(WM_CLOSE, 0)])
        case _:
            raise DeviceError(f"{action.do} needs {'a window' if action.do == 'close' else 'a control'}.")


def chord(text: str) -> list[Event]:
    names = [name.strip() for name in text.lower().split("+")]
    if not set(names) <= set(KEYS):
        raise DeviceError(
            f"There is no key {one_line(text)!r}. Write such as enter, escape, f5 or ctrl+shift+s."
        )
    return [(KEY, KEYS[name], 0) for name in names] + [(KEY, KEYS[name], RELEASE) for name in reversed(names)]


def menu_keys(path: tuple[int, ...]) -> list[tuple[int, int]]:
    """By the keyboard, since a command sent by its number would get past an item that is greyed."""
    keys = ["right"] * path[0]
    # Arrows open the menus on the way, since Wine handles Enter after all the keys that follow it.
    for depth, position in enumerate(path[1:]):
        keys += ["right" if depth else "down"] + ["down"] * position
    keys.append("enter")
    return [(WM_SYSCOMMAND, SC_KEYMENU), *((WM_KEYDOWN, KEYS[key]) for key in keys)]


def _click(kind: str, x: int, y: int) -> list[Event]:
    return [(MOVE, x, y), *((BUTTON, flags, 0) for flags in CLICKS[kind])]


def _characters(text: str) -> list[Event]:
    units = array("H", text.encode("utf-16-le", "surrogatepass"))
    return [(CHARACTER, unit, flags) for unit in units for flags in (0, RELEASE)]


def _centre(entry: Entry) -> tuple[int, int]:
    if not entry.control.bounds:
        raise DeviceError("A menu's items can only be clicked.")
    left, top, right, bottom = entry.control.bounds
    return (left + right) // 2, (top + bottom) // 2
