#!/usr/bin/env python3
"""Takes steps on the run's device, and watches for a crash."""

import contextlib
import sys
import time
from collections.abc import Sequence
from typing import Any

import device

Step = dict[str, Any]
Control = dict[str, Any]
Crash = dict[str, str]

# Android calls an app unresponsive 5 s after an input that it has not taken, and then collects its stacks.
HANG_SECONDS = 20


def fits(control: Control, wanted: dict[str, Any]) -> bool:
    return all(control[key] == value for key, value in wanted.items())


def look() -> list[Control]:
    """Nothing, where the screen has no outline."""
    try:
        return list(device.call("outline"))
    except device.DeviceError as error:
        if error.lost:
            raise
        return []


def take(step: Step, looks: int, shown: Sequence[Control] = ()) -> None:
    """`shown` is an outline that is still current, which saves the first look."""
    if step["do"] == "launch":
        device.call("launch", entry=step.get("entry"))
        return
    action = {key: value for key, value in step.items() if key in ("do", "text", "options")}
    if "on" in step:
        action["ref"] = _find(step["on"], step.get("nth", 0), looks, shown)
    elif not shown:
        look()  # It waits for the screen to settle.
    device.call("act", **action)


def _find(wanted: dict[str, Any], nth: int, looks: int, shown: Sequence[Control]) -> str:
    for attempt in range(looks + 1):
        if refs := [control["ref"] for control in (look() if attempt else shown) if fits(control, wanted)][
            nth:
        ]:
            return str(refs[0])
        time.sleep(0.1 * attempt)
    raise device.DeviceError(f"The screen has no control like {wanted}.")


def aftermath(*, had_outline: bool = True) -> tuple[list[Control], list[Crash]]:
    """The screen once it has settled, and the crashes since the last look."""
    controls, crashes = look(), device.call("crashes")
    if had_outline and not (controls or crashes):
        # An app whose main thread is stuck gives no outline. Only an input makes Android notice.
        with contextlib.suppress(device.DeviceError):
            device.call("act", do="key", text="SHIFT_LEFT")
        deadline = time.monotonic() + HANG_SECONDS
        while not (controls or crashes) and time.monotonic() < deadline:
            time.sleep(0.5)
            crashes, controls = device.call("crashes"), look()
    return controls, crashes


def reproduce(steps: Sequence[Step], cause: str) -> int:
    stuck, others = None, []
    try:
        for step in steps:
            take(step, looks=10)
    except device.DeviceError as error:
        if error.lost:
            raise
        stuck = error
    for _ in range(3):
        for crash in aftermath()[1]:
            if crash["cause"] == cause:
                print(crash["detail"], file=sys.stderr)
                print(cause)
                return 1
            others.append(crash["cause"])
    if others:
        # Perhaps before the steps were done, or it is the same defect under another name.
        print(f"The app failed in another way: {others[0]}")
    else:
        print(f"The steps could not be taken. {stuck}" if stuck else "The app did not fail.")
    return 2 if stuck or others else 0
