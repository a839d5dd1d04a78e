"""Removes a process's containers and volumes once that process is gone, however it went.

A guest exits when its channel closes. This covers the rest: a container that was created but not
yet started, and a guest that something inside has subverted. This file is also the script that does so.
"""

import contextlib
import functools
import secrets
import sys
import time

import docker

from prelude import engine
from prelude.tether import Tether

OWNER_LABEL = "prelude.owner"


@functools.cache
def hire(endpoint: str) -> tuple[str, Tether]:
    """Start this process's janitor for one `Endpoint`, as JSON. Returns the label value that it removes."""
    owner = secrets.token_hex(16)
    return owner, Tether(afterwards=[sys.executable, "-P", __file__, owner, endpoint])


def _sweep(owner: str, endpoint: str) -> None:
    api = engine.connect_to(engine.Endpoint.model_validate_json(endpoint)).api
    # The engine may still be creating a container that was asked for just before the end.
    for pause in (0, 1, 3):
        time.sleep(pause)
        for container in api.containers(all=True, filters={"label": f"{OWNER_LABEL}={owner}"}):
            with contextlib.suppress(docker.errors.APIError):
                api.remove_container(container["Id"], force=True, v=True)
        for volume in api.volumes(filters={"label": f"{OWNER_LABEL}={owner}"})["Volumes"] or ():
            with contextlib.suppress(docker.errors.APIError):
                api.remove_volume(volume["Name"])


if __name__ == "__main__":
    _sweep(*sys.argv[1:])
