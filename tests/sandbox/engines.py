"""Starts other engines from Debian's packages, without installing them. Needs root.

Each has its own network, mount and process namespaces. The packages are laid over /usr and /etc in
there alone, the host's networking is out of reach, and ending one process ends everything.
"""

import contextlib
import json
import secrets
import subprocess
import tempfile
from pathlib import Path

import docker

from prelude.engine import ENGINE_ERRORS
from tests.command import wait_until

UNSHARE = [
    "unshare",
    "--net",
    "--mount",
    "--propagation",
    "slave",
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
]
OVERLAY = """
for top in usr etc; do
    mkdir -p root/$top work/$top
    mount -t overlay overlay -o lowerdir=/$top,upperdir=$PWD/root/$top,workdir=$PWD/work/$top /$top
done
"""
PREPARE = OVERLAY + "for state in /run /var/lib /dev/shm; do mount -t tmpfs tmpfs $state; done"
PODMAN_CONFIG = """
[containers]
# Its own defaults are above the hard limits of a machine on which root cannot raise them.
default_ulimits = ["nofile=16384:16384", "nproc=16384:16384"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
# crun refuses a host that has controllers under both versions of cgroups.
runtime = "runc"
"""


def docker_with_runsc(folder, cgroup, *flags):
    config = {
        "data-root": f"{folder}/data",
        "hosts": [f"unix://{folder}/socket"],
        "bridge": "none",
        "iptables": False,
        "ip-forward": False,
        "cgroup-parent": f"/{cgroup}",
        "runtimes": {"runsc": {"path": "/usr/bin/runsc", "runtimeArgs": ["--network=none", *flags]}},
    }
    (folder / "daemon.json").write_text(json.dumps(config))
    return "dockerd --config-file daemon.json"


def docker_with_overlaid_runsc(folder, cgroup):
    """As later releases are by default: what a container writes never reaches the engine."""
    return docker_with_runsc(folder, cgroup, "--overlay2=root:memory")


def podman(folder, cgroup):
    (folder / "containers.conf").write_text(PODMAN_CONFIG)
    command = f"podman --root {folder}/data system service --time 0 unix://{folder}/socket"
    return f"CONTAINERS_CONF={folder}/containers.conf {command}"


ENGINES = {"runsc": (["runsc"], docker_with_runsc), "podman": (["podman", "runc"], podman)}


@contextlib.contextmanager
def started(name, configure=None):
    """Yields the engine's DOCKER_HOST."""
    packages, configure = ENGINES[name][0], configure or ENGINES[name][1]
    cgroup = f"prelude-test-{secrets.token_hex(4)}"
    # Not pytest's folder, whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="engine-", dir="/tmp") as scratch:
        folder, address = Path(scratch), f"unix://{scratch}/socket"
        unpack(packages, folder)
        # The shell stays as the first process, to reap what the engine orphans.
        script = f"{PREPARE}\n{configure(folder, cgroup)} &\nwait"
        with (folder / "log").open("w") as log:
            process = subprocess.Popen([*UNSHARE, "bash", "-ec", script], cwd=folder, stdout=log, stderr=log)
        try:
            wait_until(lambda: process.poll() is not None or _answers(address))
            assert process.poll() is None, (folder / "log").read_text()
            yield address
        finally:
            first = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            inside = first.read_text().split() if process.poll() is None else []
            process.kill()
            process.wait()
            wait_until(lambda: all(map(_has_ended, inside)))
            for group in Path("/sys/fs/cgroup").glob(f"**/{cgroup}"):
                with contextlib.suppress(OSError):
                    group.rmdir()


def _has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def _answers(address):
    with contextlib.suppress(*ENGINE_ERRORS), contextlib.closing(docker.DockerClient(address)) as client:
        return client.ping()


def unpack(packages, folder):
    """The packages, and whatever they need that the host lacks."""
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True)
    options = {"Dir::State::lists": folder / "lists", "Dir::Cache": folder, "APT::Sandbox::User": "root"}
    options |= {"Dir::Cache::archives": folder / "archives", "Debug::NoLocking": "true"}
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    # One source may fail. Whether the rest suffice shows in the next step.
    subprocess.run([*apt, "update"], check=False)
    subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *packages], check=True)
    for package in (folder / "archives").glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
