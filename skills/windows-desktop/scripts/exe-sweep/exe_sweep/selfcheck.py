"""A practice program that crashes when its dialog is given 0, and that a menu item hangs."""

import tempfile
from pathlib import Path

from walks.selfcheck import on_simulator

HANG = "the window stops responding"
SCREENS = {
    "Main": {"menuitem:Tools > Share": "Share", "menuitem:Tools > Recount": "Main"},
    "Share": {"edit:People": "Share", "button:OK": "Main"},
}
FAULTS = {"Share/OK/0": "division by zero", "Main/Tools > Recount": HANG}
PLANTED = {
    ('practice.exe, "Share"', 'division by zero at button "OK"'),
    ('practice.exe, "Main"', f'{HANG} at menuitem "Tools > Recount"'),
}


def main() -> int:
    app = {"screens": SCREENS, "faults": FAULTS, "hang": HANG, "has_home": False}
    with tempfile.TemporaryDirectory() as folder:
        return on_simulator(Path(folder), app, PLANTED)
