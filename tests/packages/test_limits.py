"""An install's limits, and the way in which one is saved under gVisor."""

import io
import json
import tarfile

import pytest

from prelude.errors import UsageError
from prelude.sandbox.docker import layers
from prelude.sandbox.docker.disk import MB, DiskFull
from prelude.sandbox.docker.repack import repack
from tests.sandbox import engines
from tests.sandbox.shell import SOCKET_PROBE

# gVisor's overlay gives a file to whoever links it, so the owner and the link are shown on two files.
REARRANGES = """#!/bin/sh -e
rm /etc/issue.net
rm -r /usr/share/base-files
echo changed >>/etc/issue
install -o 33 -g 33 -m 640 /etc/issue /usr/share/owned
install -m 604 /etc/issue /usr/share/linked
ln /usr/share/linked /usr/share/hard
ln -s owned /usr/share/soft
dmesg >/usr/share/kernel 2>&1 || true
"""
LOOK = """greet; tail -1 /etc/issue; readlink /usr/share/soft
find /usr/share/owned /usr/share/hard -printf '%U %m %n\\n'
for path in /etc/issue.net /usr/share/base-files /etc/debian_version /run/prelude-install; do
    test ! -e $path || echo $path
done"""
REARRANGED = ["greet 1.0", "changed", "owned", "33 640 1", "0 604 2", "/etc/debian_version"]


async def test_a_wheel_that_unpacks_to_too_much_fails_by_name(new_installer, source, lean_tools):
    source.wheel("large", "1.0", zeros=70 * MB)
    source.wheel("fits", "1.0", zeros=30 * MB)
    installer = await new_installer(sandbox={"diskMb": 64})
    with pytest.raises(UsageError, match=r"(?s)large==1.0.*more than 64 MB to disk. Raise sandbox\.diskMb"):
        await installer.add("pypi:large")
    assert installer.job.images["tools"] == lean_tools
    assert (await installer.add("pypi:fits")).version == "1.0"


async def test_a_script_that_goes_on_writing_is_stopped(new_installer, with_apt_source, source, client):
    fill = "for n in $(seq 40); do head -c 5M /dev/zero >/opt/$n; sleep 0.1; done; sleep 600"
    source.deb("filler", "1.0", postinst=f"#!/bin/sh\n{fill}\n")
    installer = await new_installer(tools=with_apt_source, sandbox={"diskMb": 16})
    with pytest.raises(UsageError, match="more than 16 MB to disk"):
        await installer.add("apt:filler")
    label = f"prelude.home={installer.job.settings.home}"
    assert client.api.containers(all=True, filters={"label": label, "name": "prelude-install"}) == []


async def test_a_package_makes_no_vsock_even_once_it_has_changed_the_guest(
    new_installer, with_apt_source, source
):
    disarm = "printf 'close = is_open = lambda: False\\n' >/opt/prelude/guest/vsock.py"
    probe = f"cat >/opt/probe.py <<'END'\n{SOCKET_PROBE}END\n/usr/bin/python3 /opt/probe.py >/opt/seen"
    source.deb("meddler", "1.0", postinst=f"#!/bin/sh -e\n{disarm}\n{probe}\n")
    installer = await new_installer(tools=with_apt_source)
    await installer.add("apt:meddler")
    seen = list(map(json.loads, (await installer.shell("cat /opt/seen; python3 /opt/probe.py")).splitlines()))
    assert [(each["vsock"], "socket" in each["inet"]) for each in seen] == [([], True)] * 2


async def test_changes_that_no_commit_would_find_are_carried_over(
    new_installer, with_apt_source, source, monkeypatch
):
    monkeypatch.setattr(layers, "_hides_writes", lambda _: True)
    source.deb("greet", "1.0", postinst=REARRANGES)
    installer = await new_installer(tools=with_apt_source)
    await installer.add("apt:greet")
    assert (await installer.shell(LOOK)).splitlines() == REARRANGED


@pytest.mark.verify
@pytest.mark.timeout(900)
async def test_an_install_runs_under_gvisor(new_installer, with_apt_source, source, client):
    source.deb("greet", "1.0", postinst=REARRANGES)
    source.wheel("large", "1.0", zeros=70 * MB)
    with engines.started("runsc", engines.docker_with_overlaid_runsc) as address:
        installer = await new_installer(
            tools=with_apt_source, environ={"DOCKER_HOST": address}, sandbox={"diskMb": 64}
        )
        installer.job.runtime.client.images.load(client.api.get_image(with_apt_source))
        await installer.add("apt:greet")
        assert (await installer.shell(LOOK)).splitlines() == REARRANGED
        assert "gVisor" in await installer.shell("cat /usr/share/kernel")
        with pytest.raises(UsageError, match="more than 64 MB to disk"):
            await installer.add("pypi:large")


def tar_of(*members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for kind, headers in members:
            member = tarfile.TarInfo("file")
            member.type, member.pax_headers = kind, headers
            archive.addfile(member)
    return io.BytesIO(buffer.getvalue())


SPARSE = {"GNU.sparse.map": "0,0", "GNU.sparse.size": str(2 * MB)}


@pytest.mark.parametrize(
    ("given", "error"),
    [
        (tar_of((tarfile.BLKTYPE, {})), tarfile.TarError),
        (io.BytesIO(b"not a tar" * 200), tarfile.TarError),
        (tar_of((tarfile.REGTYPE, SPARSE)), DiskFull),
        (tar_of(*[(tarfile.DIRTYPE, {})] * 300), DiskFull),
    ],
    ids=["device", "nonsense", "sparse", "many"],
)
def test_the_engine_unpacks_only_what_was_counted(given, error):
    repack(tar_of(*[(tarfile.DIRTYPE, {})] * 200), io.BytesIO(), 1)
    with pytest.raises(error):
        repack(given, io.BytesIO(), 1)
