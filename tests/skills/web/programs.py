"""Installs and starts real programs from PyPI."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.command import wait_until


def install(folder, *packages):
    """Returns the folder of their commands."""
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", *packages], check=True)
    return folder / "venv/bin"


@contextmanager
def started(*command, **variables):
    """The command's last argument takes the port."""

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, str(port)], env=os.environ | variables, **quiet) as server:
        try:
            wait_until(listens)
            yield f"http://localhost:{port}"
        finally:
            server.kill()
