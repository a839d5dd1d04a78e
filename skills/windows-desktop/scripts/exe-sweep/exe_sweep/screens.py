"""What there is to try in a window. No I/O."""

import re
from collections.abc import Iterator, Sequence

from invocations.inputs import UNICODE
from walks.driver import Control, Step
from walks.explorer import Screen

PHASES = ("Controls", "Boundary text", "Buttons after a switch", "One odd field", "Menus on odd fields")
CONTROLS, TEXT, SWITCHES, ONE_FIELD, MENUS = PHASES
ORDINARY = "1"
TELLING = ("", "0", f"龙 {UNICODE}", "x" * 5000)
VALUES = (ORDINARY, *TELLING, "-1", "%s%s%s%s%n", "9" * 20, "2147483648", "1,5", "'\"<&\\")
FILES = {
    "missing.txt": None,
    "empty.txt": b"",
    "données 龙井.txt": UNICODE.encode("utf-16"),
    "bytes.txt": bytes(range(256)),
}
FOLDER = "C:\\Prelude\\app\\"
OK, CANCEL = "1", "2"
# The ids that the system's Open and Save dialogs give their field for the name.
FILE_NAME_IDS = {"1148", "1152", "1001"}
FILE_TYPE_ID = "1136"
AVOIDED = re.compile(r"(?i)\b(reboot|restart (now|the computer|windows)|shut ?down|log ?off|uninstall)\b")


def _step(do: str, control: Control, **more: object) -> Step:
    return {"do": do, "on": {"name": control["name"]}, **more}


class Window(Screen):
    def __init__(self, controls: Sequence[Control]) -> None:
        super().__init__(controls)
        self.title = controls[0]["text"] if controls else ""
        self.key = frozenset(each["name"] for each in controls)
        risky = [each for each in controls if AVOIDED.search(each["name"])]
        self.avoided = [each["label" if each["role"] == "menuitem" else "text"] for each in risky]
        self._clickable = [each for each in self.having("clickable") if each not in risky]

    def moves(self, parent: Screen | None) -> Iterator[tuple[str, list[Step]]]:
        fields, window = self.having("editable"), self.controls[0]
        if any(each["id"] == FILE_TYPE_ID for each in self.controls):
            yield from self._in_file_dialog()
            return
        lists = [_step("next", each) for each in self.having("selectable")]
        for step in [*(_step("click", each) for each in self._clickable), *lists, _step("close", window)]:
            yield CONTROLS, [step]

        def clicks(*roles: str) -> list[Step]:
            usable = (each for each in self._clickable if each["id"] != CANCEL)
            return [_step("click", each) for each in usable if each["role"] in roles]

        def fill(value: str, only: Sequence[Control] = fields) -> list[Step]:
            return [_step("type", each, text=value if each in only else ORDINARY) for each in fields]

        buttons = clicks("button") or [_step("key", window, text="enter")] * bool(fields)
        one_odd = [fill(value, [odd]) for value in TELLING for odd in fields] if fields[1:] else []
        for phase, preparations, endings in (
            (TEXT, map(fill, VALUES), buttons),
            (SWITCHES, [[step] for step in clicks("checkbox", "radio") + lists], buttons),
            (ONE_FIELD, one_odd, buttons),
            (MENUS, map(fill, TELLING), clicks("menuitem")),
        ):
            yield from ((phase, [*steps, last]) for steps in preparations if steps for last in endings)

    def way_out(self, to_parent: bool) -> Step | None:
        """The step that puts away a message or a dialog."""
        buttons = [each for each in self._clickable if each["role"] == "button"]
        harmless = (each for each in buttons if len(self.controls) == 2 or each["id"] == CANCEL)
        return next((_step("click", each) for each in harmless), None)

    def _in_file_dialog(self) -> Iterator[tuple[str, list[Step]]]:
        """The dialog is the system's. What the program does with the file is its own."""
        field = next((each for each in self.having("editable") if each["id"] in FILE_NAME_IDS), None)
        for button in self._clickable:
            if button["id"] == CANCEL:
                yield CONTROLS, [_step("click", button)]
            elif button["id"] == OK and field:
                for name, file in FILES.items():
                    yield TEXT, [_step("type", field, text=FOLDER + name, file=file), _step("click", button)]
