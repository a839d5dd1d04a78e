"""Shows a GUI program as its front window, whose controls have names that are the same in every run."""

from collections import Counter
from collections.abc import Sequence

import device
from walks.driver import Control, Crash, Driver, Step

START_SECONDS = 60


class Windows(Driver):
    looks, patient_looks = 4, 50
    exit_code: int | None = None  # of a program that ended as it was launched

    def reset(self) -> None:
        """A new machine may take a whole boot, so the next launch has to do."""
        device.call("crashes")

    def launch(self, entry: str | None) -> None:
        self.exit_code = device.call("launch", timeout_s=START_SECONDS).get("exit_code")

    def look(self) -> list[Control]:
        windows: list[list[Control]] = []
        names = Counter[str]()
        for control in super().look():
            is_usable = "disabled" not in control["flags"]
            if control["role"] == "window":
                windows.append([control | {"name": "window"}] * is_usable)
                names.clear()
            elif windows and windows[-1] and is_usable and (name := _name(control)):
                names[name] += 1
                windows[-1].append(control | {"name": name + f" #{names[name]}" * (names[name] > 1)})
        # A tooltip is a window too, with nothing in it.
        return next((each for each in windows if len(each) > 1), next(filter(None, windows), []))

    def aftermath(self, had_outline: bool) -> tuple[list[Control], list[Crash]]:
        crashes = device.call("crashes")
        return [] if crashes else self.look(), crashes

    def take(self, step: Step, looks: int, shown: Sequence[Control] = ()) -> None:
        """`file` is the content of a file that is first written under the name in `text`."""
        if step.get("file") is not None:
            device.put(step["text"], step["file"])
        super().take(step, looks, shown)


def _name(control: Control) -> str | None:
    if {"clickable", "editable", "selectable"}.isdisjoint(control["flags"]):
        return None
    # The text of a field or a list is its value, and changes.
    own = control["text"] if "clickable" in control["flags"] and control["role"] != "menuitem" else ""
    title = own or control["label"] or (control["text"] if "clickable" in control["flags"] else "")
    return f'{control["role"]} "{title[:60]}"' if title else f"{control['role']} {control['id']}".strip()
