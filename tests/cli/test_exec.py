import random


def test_streams_and_the_exit_code_pass_through(prelude):
    data = random.Random(1).randbytes(3_000_000)
    done = prelude.run("exec", "--", "sh", "-c", "cat; echo warning >&2; exit 7", stdin=data)
    assert (done.returncode, done.stdout == data, done.stderr) == (7, True, b"warning\n")
    assert prelude.run("exec", "no-such-program").returncode == 127
    assert not (prelude.root / ".prelude").exists()


def test_it_has_the_network_of_its_scope_and_none_without_one(prelude, serve):
    target = serve()
    fetch = ["curl", "-s", target.url]
    assert prelude.run("exec", *fetch).returncode != 0
    (prelude.root / ".prelude").mkdir()
    prelude.scope({"host": target.url}).rename(prelude.root / ".prelude/scope.json")
    untrusted = prelude.run("exec", *fetch)
    assert untrusted.returncode != 0 and "scope trust" in untrusted.stderr
    assert target.connections == 0
    assert prelude.run("scope", "trust").returncode == 0
    assert prelude.run("exec", *fetch).stdout == "ok"

    (traffic,) = (prelude.root / ".prelude/runs").glob("*/traffic.jsonl")
    assert target.url in traffic.read_text()
    assert prelude.run("audit", "verify").returncode == 0
    traffic.write_text("")
    assert prelude.run("audit", "verify").returncode == 1


def test_a_sandbox_that_cannot_start_is_125(prelude, tmp_path):
    done = prelude.run("exec", "true", env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert (done.returncode, done.stdout) == (125, "")


def test_settings_that_cannot_be_read_are_125_and_never_taken_for_the_commands_own_code(new_prelude):
    prelude = new_prelude()
    (prelude.home / "config.json").write_text('{"a":')
    done = prelude.run("exec", "true")
    assert (done.returncode, "config.json, line 1, column 6" in done.stderr) == (125, True)
