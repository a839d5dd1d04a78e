"""Runs commands: streams their output, ends their whole tree on time, and reaps every orphan."""

import asyncio
import collections
import contextlib
import itertools
import os
import signal
import subprocess
from pathlib import Path

from guest.limits import Limits
from prelude.channel import FrameKind, Stream

# Marks a command's descendants, so that one which left the session is still found.
MARK = "PRELUDE_COMMAND"
PIPE_SIZE = 1024 * 1024


class Commands:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._exits: dict[int, asyncio.Future[int]] = {}
        self._numbers = itertools.count(1)
        self._limits = Limits()
        self._loop.add_signal_handler(signal.SIGCHLD, self._reap)

    async def run(self, stream: Stream) -> None:
        request, number = stream.request, str(next(self._numbers))
        hits = self._limits.reported
        (stdin, feed), (stdout, to_stdout), (stderr, to_stderr) = os.pipe(), os.pipe(), os.pipe()
        try:
            process = subprocess.Popen(
                request["argv"],
                stdin=stdin,
                stdout=to_stdout,
                stderr=to_stderr,
                cwd="/workspace",
                env={**os.environ, **request["env"], MARK: number},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            _close(feed, stdout, stderr)
            await stream.write(
                f"cannot start the command: {error}\n".encode(errors="replace"), FrameKind.STDERR
            )
            code = 127 if isinstance(error, FileNotFoundError) else 126
            stream.end({"exit_code": code, "timed_out": False, "cause": self._limits.hit_since(hits)})
            return
        finally:
            _close(stdin, to_stdout, to_stderr)
        # The exit status is `_reap`'s to collect.
        process.returncode = 0
        exited = self._exits[process.pid] = self._loop.create_future()
        with contextlib.suppress(OSError):
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")

        feeding = asyncio.create_task(_feed(stream, feed, exited))
        relays = asyncio.gather(
            _relay(stdout, stream, FrameKind.DATA, exited), _relay(stderr, stream, FrameKind.STDERR, exited)
        )
        done, _ = await asyncio.wait(
            (exited, stream.closed), timeout=request["timeout"], return_when=asyncio.FIRST_COMPLETED
        )
        if not exited.done():
            _kill_tree(process.pid, number)
        code = await exited
        await relays
        feeding.cancel()
        stream.end(
            {
                "exit_code": code if code >= 0 else 128 - code,
                "timed_out": not done,
                "cause": self._limits.hit_since(hits),
            }
        )

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if exited := self._exits.pop(child[0], None):
                    exited.set_result(os.waitstatus_to_exitcode(child[1]))


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _kill_tree(leader: int, number: str) -> None:
    """Kill the command's session, whatever bears its mark, and the children of either."""
    mark = f"{MARK}={number}".encode()
    doomed, groups = [leader], {leader: leader}
    children = collections.defaultdict[int, list[int]](list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError, ValueError):
            # After the name in brackets come the state and these three.
            status = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            parent, groups[pid], session = map(int, status[1:4])
            children[parent].append(pid)
            if session == leader or mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                doomed.append(pid)
    while doomed:
        pid = doomed.pop()
        doomed += children.pop(pid, ())
        with contextlib.suppress(OSError):
            os.killpg(groups[pid], signal.SIGKILL)


async def _ready(descriptor: int, exited: asyncio.Future[int], *, write: bool = False) -> None:
    """Wait until a pipe can be used, or the command has exited."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    watch, unwatch = (loop.add_writer, loop.remove_writer) if write else (loop.add_reader, loop.remove_reader)

    def wake(_: object = None) -> None:
        ready.set()

    watch(descriptor, wake)
    exited.add_done_callback(wake)
    try:
        await ready.wait()
    finally:
        unwatch(descriptor)
        exited.remove_done_callback(wake)


async def _feed(stream: Stream, descriptor: int, exited: asyncio.Future[int]) -> None:
    os.set_blocking(descriptor, False)
    with contextlib.suppress(OSError), open(descriptor, "wb", buffering=0) as pipe:
        while data := await stream.read():
            while data and not exited.done():
                await _ready(descriptor, exited, write=True)
                data = data[pipe.write(data) or 0 :]


async def _relay(descriptor: int, stream: Stream, kind: FrameKind, exited: asyncio.Future[int]) -> None:
    os.set_blocking(descriptor, False)
    last = False
    while not last:
        await _ready(descriptor, exited)
        # One read after the exit takes all that the command wrote.
        last = exited.done()
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            if not (data := os.read(descriptor, PIPE_SIZE)):
                break
            await stream.write(data, kind)
    # A server that the command left running must not die of a closed pipe.
    asyncio.get_running_loop().add_reader(descriptor, _discard, descriptor)


def _discard(descriptor: int) -> None:
    with contextlib.suppress(BlockingIOError):
        if not os.read(descriptor, PIPE_SIZE):
            asyncio.get_running_loop().remove_reader(descriptor)
            os.close(descriptor)
