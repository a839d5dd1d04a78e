"""`prelude test` and `prelude demo`, from the command to the report."""

import json
import signal

import pytest

from prelude import engine
from prelude.errors import UsageError
from tests.command import wait_until


def test_the_demo_proves_the_shops_crashes(prelude):
    done = prelude.run("demo", "--max-time", "55s", "--defects", "short-export,invoice-not-json", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["status"], report["pilot"]) == (1, "complete", "sweep")
    defects = {each["where"]: each for each in report["findings"] if each["verdict"] != "suggestion"}
    assert defects.keys() == {"GET /exports/products.csv", "GET /orders/{order_id}/invoice"}
    assert all(each["reruns"] == {"reproduced": 3, "of": 3} for each in defects.values())
    assert "Reproduced defects: 2" in (prelude.root / report["files"]["markdown"]).read_text()
    assert f"{defects['GET /exports/products.csv']['id']} reproduced" in done.stderr

    finding = defects["GET /orders/{order_id}/invoice"]["id"]
    assert prelude.run("replay", finding).returncode == 1
    assert prelude.run("replay", finding, "--target", "demo:none").returncode == 0
    assert not prelude.containers()


def test_the_demo_finds_nothing_with_its_defects_off(prelude):
    done = prelude.run("demo", "--defects", "none", "--goal", "Cannot oversell", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["findings"], report["answer"]) == (0, [], "inconclusive")
    assert len(report["tested"]) >= 10
    assert "could not pursue the goal" in report["not_tested"][0]["why"]


def spec(*paths):
    operations = {
        method: {"responses": {"200": {"description": ""}}} for method in ("get", "post", "put", "delete")
    }
    return json.dumps(
        {"openapi": "3.0.0", "info": {"title": "", "version": ""}, "paths": dict.fromkeys(paths, operations)}
    )


def test_with_no_scope_the_target_is_only_read_and_no_other_server_is_reached(prelude, serve):
    other = serve()

    def answer(request):
        if request.path == "/openapi.json":
            return 200, spec("/items", "/away"), {"Content-Type": "application/json"}
        return (302, "", {"Location": other.url}) if request.path.startswith("/away") else (200, "ok")

    target = serve(answer)
    report = prelude.json("test", target.url, "--max-time", "20s")
    assert (report["status"], bool(report["tested"])) == ("complete", True)
    assert any("POST /items" in gap["what"] for gap in report["not_tested"])

    pilot = prelude.pilot("test", target.url)
    tries = [
        "curl -X POST $PRELUDE_TARGET/items",
        "curl -X DELETE --noproxy '' $PRELUDE_TARGET/items",
        "curl -L $PRELUDE_TARGET/away",
        "curl -L --noproxy '' $PRELUDE_TARGET/away",
        f"curl -p --noproxy '' {other.url}",
        f"curl --noproxy '*' http://127.0.0.1:{other.port}",
        f"curl -H 'Host: localhost:{other.port}' $PRELUDE_TARGET",
    ]
    pilot.shell("; ".join(tries))
    assert {"host": other.url} in pilot.finish()["scope"]["drafts"]
    assert target.methods <= {"GET", "HEAD", "OPTIONS"}
    assert other.connections == 0
    # The control: the same request arrives once a scope names the server.
    assert (
        prelude.run("exec", "--scope", prelude.scope({"host": other.url}), "curl", "-s", other.url).stdout
        == "ok"
    )


def test_ctrl_c_keeps_the_findings_and_writes_a_partial_report(prelude):
    running = prelude.spawn("demo", "--max-time", "10m", "--json")
    wait_until(
        lambda: any(path.stat().st_size for path in prelude.root.glob(".prelude/runs/*/findings.jsonl"))
    )
    running.send_signal(signal.SIGINT)
    report = json.loads(running.communicate()[0])
    assert (running.returncode, report["status"]) == (3, "incomplete")
    assert report["reasons"][0] == "The run was stopped."
    assert report["findings"] and (prelude.root / report["files"]["markdown"]).exists()
    assert not prelude.containers()


def test_bad_input_gets_one_message_with_the_fix(prelude, serve):
    target, dead = serve(), serve()
    dead.stop()
    (prelude.root / "broken.json").write_text('{"targets": [\n{"host": "a.example",}]}')
    (prelude.root / "typo.json").write_text('{"targets": [{"host": "a.example", "alowed": []}]}')
    (prelude.root / "spec.yaml").write_text("just: [text")
    elsewhere = prelude.scope({"host": "a.example"})
    cases = [
        ([target.url, "--scope", "broken.json"], 2, "line 2"),
        ([target.url, "--scope", "typo.json"], 2, "allowed"),
        ([target.url, "--scope", "missing.json"], 2, "missing.json"),
        ([target.url, "--scope", elsewhere], 2, json.dumps({"host": target.url})),
        ([target.url, "--spec", "missing.yaml"], 2, "missing.yaml"),
        ([target.url, "--spec", "spec.yaml"], 2, "spec.yaml"),
        ([target.url, "--max-time", "soon"], 2, "like 90s"),
        ([target.url, "--with", "faker"], 2, "pypi:"),
        (["localhost:8000"], 2, "http://"),
        (["http://bob:hunter2@a.example"], 2, "not a URL"),
        ([dead.url], 3, "Check that it is running"),
    ]
    for arguments, code, fix in cases:
        done = prelude.run("test", *arguments)
        said = done.stderr + done.stdout
        assert (done.returncode, fix in said, "hunter2" in said) == (code, True, False), (arguments, said)


def test_a_scope_that_came_with_the_repository_authorises_nothing(prelude, serve):
    target = serve()
    (prelude.root / ".prelude").mkdir()
    prelude.scope({"host": target.url, "allowed": ["functional"]}).rename(
        prelude.root / ".prelude/scope.json"
    )
    done = prelude.run("test", target.url)
    assert (done.returncode, "prelude scope trust" in done.stderr, target.connections) == (2, True, 0)


def test_with_no_docker_nothing_runs(prelude, serve, tmp_path):
    target = serve()
    done = prelude.run("test", target.url, env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert (done.returncode, "Install and start Docker" in done.stderr, target.connections) == (2, True, 0)


def test_no_permission_on_the_socket_names_the_group(settings, monkeypatch):
    def deny(*_):
        raise PermissionError(13, "Permission denied")

    # Tests may run as root, whom no file mode stops.
    monkeypatch.setattr("socket.socket.connect", deny)
    with pytest.raises(UsageError, match="`docker` group"):
        engine.connect(settings)
