"""The real command and daemon under a policy at its real path, in a mount namespace of the test's own."""

import json
import subprocess

import pytest

from tests import command

# An overlay on /etc takes the policy, so nothing outside the namespace sees it.
ENTER = """set -e
mount -t tmpfs tmpfs "$1"; mkdir "$1/upper" "$1/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$1/upper,workdir=$1/work" /etc
mkdir -p -m 755 /etc/prelude; echo ready; read -r _
"""


@pytest.fixture
def governed(new_prelude, tmp_path, monkeypatch):
    """A command whose daemon lives in the namespace, and a way to set the policy there."""
    (scratch := tmp_path / "overlay").mkdir()
    prelude = new_prelude()
    unshare = ["unshare", "--mount", "--propagation", "private", "sh", "-c", ENTER, "sh", scratch]
    with subprocess.Popen(unshare, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "ready\n"
        inside = ["nsenter", f"--target={holder.pid}", "--mount", f"--wd={prelude.root}"]
        monkeypatch.setattr(command, "COMMAND", [*inside, *command.COMMAND])

        def install(**caps):
            write = [*inside, "sh", "-c", "umask 022; cat > /etc/prelude/policy.json"]
            subprocess.run(write, input=json.dumps(caps), text=True, check=True)

        yield prelude, install
        prelude.run("daemon", "stop")
        monkeypatch.undo()


@pytest.mark.verify
def test_the_daemon_holds_every_kind_of_job_to_the_policy(governed, serve):
    prelude, install = governed
    listed, other = serve(lambda _: (500, "DEFECT")), serve()
    wide = [{"host": each.url, "allowed": ["functional", "destructive"]} for each in (listed, other)]
    scope = prelude.scope(*wide, limits={"max_rps": 500})
    tries = f"for m in POST DELETE; do curl -s -X $m {listed.url}/$m {other.url}/$m; done"

    def writes():
        seen = [[each.method for each in server.seen if each.method != "GET"] for server in (listed, other)]
        listed.seen.clear()
        other.seen.clear()
        return seen

    before = prelude.pilot("test", listed.url, "--scope", scope, "--reruns", "1")
    before.shell(tries)
    assert writes() == [["POST", "DELETE"]] * 2
    finding = before.record(f"curl -s -X DELETE {listed.url}/x | grep DEFECT && exit 1; exit 0")
    prelude.run("stop", before.run)
    writes()

    install(name="Security team", hosts=[listed.url], allowed=["functional"], max_rps=9)
    assert "only an administrator" in prelude.run("exec", "--scope", scope, "--", "sh", "-c", tries).stdout
    assert writes() == [["POST"], []]
    replayed = prelude.run("replay", f"{before.run}/{finding}")
    assert "policy" in replayed.stdout + replayed.stderr and writes() == [[], []]
    unscoped = prelude.run("test", other.url)
    assert (unscoped.returncode, "policy" in unscoped.stderr, other.seen) == (2, True, [])
    assert prelude.run("scope", "check", "--scope", scope, "GET", other.url).returncode == 1

    resumed = json.loads(prelude.run("resume", before.run).stdout)
    assert "at most 9 requests" in resumed["brief"]
    pilot = command.Pilot(prelude, **resumed)
    pilot.shell(tries)
    pilot.finish()
    assert writes() == [["POST"], []]
    report = prelude.json("report", before.run)
    assert (report["policy"]["name"], report["scope"]["content"]["limits"]) == (
        "Security team",
        {"max_rps": 9},
    )
    assert "Security team" in (prelude.root / report["files"]["markdown"]).read_text()
    assert prelude.audit("policy")[-1]["sha256"] == report["policy"]["sha256"]

    install(hosts=[], allowed=[], max_rps=1)
    doctor = prelude.run("doctor")
    assert (doctor.returncode, "/etc/prelude/policy.json" in doctor.stdout) == (0, True), doctor.stdout

    install(max_rps="many")
    for arguments in (["exec", "--", "true"], ["test", listed.url], ["doctor"], ["kb", "sync"]):
        done = prelude.run(*arguments)
        assert done.returncode and "until an administrator mends it" in done.stdout + done.stderr
