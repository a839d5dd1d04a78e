"""Stands in for `device` in a selfcheck, with the app that PRACTICE_APP describes behind it.

It is the clean twin when PRELUDE_TARGET's name holds "clean", and a lost device when that is a URL.
"""

import json
import os
from pathlib import Path
from typing import Any

# `screens` has each screen's controls as "role:name", with the screen that each leads to. `faults` has the
# cause of a failure by "screen/control or action", or by "screen/control/text that the field holds".
APP = json.loads(os.environ["PRACTICE_APP"])
TARGET = os.environ["PRELUDE_TARGET"]


class DeviceError(Exception):
    lost = TARGET.startswith("http")


class _App:
    def __init__(self, entry: str | None = None, running: bool = True) -> None:
        self.stack = list(APP["screens"])[:running]
        self.crashes: list[dict[str, str]] = []
        self.ticked, self.typed, self.stuck = False, "", False
        self.fails(f"/{entry}")

    def outline(self) -> list[dict[str, Any]]:
        if self.stuck or not self.stack:
            return [] if self.stuck or not APP["has_home"] else [self._control("outside:Launcher")]
        return list(map(self._control, [f"window:{self.stack[-1]}", *APP["screens"][self.stack[-1]]]))

    def _control(self, ref: str) -> dict[str, Any]:
        role, _, name = ref.partition(":")
        flags = {"window": [], "outside": [role], "edit": ["editable"]}.get(role, ["clickable"])
        flags += ["permission"] * (self.stack[-1:] == ["Permission"]) + ["checked"] * self.ticked
        names = {"ref": ref, "id": name * name.islower(), "label": name}
        return names | {"role": role, "text": self.typed if role == "edit" else name, "flags": flags}

    def act(self, do: str, ref: str = "", text: str = "", **_: object) -> None:
        place = f"{''.join(self.stack[-1:])}/{ref.partition(':')[2] if do == 'click' else do}"
        if self.stuck:
            self.crashes.append({"kind": "hang", "cause": APP["hang"], "detail": ""})
        elif not self.stack or self.fails(place) or self.fails(f"{place}/{self.typed[:2]}"):
            return
        elif do == "type":
            self.typed = text
        elif do == "close" or text == "BACK":
            self.stack.pop()
        elif ref.startswith("CheckBox"):
            self.ticked ^= True
        elif do == "click" and (self.ticked or ref != "Button:Continue"):
            to = APP["screens"][self.stack[-1]][ref]
            kept = self.stack[: self.stack.index(to)] if to in self.stack else self.stack
            self.stack = [*(each for each in kept if each not in ("Terms", "Permission")), to] if to else []

    def fails(self, place: str) -> bool:
        if not (cause := APP["faults"].get(place)) or "clean" in Path(TARGET).name:
            return False
        # Android notices a hang only at the next input, and Windows at once.
        self.stuck, self.stack = cause == APP["hang"] and APP["has_home"], []
        kind = "hang" if cause == APP["hang"] else "crash"
        self.crashes += [] if self.stuck else [{"kind": kind, "cause": cause, "detail": ""}]
        return True


_app = _App(running=False)


def call(op: str, **arguments: Any) -> Any:
    global _app
    if TARGET.startswith("http"):
        raise DeviceError("This sandbox has no device.")
    if op in ("reset", "launch"):
        _app = _App(arguments.get("entry"), op == "launch")
    elif op == "outline":
        return _app.outline()
    elif op == "crashes":
        told, _app.crashes = _app.crashes, []
        return told
    elif op == "act":
        _app.act(**arguments)
    return {"stdout": json.dumps({"path": "C:\\practice.exe", "kind": "gui"})}


def screenshot(path: Path) -> None:
    path.touch()
