"""Time that passes only when nothing is left to do, and then at once.

So a test can wait for ten minutes at no cost, and a busy machine changes none of its timings.
"""

import asyncio
import time


def take_over(monkeypatch):
    """For the running loop, and `time.monotonic`. Its peers must be in the loop too, as scripted ones are."""
    loop = asyncio.get_running_loop()
    select, run_in_executor = loop._selector.select, loop.run_in_executor
    now, threads = time.monotonic(), set()

    def in_thread(*arguments):
        threads.add(future := run_in_executor(*arguments))
        future.add_done_callback(threads.discard)
        return future

    def skip_ahead(timeout):
        nonlocal now
        if (ready := select(0)) or timeout == 0:
            return ready
        if threads or timeout is None:
            return select(None)
        now += timeout
        return []

    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr(loop, "run_in_executor", in_thread)
    monkeypatch.setattr(loop._selector, "select", skip_ahead)
