"""The web tools where they really run: in the workbench, behind the proxy, with their scripts rerun."""

import json
import random
import string

import pytest

pytestmark = pytest.mark.timeout(1500)

PAGE = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Desk</title><main>{}</main></html>'
HTML = {"Content-Type": "text/html"}
SESSION = "0123456789abcdef0123456789abcdef"
PASSWORD = "correct-horse-battery"
LOGIN = """<form method="post" action="/login"><input name="user" aria-label="User">
<input type="password" name="password" aria-label="Password"><button>Sign in</button></form>"""
# The report has no link of its own, and no URL that the server knows.
DESK = """<p><button onclick="location.hash = '/report'">Report</button></p>
<p><a href="/notes/1/delete">Tidy up</a></p><p><a href="/map">Map</a></p>
<script>onhashchange = () => totals.sum()</script>"""
ACTIONS = """<a href="/z?n=3">Remove</a> <a href="/logout">Bye</a>
<form action="/z"><input name="id" value="2"><button>Approve</button></form>"""
WATCH = """
import json, pathlib, subprocess, sys, time

def megabytes():
    total = 0
    for status in pathlib.Path("/proc").glob("[0-9]*/status"):
        try:
            total += sum(int(line.split()[1]) for line in status.open() if line.startswith("RssAnon"))
        except OSError:
            pass
    return total >> 10

tool = subprocess.Popen(["/skills/web/scripts/web-crawl/run", "--max-time", sys.argv[1]], stdout=sys.stderr)
peak = 0
while tool.poll() is None:
    peak = max(peak, megabytes())
    time.sleep(0.5)
print(json.dumps({"code": tool.returncode, "peak": peak}))
"""


@pytest.fixture
def elsewhere(site):
    return site(lambda request: (200, "function drawMap() {}"))


@pytest.fixture
def desk(site, elsewhere):
    def answer(request):
        if request.method == "POST" and request.body.decode() == f"user=ann&password={PASSWORD}":
            return 303, "", {"Location": "/", "Set-Cookie": f"sid={SESSION}"}
        if SESSION not in request.headers.get("Cookie", ""):
            return 200, PAGE.format(LOGIN), HTML
        if request.path == "/map":
            return (
                200,
                PAGE.format(f'<script src="{elsewhere.url}/map.js"></script><script>drawMap()</script>'),
                HTML,
            )
        return 200, PAGE.format(DESK), HTML

    return site(answer)


def defects(report):
    return {each["title"]: each for each in report["findings"] if each["verdict"] != "suggestion"}


def test_the_crawl_and_its_reruns_use_a_saved_session(prelude, desk, elsewhere, sweep_with):
    cookie = {"name": "sid", "value": SESSION, "domain": "localhost", "path": "/"}
    (prelude.root / "state.json").write_text(json.dumps({"cookies": [cookie], "origins": []}))
    pilot = prelude.pilot("test", desk.url, "--storage-state", "state.json", "--reruns", "1")
    sweep_with(pilot, "web-crawl")
    report = pilot.finish()

    [(title, finding)] = defects(report).items()
    assert "totals is not defined" in title
    assert finding["verdict"] == "reproduced"
    assert (prelude.root / finding["evidence"][0]).read_bytes().startswith(b"\x89PNG")
    gaps = {gap["what"]: gap["why"] for gap in report["not_tested"]}
    assert "the scope blocks it" in gaps[elsewhere.url]
    assert "change or remove data" in gaps["The link to /notes/{id}/delete"]
    paths = {request.path for request in desk.seen}
    assert "/map" in paths and "/notes/1/delete" not in paths
    assert not elsewhere.connections


def test_a_pilot_types_browser_and_gets_a_script_that_logs_in_and_reproduces(prelude, desk):
    login = {"url": f"{desk.url}/login", "user": "ann", "field": "password"}
    scope = prelude.scope({"host": desk.url}, credentials=[{"name": "ANN", "login": login}])
    secret = {"PRELUDE_SECRET_ANN": PASSWORD}
    pilot = prelude.pilot("test", desk.url, "--scope", scope, "--reruns", "1", env=secret)

    def browser(command):
        done = pilot.shell(f"browser {command}", timeout_s=300)
        return done["exit_code"], done["stdout"] + done["stderr"]

    button = next(line for line in browser("go /")[1].splitlines() if line.startswith('button "Report"'))
    assert "Script error: totals is not defined" in browser(f"click {button.split('ref=')[1][:-1]}")[1]
    assert browser("click e999") == (
        2,
        "The page has no e999. `browser outline` gives the current references.\n",
    )
    files = json.loads(browser("repro report.py")[1].rpartition("`files`: ")[2])
    assert 'button "Sign in"' in browser("login nobody")[1]

    signature = "Uncaught ReferenceError: totals is not defined"
    pilot.shell(f"sed -i 's/SAY WHAT IS WRONG/{signature}/' report.py")
    claim = {"title": "No report", "severity": "low", "where": "/", "expected": "Totals", "actual": "None"}
    pilot.call("finding_record", **claim, repro="report.py", signature=signature, files=files, timeout_s=300)
    assert defects(pilot.finish())["No report"]["verdict"] == "reproduced"


@pytest.mark.parametrize("seconds", [15, pytest.param(240, marks=pytest.mark.verify)])
def test_a_crawl_of_endless_links_keeps_to_its_time_and_memory_and_says_what_is_left(prelude, site, seconds):
    def maze(request):
        letters = random.Random(request.path)
        words = ("".join(letters.choices(string.ascii_lowercase, k=12)) for _ in range(300))
        return 200, PAGE.format("".join(f'<p><a href="/{word}">{word}</a></p>' for word in words)), HTML

    server = site(maze)
    pilot = prelude.pilot("test", server.url)
    pilot.call("write", path="watch.py", content=WATCH)
    done = pilot.shell(f"python3 watch.py {seconds}", timeout_s=seconds + 45)

    assert not done["timed_out"]
    ended = json.loads(done["stdout"])
    print(ended, len(server.seen), "requests")
    assert ended["code"] == 0
    assert 0 < ended["peak"] < 1500
    assert "the time ran out, " in done["stderr"]


def test_security_checks_need_the_scopes_leave(prelude, site):
    server = site(lambda request: (200, "SECRET_KEY=1\n") if request.path == "/.env" else (404, ""))
    command = f"PRELUDE_TARGET={server.url} PRELUDE_SCOPE='{{}}' /skills/web/scripts/security-check/run"
    done = prelude.run("exec", "--scope", prelude.scope({"host": server.url}), "--", "bash", "-c", command)

    assert done.returncode == 2
    assert '"security-check"' in done.stderr
    assert not server.seen


@pytest.mark.parametrize("intrusive", [False, pytest.param(True, marks=pytest.mark.verify)])
def test_wapiti_asks_only_the_target_and_for_files_only_if_intrusive(prelude, site, sweep_with, intrusive):
    def answer(request):
        if request.path.endswith("etc%2Fpasswd"):
            return 200, "root:x:0:0:root:/root:/bin/bash\n"
        if request.path.startswith("/show") and "terms.txt" not in request.path:
            return 302, "", {"Location": "/logout"}
        return 200, PAGE.format(f'<a href="/show?file=terms.txt">Terms</a> {ACTIONS}'), HTML

    server = site(answer)
    limits = {"max_rps": 200, "security_check": {"intrusive": intrusive}}
    scope = prelude.scope({"host": server.url, "allowed": ["security-check"]}, limits=limits)
    pilot = prelude.pilot("test", server.url, "--scope", scope, "--reruns", "1")
    sweep_with(pilot, "security-check")
    verdicts = {title: each["verdict"] for title, each in defects(pilot.finish()).items()}

    assert verdicts == ({"Path Traversal in parameter file of /show": "reproduced"} if intrusive else {})
    assert any("etc%2Fpasswd" in request.path for request in server.seen) == intrusive
    assert server.methods == {"GET"}
    assert any(request.path.startswith("/show?file=terms.txt%") for request in server.seen)
    assert not [request.path for request in server.seen if request.path.startswith(("/logout", "/z?"))]
    traffic = (prelude.root / f".prelude/runs/{pilot.run}/traffic.jsonl").read_text().splitlines()
    assert all(json.loads(line)["url"].startswith(server.url) for line in traffic)


@pytest.mark.verify
def test_the_crawl_finds_a_defect_of_each_kind(prelude):
    done = prelude.run("exec", "/skills/web/scripts/web-crawl/selfcheck", "--all")

    assert done.returncode == 0, done.stderr
