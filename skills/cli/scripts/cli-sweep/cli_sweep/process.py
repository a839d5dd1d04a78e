"""Runs one case in a folder of its own. Limits count processor time, so a busy machine is not a hang."""

import contextlib
import os
import resource
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

from toolkit.errors import OutOfTime, Unfit

from cli_sweep.cases import Case
from cli_sweep.values import FOLDER

CPU_SECONDS = 3.0
IDLE_SECONDS = 2.0
POLL_SECONDS = 0.1
MAX_FILE_BYTES = 32 << 20
MAX_MEMORY_BYTES = 500 << 20
KEPT_BYTES = 100_000

Ending = Literal["exited", "idle", "busy", "flooding"]


@dataclass(frozen=True)
class Result:
    ending: Ending
    code: int
    stdout: str
    stderr: str
    cpu_seconds: float
    is_help: bool = field(default=False, kw_only=True)
    """It printed its help or its usage, in place of doing anything."""

    @property
    def accepted(self) -> bool:
        return self.ending == "exited" and self.code == 0 and not self.is_help


class Program:
    def __init__(self, line: str, out_of_time: Callable[[], bool] = bool) -> None:
        try:
            words = shlex.split(line)
        except ValueError:
            words = []
        if not words or not shutil.which(words[0]):
            raise Unfit("The target is not a command that is installed here.")
        self.name = shlex.join([Path(words[0]).name, *words[1:]])
        self.argv = [os.path.abspath(word) if os.path.isfile(word) else word for word in words]
        self._out_of_time = out_of_time

    def run(self, case: Case, cpu_seconds: float = CPU_SECONDS) -> Result:
        if self._out_of_time():
            raise OutOfTime
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            stdin, stdout, stderr = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
            _furnish(folder, case, stdin)
            reader, writer = os.pipe()
            os.close(reader)
            stack.callback(os.close, writer)
            process = subprocess.Popen(
                [*self.argv, *case.arguments()],
                cwd=folder,
                env={**os.environ, "HOME": str(folder), "LC_ALL": "C.UTF-8", **dict(case.environment)},
                stdin=stdin,
                stdout=writer if case.closed_pipe else stdout,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                ending = self._watch(process.pid, cpu_seconds)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
            if max(os.fstat(each.fileno()).st_size for each in (stdout, stderr)) >= MAX_FILE_BYTES:
                ending = "flooding"
            return Result(
                ending, process.returncode, _end(stdout), _end(stderr), usage.ru_utime + usage.ru_stime
            )

    def _watch(self, pid: int, cpu_seconds: float) -> Ending:
        # A program that changes its user cannot be limited, nor can one that has gone.
        with contextlib.suppress(PermissionError, ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
            resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
        started = active = time.monotonic()
        spent = 0.0
        # Not waited for yet, so that its group's id stays ours to kill.
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            time.sleep(min(POLL_SECONDS, 0.002 + (time.monotonic() - started) / 10))
            if self._out_of_time():
                raise OutOfTime
            if time.monotonic() - started < POLL_SECONDS:
                continue
            seconds, memory, running = _usage(pid)
            if seconds > cpu_seconds or memory > MAX_MEMORY_BYTES:
                return "busy"
            # A program that polls uses a little time now and then, and is still waiting.
            if running or seconds > spent + POLL_SECONDS:
                active, spent = time.monotonic(), seconds
            elif time.monotonic() - active > IDLE_SECONDS:
                return "idle"
        return "exited"


def _furnish(folder: Path, case: Case, stdin: IO[bytes]) -> None:
    (folder / FOLDER).mkdir()
    if case.input and case.input.is_folder:
        (folder / case.input.name).mkdir()
    elif case.input and (data := case.input.data()) is not None:
        (folder / case.input.name).write_bytes(data)
        (folder / FOLDER / case.input.name).write_bytes(data)
        stdin.write(data if case.on_stdin else b"")
        stdin.seek(0)


def _usage(session: int) -> tuple[float, int, bool]:
    """Of a session's processes: processor seconds, bytes of memory, and whether any wants to run."""
    ticks, pages, running = 0, 0, False
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == session:
                fields = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()
                ticks += sum(map(int, fields[11:15]))
                pages += int(fields[21])
                running = running or fields[0] in b"RD"
    return ticks / os.sysconf("SC_CLK_TCK"), pages * resource.getpagesize(), running


def _end(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - KEPT_BYTES))
    return file.read(KEPT_BYTES).decode(errors="replace")
