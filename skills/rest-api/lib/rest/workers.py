"""A few threads over a queue of jobs. They are daemons, so none can keep the sweep past its time."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from toolkit import output
from toolkit.errors import OutOfTime, TargetError

Job = Callable[[], "Job | None"]  # may return what to do next, which goes to the back of the queue

WORKERS = 8


def attempt(job: Job) -> Job | None:
    """A fault of ours in one job is owned up to, and does not cost the user the others."""
    try:
        return job()
    except (OutOfTime, TargetError):
        raise
    except Exception as error:
        output.not_tested([("A part of the sweep", f"the sweep itself failed: {error!r}")])
        return None


def start(job: Job) -> threading.Thread:
    """Run one job beside the others, which notice for themselves when the time or the target is lost."""

    def work() -> None:
        with suppress(OutOfTime, TargetError):
            attempt(job)

    (thread := threading.Thread(target=work, daemon=True)).start()
    return thread


def run_all(jobs: Iterable[Job], idle: Callable[[], Job | None] = lambda: None) -> None:
    """Run the jobs in turn, and `idle`'s when none waits. Losing the time or the target ends all."""
    queue = deque(jobs)
    errors: list[Exception] = []

    def take() -> Job | None:
        try:
            return queue.popleft()
        except IndexError:
            return idle()

    def work() -> None:
        try:
            while not errors and (job := take()):
                if following := attempt(job):
                    queue.append(following)
        except Exception as error:
            errors.append(error)

    for thread in [start(work) for _ in range(WORKERS)]:
        thread.join()
    if errors:
        raise errors[0]
