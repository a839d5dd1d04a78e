"""How a hang shows on Android."""

import time

import device
from walks.driver import Control, Crash, Driver, refusals

# Android calls an app unresponsive 5 s after an input that it has not taken, and then collects its stacks.
HANG_SECONDS = 20


class Android(Driver):
    def aftermath(self, had_outline: bool) -> tuple[list[Control], list[Crash]]:
        controls, crashes = self.look(), device.call("crashes")
        if had_outline and not (controls or crashes):
            # An app whose main thread is stuck gives no outline. Only an input makes Android notice.
            with refusals():
                device.call("act", do="key", text="SHIFT_LEFT")
            deadline = time.monotonic() + HANG_SECONDS
            while not (controls or crashes) and time.monotonic() < deadline:
                time.sleep(0.5)
                crashes, controls = device.call("crashes"), self.look()
        return controls, crashes
