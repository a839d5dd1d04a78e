"""A marked secret, followed through a whole run."""

import gzip
import json
import subprocess
import urllib.parse

SECRET = "marked s3cret&7f3a9c"
SESSION = "a81f09c2d4e6b7a3f5c1"
FORM = "user=bob&password=$PRELUDE_SECRET_BOB&remember=x"
LOGIN = f'curl -s --compressed -i -c jar -d "{FORM}" $PRELUDE_TARGET/login'
EVERYWHERE = "cat /proc/[0-9]*/environ; find /workspace /tmp /run/prelude -type f -exec cat {} +"


def log_in(request):
    password = urllib.parse.parse_qs(request.body.decode()).get("password", [""])[0]
    body = gzip.compress(json.dumps({"you_sent": password, "raw": request.body.decode()}).encode())
    headers = {"Content-Encoding": "gzip", "X-Echo": password, "Set-Cookie": f"sid={SESSION}; Path=/"}
    return 401 if password != SECRET else 500 if b"remember" in request.body else 200, body, headers


def start(prelude, target, **credential):
    login = {"url": f"{target.url}/login", "user": "bob", "field": "password", "format": "form"}
    scope = prelude.scope({"host": target.url}, credentials=[{"name": "BOB", "login": login, **credential}])
    return prelude.pilot(
        "test", target.url, "--scope", scope, "--reruns", "1", env={"PRELUDE_SECRET_BOB": SECRET}
    )


def test_a_secret_that_is_used_and_echoed_appears_nowhere(prelude, serve):
    target = serve(log_in)
    pilot = start(prelude, target)
    answer = pilot.shell(f"{LOGIN} | tee exchange.txt; mkdir notes; cat exchange.txt jar > notes/login.md")[
        "stdout"
    ]
    assert "HTTP/1.1 500" in answer and '"you_sent": "prelude-BOB-placeholder"' in answer
    assert "sid=prelude_session_" in answer and SESSION not in answer
    pilot.shell(f"curl -s -b jar $PRELUDE_TARGET/orders?s={SESSION}")
    assert target.seen[-1].headers["Cookie"] == f"sid={SESSION}"
    script = f"{LOGIN} | tee /dev/stderr | grep -q 'HTTP/1.1 500' && {{ echo DEFECT; exit 1; }}"
    pilot.record(script, actual=answer, evidence=["exchange.txt", "jar"])
    inside = pilot.shell(
        f"({EVERYWHERE}) > /dev/shm/all; grep -ac placeholder /dev/shm/all; grep -ac 7f3a9c /dev/shm/all"
    )
    placeholders, secrets = inside["stdout"].split()
    assert (int(placeholders) > 0, secrets) == (True, "0")
    assert b"7f3a9c" not in subprocess.check_output(["docker", "inspect", *prelude.containers()])
    report = pilot.finish()

    assert report["findings"][0]["verdict"] == "reproduced"
    stored = prelude.stored()
    assert {"transcript.jsonl", "traffic.jsonl", "audit.jsonl", "login.md", "log"} <= {
        path.name for path in stored
    }
    for path, content in stored.items():
        assert b"s3cret" not in content and SESSION.encode() not in content, path


def test_an_exposed_secret_is_inside_but_is_never_stored(prelude, serve):
    pilot = start(prelude, serve(log_in), expose=True)
    assert pilot.shell("printenv PRELUDE_SECRET_BOB | tee seen.txt")["stdout"] == f"{SECRET}\n"
    pilot.call("write", path="leak.sh", content=f"#!/bin/sh\n# {SECRET}")
    claim = {
        "title": SECRET,
        "severity": "low",
        "where": "w",
        "expected": "e",
        "actual": "a",
        "signature": "S",
    }
    assert "There is a secret" in pilot.attempt("finding_record", **claim, repro="leak.sh")["error"]
    pilot.call("finding_record", **claim, kind="suggestion", evidence=["seen.txt"])
    pilot.finish()
    assert not [path for path, content in prelude.stored().items() if b"s3cret" in content]


def test_each_command_brings_its_own_secret_and_the_daemon_keeps_none(new_prelude, serve):
    prelude, target = new_prelude(), serve()
    scope = prelude.scope(
        {"host": target.url}, credentials=[{"name": "A", "host": target.url, "header": "X-Key"}]
    )
    command = ["exec", "--scope", scope, "sh", "-c", f'curl -s -H "X-Key: $PRELUDE_SECRET_A" {target.url}']
    for value in ("first-value", "second-value"):
        assert prelude.run(*command, env={"PRELUDE_SECRET_A": value}).stdout == "ok"
    assert [request.headers["X-Key"] for request in target.seen] == ["first-value", "second-value"]
    missing = prelude.run(*command)
    assert missing.returncode == 125 and "Set PRELUDE_SECRET_A" in missing.stderr
