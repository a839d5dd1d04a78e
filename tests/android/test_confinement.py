"""What a program finds where the emulator runs. A script takes the emulator's place, and looks around."""

import json
import os
import shlex
import sys

import pytest

from prelude.device import NoDevice
from prelude_adapters.android.config import AndroidConfig
from prelude_adapters.android.emulator import Emulator
from prelude_adapters.confinement import Confinable, Confinement

LOOK = """
import json, os, socket, sys

if "-list-avds" in sys.argv:
    sys.exit(print("prelude"))
private, port, process = sys.argv[1:4]
tries = {
    "read a file": lambda: open(private).read(),
    "write to the SDK": lambda: open(os.environ["ANDROID_HOME"] + "/planted", "w"),
    "reach a port": lambda: socket.create_connection(("127.0.0.1", int(port))),
    "signal a process": lambda: os.kill(int(process), 0),
    "write to its device": lambda: open(os.environ["ANDROID_AVD_HOME"] + "/prelude.avd/lock", "w"),
}
could = []
for name, attempt in tries.items():
    try:
        attempt()
        could.append(name)
    except OSError:
        pass
sys.exit("could " + json.dumps(could))
"""


async def test_the_emulator_has_none_of_the_users_files_ports_or_processes(lend, sdk, serve, tmp_path):
    server = serve()
    (tmp_path / "private").touch()
    argv = shlex.join(map(str, [sys.executable, "-c", LOOK, tmp_path / "private", server.port, os.getpid()]))
    (sdk.root / "emulator/emulator").write_text(f'#!/bin/sh\nexec {argv} "$@"\n')

    async def could(**more):
        backend = Emulator(await lend(), AndroidConfig.model_validate(sdk.config(**more)))
        with pytest.raises(NoDevice, match="could ") as raised:
            await backend.open()
        await backend.close()
        return json.JSONDecoder().raw_decode(str(raised.value).partition("could ")[2])[0]

    assert await could() == ["write to its device"]
    assert server.connections == 0
    assert len(await could(unconfined=True)) == 5


async def test_a_confinement_that_is_missing_or_does_not_hold_refuses(avds, tmp_path):
    confinement = Confinement(Confinable(), "devices.android", [], [], [])
    await confinement.prefix(os.environ)
    with pytest.raises(NoDevice, match=r"Install that package.*unconfined"):
        await confinement.prefix({"PATH": str(tmp_path)})
    for script, cause in (
        ("echo no user namespaces >&2; exit 1", "no user namespaces"),
        ('until [ "$1" = -- ]; do shift; done; shift; exec "$@"', "it could read /tmp/"),
    ):
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
        with pytest.raises(NoDevice, match=cause):
            await confinement.prefix({"PATH": f"{tmp_path}:{os.environ['PATH']}"})
