"""Removes a process's containers once that process is gone, however it went.

A guest exits when its channel closes. This covers the rest: a container that was created but not
yet started, and a guest that something inside has subverted. It runs as a script that sleeps on a
pipe, and imports the SDK only when it has work.
"""

import contextlib
import functools
import secrets
import subprocess
import sys
import time

OWNER_LABEL = "prelude.owner"


@functools.cache
def hire(endpoint: str) -> tuple[str, subprocess.Popen[bytes]]:
    """Start this process's janitor for one `Endpoint`, as JSON. Returns the label value that it removes."""
    owner = secrets.token_hex(16)
    return owner, subprocess.Popen(
        [sys.executable, "-P", __file__, owner, endpoint],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _sweep(owner: str, endpoint: str) -> None:
    import docker

    from prelude import engine

    api = engine.connect_to(engine.Endpoint.model_validate_json(endpoint)).api
    # The engine may still be creating a container that was asked for just before the end.
    for pause in (0, 1, 3):
        time.sleep(pause)
        for container in api.containers(all=True, filters={"label": f"{OWNER_LABEL}={owner}"}):
            with contextlib.suppress(docker.errors.APIError):
                api.remove_container(container["Id"], force=True, v=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    _sweep(*sys.argv[1:])
