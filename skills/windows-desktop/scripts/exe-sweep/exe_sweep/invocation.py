"""Runs the console program once, in a new folder on the device."""

import secrets
import time
from collections.abc import Mapping

import device
from invocations.result import Result


def run(
    arguments: list[str],
    files: Mapping[str, bytes | None] = {},
    stdin: str = "",
    env: Mapping[str, str] = {},
    timeout: float = 40,
) -> Result:
    """A file whose content is None is a folder. `stdin` names one of the files."""
    started, folder = time.monotonic(), f"runs/{secrets.token_hex(4)}"
    device.act("folder", text=folder)
    for name, content in files.items():
        device.put(f"{folder}/{name}{'/' * (content is None)}", content or b"")
    text = (files.get(stdin) or b"").decode(errors="replace")
    done = device.call("launch", args=arguments, stdin=text, env=env, wait=True, timeout_s=timeout)
    crash = next(((each["cause"], each["detail"]) for each in device.call("crashes")), ("", ""))
    stdout, stderr = (done[name].replace("\r\n", "\n") for name in ("stdout", "stderr"))
    code, seconds = done["exit_code"] or 0, time.monotonic() - started
    # The device does not tell work from waiting, and waiting is the one that is more often excused.
    return Result("idle" if done["timed_out"] else "exited", code, stdout, stderr, seconds, *crash)
