"""For a tool that goes on from one object, such as its queues, and not from a list of finished names."""

import base64
import pickle
from typing import TypeVar, cast

from toolkit.command import Job

State = TypeVar("State")


def restore(job: Job, fresh: State) -> State:
    saved = list(job.finished.earlier.values())
    return cast(State, pickle.loads(base64.b64decode(saved[-1]))) if saved else fresh


def save(job: Job, state: object, done: int) -> None:
    """`done` counts the work of all turns. A turn that adds none asks for no other."""
    if done and f"after {done}" not in job.finished:
        job.finished.add(f"after {done}", base64.b64encode(pickle.dumps(state)).decode())
