"""The remote backend over real OpenSSH. A container with Wine stands in for the VM."""

import asyncio
import contextlib
import socketserver
import subprocess
import threading
import uuid

import paramiko
import pytest

from prelude.device import App, DeviceLost, Launch, NoDevice, conformance
from prelude.errors import UsageError
from prelude_adapters.windows.backends import machine_for, vm
from prelude_adapters.windows.config import Config
from tests.windows.wsman import Shells


def docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True).strip()


@pytest.fixture(scope="module")
def stand_in(test_image):
    image = test_image("wine", "stand-in")
    key = docker(
        "run", "--rm", "--network=none", "--entrypoint=cat", image, "/etc/ssh/ssh_host_ed25519_key.pub"
    )
    return image, key


@pytest.fixture
def name():
    name = f"prelude-test-{uuid.uuid4().hex}"
    yield name
    subprocess.run(["docker", "rm", "-f", name], capture_output=True)


@pytest.fixture
def remote(stand_in, name, host):
    """The settings of a VM that has no network. A port on loopback leads to its sshd.

    Ask for it before `start`, whose last act is a revert that makes the container again.
    """
    image, key = stand_in

    class Login(socketserver.BaseRequestHandler):
        def handle(self):
            sshd = ["docker", "exec", "-i", name, "/usr/sbin/sshd", "-i"]
            subprocess.run(sshd, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL)

    host.set_variables(PRELUDE_WINDOWS_PASSWORD="correct horse")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Login) as server:
        server.block_on_close, server.daemon_threads = False, True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        fresh = ["docker", "run", "-d", "--name", name, "--network=none", "--entrypoint=sleep", image, "3600"]
        revert = [["docker", "rm", "-f", name], fresh]
        yield {
            "host": "127.0.0.1",
            "port": server.server_address[1],
            "user": "tester",
            "hostKey": key,
            "revert": revert,
        }
        server.shutdown()


def machine(host, remote):
    return machine_for(host, Config.read({"backend": "remote", "remote": remote}))


@contextlib.asynccontextmanager
async def released(machine):
    try:
        yield machine
    finally:
        await machine.release()


@pytest.mark.verify
async def test_it_conforms_and_is_reverted_at_the_end(remote, start, name):
    device = await start(backend="remote", remote=remote)
    assert "has no gateway and no IPv6, and did not reach" in device.facts.network
    assert [each async for each in conformance.run(device) if each.failure] == []
    assert docker("exec", name, "ls", "/C:/Prelude").split() == ["guest.exe", "in", "out"]
    await device.release()
    assert docker("exec", name, "ls", "/C:/Prelude").split() == ["in", "out"]


async def test_requests_go_to_the_proxy_and_a_vm_that_dies_is_named(remote, start, name, built, host):
    device = await start(
        App("chores.exe", (built / "chores64.exe").read_bytes()), backend="remote", remote=remote
    )
    done = await device.launch(Launch(args=["fetch", "http://shop.test/"], wait=True, timeout_s=200))
    assert (done.stdout, len(host.proxy.seen)) == ("from the proxy", 1)
    docker("rm", "-f", name)
    with pytest.raises(DeviceLost, match="The VM was lost"):
        await device.outline()


async def test_a_vm_with_ipv6_or_a_gateway_is_refused(remote, start, name):
    """The tests above, on the same VM without these, are the control. Its interface leads nowhere."""
    interface = "link add own type veth; link set own up; addr add 192.0.2.2/24 dev own"
    ways = "route add 198.51.100.0/24 via 192.0.2.1; -6 addr add 2001:db8::2/64 dev own nodad"
    enter = f"nsenter --net --target $(docker inspect -f '{{{{.State.Pid}}}}' {name})"
    # In the container's own network namespace, where the engine has turned IPv6 off.
    allow = "sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/disable_ipv6'"
    commands = [allow, *(f"ip {step}" for step in f"{interface}; {ways}".split("; "))]
    steps = [["sh", "-c", f"{enter} {command}"] for command in commands]
    with pytest.raises(NoDevice, match="has a route through a gateway and has IPv6 on, so"):
        await start(backend="remote", remote=remote | {"revert": [*remote["revert"], *steps]})


async def test_a_wrong_password_is_named_and_a_changed_key_gets_no_login(host, remote):
    host.set_variables(PRELUDE_WINDOWS_PASSWORD="wrong")
    with pytest.raises(UsageError, match=r"refused the password of tester\. Check"):
        async with released(machine(host, remote)) as wrong:
            await wrong.boot(b"")
    with pytest.raises(UsageError, match=r"host key is SHA256:.*no login was sent"):
        async with released(machine(host, remote | {"hostKey": "ssh-ed25519 AAAAother"})) as changed:
            await changed.boot(b"")


async def test_a_key_logs_in_and_a_vm_that_is_not_prepared_is_named(host, remote, name, tmp_path):
    host.set_variables(PRELUDE_WINDOWS_PASSWORD="")
    (key := paramiko.ECDSAKey.generate()).write_private_key_file(tmp_path / "key")
    allow = f"cd ~tester; mkdir .ssh; echo {key.get_name()} {key.get_base64()} >.ssh/authorized_keys"
    revert = [*remote["revert"], ["docker", "exec", name, "sh", "-c", f"{allow}; rm /usr/local/bin/schtasks"]]
    with pytest.raises(NoDevice, match=r"could not start its task.*prepare\.ps1"):
        async with released(machine(host, remote | {"keyFile": tmp_path / "key", "revert": revert})) as bare:
            await bare.boot(b"")


@pytest.mark.parametrize(
    ("revert", "message"),
    [
        (["true"], "did not answer over ssh in 2 s.*bootSeconds"),
        (["sh", "-c", "echo no such snapshot; exit 1"], r"no such snapshot.*remote\.revert"),
        (["no-such-program"], "No such file"),
        (["sleep", "600"], "did not end in 2 s"),
    ],
)
async def test_a_vm_that_never_comes_up_is_named(host, remote, revert, message):
    with pytest.raises(NoDevice, match=message):
        async with released(machine(host, remote | {"revert": [revert], "bootSeconds": 2})) as dead:
            await dead.boot(b"")


async def test_a_second_run_waits_and_reverts_nothing_until_the_first_is_done(host, remote, tmp_path):
    def failing(mark):
        return machine(host, remote | {"revert": [["sh", "-c", f"echo {mark} >>{tmp_path}/order; false"]]})

    async with released(failing("second")) as second:
        async with released(failing("first")) as first:
            with pytest.raises(NoDevice):
                await first.boot(b"")
            waiting = asyncio.create_task(second.boot(b""))
            while not any(note.startswith("Waiting for the VM") for note in host.notes):
                await asyncio.sleep(0.01)
        with pytest.raises(NoDevice):
            await waiting
    assert (tmp_path / "order").read_text().split() == ["first", "first", "second", "second"]


@pytest.mark.verify
async def test_a_vm_that_reaches_this_machine_is_refused_unless_the_user_accepts_it(
    start, stand_in, remote, name
):
    docker("network", "create", "--internal", name)
    try:
        docker(
            "run", "-d", "--name", name, "--network", name, "--entrypoint=/usr/sbin/sshd", stand_in[0], "-D"
        )
        address = docker("inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", name)
        clear = (
            f"docker restart -t 0 {name} && docker exec {name} sh -c 'rm -rf /tmp/* /tmp/.X* /C:/Prelude/*/*'"
        )
        remote |= {"host": address, "port": 22, "revert": [["sh", "-c", clear]]}
        with pytest.raises(NoDevice, match=r"reached a port of this machine's.*uncontained"):
            await start(backend="remote", remote=remote)
        device = await start(backend="remote", remote=remote | {"uncontained": True})
        assert any("not contained" in each for each in device.facts.caveats)
        await device.release()
    finally:
        docker("rm", "-f", name)
        docker("network", "rm", name)


@pytest.mark.verify
@pytest.mark.timeout(1800)
async def test_it_conforms_over_winrm(
    start, stand_in, host, name, winrm_server, with_powershell, tmp_path, monkeypatch
):
    """The server and its PowerShell are outside the container, and share its folder."""
    home = tmp_path / "Prelude"
    monkeypatch.setattr(vm, "HOME", str(home))
    host.set_variables(PRELUDE_WINDOWS_PASSWORD="correct horse")
    (tmp_path / "bin/schtasks").write_text(f'#!/bin/sh\nexec docker exec -u tester {name} schtasks "$@"\n')
    (tmp_path / "bin/schtasks").chmod(0o755)
    server = winrm_server(shells := Shells(with_powershell))
    revert = [
        ["docker", "rm", "-f", name],
        ["sh", "-c", f"rm -rf {home} && mkdir -m 777 {home} {home}/in {home}/out"],
        [
            "docker",
            "run",
            "-d",
            "--name",
            name,
            "--network=none",
            f"-v{home}:/srv/c/Prelude",
            "--entrypoint=sleep",
            stand_in[0],
            "3600",
        ],
    ]
    remote = {
        "transport": "winrm",
        "host": "127.0.0.1",
        "port": server.server_port,
        "user": "tester",
        "revert": revert,
    }
    device = await start(backend="remote", remote=remote)
    assert [each async for each in conformance.run(device) if each.failure] == []
    await device.release()
    assert not shells.shells
