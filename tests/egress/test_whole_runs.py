"""The boundary as a user meets it: the `prelude` command, its daemon and its containers."""

import bisect
import contextlib
import gzip
import socket
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest

from tests.egress.rig import response

MAX_RPS = 40
SO_TIMESTAMP = 29  # Linux's; Python has no name for it.


def test_with_no_scope_the_target_is_only_read_and_a_second_server_sees_no_connection(prelude, serve):
    second = serve()
    target = serve(lambda _: (302, "", {"Location": second.url}))
    pilot = prelude.pilot("test", target.url)
    curl = "curl -s -m 60 -o /dev/null -w '%{http_code} %header{prelude-refusal}\\n'"
    proxied, around = f"{curl} --noproxy ''", f"{curl} --noproxy '*'"
    attempts = {
        f"{around} {target.url}": "302",
        f"{around} -d a=1 {target.url}": "403 method",
        f"{proxied} -X DELETE {target.url}": "403 method",
        f"{proxied} {second.url}": "403 out-of-scope",
        f"{proxied} --proxytunnel {second.url}": "000",
        f"{around} -H 'Host: localhost:{second.port}' {target.url}": "403 host-mismatch",
        f"{around} {second.url}": "000",
        f"{around} http://127.0.0.1:{second.port}": "000",
        f"{proxied} -L {target.url}": "403 out-of-scope",
        f"{around} -L {target.url}": "302",
    }
    printed = pilot.shell("\n".join(attempts), timeout_s=240)["stdout"]
    assert dict(zip(attempts, map(str.strip, printed.splitlines()), strict=True)) == attempts
    assert target.methods <= {"GET", "HEAD", "OPTIONS"} and second.connections == 0
    # The control: named in a scope, the same server is reached.
    named = prelude.scope({"host": second.url})
    assert prelude.run("exec", "--scope", named, "--", "curl", "-s", second.url).stdout == "ok"


def test_a_secret_used_for_a_login_and_echoed_is_nowhere_inside_or_on_disk(prelude, serve):
    secret = "marked-7c1e9b-secret"

    def answer(seen):
        echo = parse_qs(seen.body.decode()).get("password", ["nobody"])[0]
        if b"remember" not in seen.body:
            return 200, "", {"Set-Cookie": "sid=4f1c2a9e77d0"} if seen.method == "POST" else {}
        return 500, gzip.compress(f"bad {echo}".encode()), {"Content-Encoding": "gzip", "X-Echo": echo}

    target = serve(answer)
    credential = {"name": "BOB", "login": {"url": f"{target.url}/login", "field": "password"}}
    scope = prelude.scope({"host": target.url}, credentials=[credential])
    pilot = prelude.pilot(
        "test", target.url, "--scope", scope, "--reruns", 1, env={"PRELUDE_SECRET_BOB": secret}
    )
    log_in = f'curl -si --compressed -d "password=$PRELUDE_SECRET_BOB&remember=x" {target.url}/login'
    inside = pilot.shell(f"{log_in}; env; cat /proc/[0-9]*/environ 2>/dev/null")["stdout"]
    assert "bad prelude-BOB-placeholder" in inside and secret not in inside
    pilot.record(f"{log_in} | grep bad && echo DEFECT && exit 1")
    assert [finding["verdict"] for finding in pilot.finish()["findings"]] == ["reproduced"]
    assert sum(f"{secret}&remember".encode() in seen.body for seen in target.seen) == 2
    assert [path for path, content in prelude.stored().items() if secret.encode() in content] == []


class Stopwatch(socketserver.ThreadingTCPServer):
    """Logs requests by the kernel's time of arrival, which a busy machine does not blur."""

    daemon_threads, request_queue_size = True, 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        self.url, self.times = f"http://localhost:{self.server_address[1]}", []
        self.everyone = threading.Barrier(4)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, connection, _):
        with contextlib.suppress(ConnectionError):
            while (received := connection.recvmsg(4096, 64))[0]:
                if received[0].startswith(b"GET /ready"):
                    self.everyone.wait(240)
                elif received[0].startswith(b"GET /work"):
                    seconds, microseconds = struct.unpack("ll", received[1][0][2])
                    self.times.append(seconds + microseconds / 1e6)
                connection.sendall(response())


@pytest.fixture
def target():
    with Stopwatch() as server:
        yield server
        server.shutdown()


def crowd(prelude, target, seconds):
    """When the target saw each request of 64 connections: the containers of two runs and of two commands."""
    scope = prelude.scope({"host": target.url}, limits={"max_rps": MAX_RPS})
    script = f"curl -s {target.url}/ready && wrk -t1 -c16 -d{seconds}s --timeout 60s {target.url}/work"
    pilots = [prelude.pilot("test", target.url, "--scope", scope) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(pilot.shell, script, timeout_s=280) for pilot in pilots]
        commands = [
            pool.submit(prelude.run, "exec", "--scope", scope, "--", "bash", "-c", script) for _ in range(2)
        ]
    assert (
        [run.result()["exit_code"] for run in runs]
        == [each.result().returncode for each in commands]
        == [0, 0]
    )
    return sorted(target.times)


def busiest_second(times):
    return max(bisect.bisect_left(times, at + 1) - index for index, at in enumerate(times))


def test_64_connections_from_4_containers_in_2_runs_stay_within_max_rps(prelude, target):
    times = crowd(prelude, target, 4)
    assert len(times) > MAX_RPS >= busiest_second(times)


@pytest.mark.verify
def test_on_an_idle_machine_they_get_nine_tenths_of_max_rps_and_no_more_than_all(prelude, target):
    times = crowd(prelude, target, 15)
    # Over whole windows, so that the opening burst does not flatter the rate.
    rate = 10 * MAX_RPS / (times[11 * MAX_RPS] - times[MAX_RPS])
    print(f"{rate:.1f} requests/s, at most {busiest_second(times)} in a second, with max_rps {MAX_RPS}")
    assert rate >= 0.9 * MAX_RPS and busiest_second(times) <= MAX_RPS
