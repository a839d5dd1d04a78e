"""What leaves Prelude for a pull request, a tracker or another test suite."""

import ast
import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prelude.project import evidence, reproduction
from prelude.project.coverage import Unit
from prelude.project.folder import Project
from prelude.project.records import Attempt, NotTested, SentRequest
from prelude.report import Outline, build, curl, markdown, markup, pytest_file
from tests.report.samples import HOSTILE, finding, saying, state

MARKDOWN = MarkdownIt("commonmark").enable("table")


def crowded(number, words):
    claim = {
        "title": words[:200],
        "expected": words,
        "actual": words,
        "history": "still-open",
        "verdict": None,
    }
    findings = [finding(**claim, id=f"f-{at:03}") for at in range(number)]
    lines = [f"{at} {words[:900]}" for at in range(number)]
    run = state(
        summary="\n".join(lines[:20]),
        status="incomplete",
        reasons=lines[:30],
        tested=lines,
        not_tested=[NotTested(what=each, why="No time.") for each in lines],
        units=[Unit(unit="operations", name=f"GET /{at}", state="exercised") for at in range(21)],
    )
    report = build(run.model_copy(update={"tested": [], "not_tested": []}), findings[:1])
    many = [report.findings[0].model_copy(update={"id": each.id}) for each in findings]
    return Outline(
        report.model_copy(update={"findings": many, "tested": lines, "not_tested": run.not_tested})
    )


@pytest.mark.parametrize(
    ("number", "words"),
    [(300, "A page of orders fails to load " * 20), (1000, "订单*" * 300), (1, "x" * 99_000)],
    ids=["many", "wide", "long"],
)
def test_the_markdown_report_fits_a_comment_and_keeps_its_result(number, words):
    outline = crowded(number, words)
    page = markdown.render(outline, {})
    assert len(page.encode()) <= 65_536
    assert all(markup.text(line) in page for line in outline.coverage) and outline.headline in page
    assert page.endswith("The whole report is `.prelude/reports/r.html`.\n")
    if number == 300:
        assert len(re.findall(r"^\| f-\d+ ", page, re.M)) == 300


def test_a_report_that_fits_is_not_shortened():
    assert "shortened" not in markdown.render(crowded(3, "It fails"), {})


def test_mentions_in_a_ticket_notify_nobody():
    words = "cc @ann, @shop/team and (@bo) 见@cy fixes #12 shop/api#3 GH-4 !5"
    outline, _ = saying(words)
    tokens = MARKDOWN.parse(markdown.ticket(outline, outline.defects[0], {}) + markdown.render(outline, {}))
    inline = [child for token in tokens for child in token.children or ()]
    assert not [
        each.content for each in inline if each.type == "text" and re.search(r"@|[#!-]\d\b", each.content)
    ]
    assert {"@ann", "@shop/team", "@cy", "#12", "shop/api#3"} <= {each.content for each in inline}
    assert markup.text("/close").startswith("\\")


def test_a_curl_command_sends_the_recorded_request_and_nothing_else(serve, tmp_path):
    target = serve()

    @settings(max_examples=25)
    @given(st.sampled_from(["GET", "POST", "PUT"]), st.text("@'\"\\$`();\n\r\t \x1b中a!-", max_size=12))
    def check(method, body):
        headers = [
            "Authorization: Bearer prelude-ANN-placeholder",
            "X-Note: $(touch made) 'a'",
            "@/etc/hostname",
        ]
        request = SentRequest(
            method=method, url=f"{target.url}/a/../b?c[0]={{d}}&e", headers=headers, body=body
        )
        block = MARKDOWN.parse(markup.fence(curl.command(request)))[0].content
        env = os.environ | {"PRELUDE_SECRET_ANN": "a b"}
        subprocess.run(["bash", "-c", block], cwd=tmp_path, env=env, check=True, capture_output=True)
        seen = target.seen.pop()
        assert (seen.method, seen.path, seen.body.decode()) == (method, "/a/../b?c[0]={d}&e", body)
        assert (seen.headers["Authorization"], seen.headers["X-Note"]) == ("Bearer a b", "$(touch made) 'a'")
        assert not (list(tmp_path.iterdir()) or seen.headers["Content-Type"])

    check()


@pytest.mark.parametrize(
    ("where", "told"),
    [
        ("GET /orders/{id}", ["POST /api/login", "POST /api/orders", "GET /api/orders/7"]),
        ("POST /orders", ["POST /api/login", "POST /api/orders"]),
        ("The checkout", ["POST /api/login", "POST /api/orders", "GET /api/orders/7"]),
        ("/ (the start page)", ["GET /"]),
    ],
)
def test_a_ticket_has_the_request_that_it_is_about_after_the_writes_before_it(tmp_path, where, told):
    sent = [
        "GET /",
        "POST /api/login",
        "GET /a.js",
        "POST /api/orders",
        "GET /api/orders/7",
        "DELETE /api/orders/7",
    ]
    entries = [
        {
            "request": {
                "method": each.split()[0],
                "url": "http://a.example" + each.split()[1],
                "headers": [],
            },
            "response": {"status": 500 if each == "GET /api/orders/7" else 200},
        }
        for each in sent
    ]
    har = evidence.keep(project := Project(tmp_path), json.dumps({"log": {"entries": entries}}).encode())
    proved = finding(where=where, attempts=[Attempt(outcome="reproduced", detail="", har=har)])
    requests = reproduction.described(project, state(), proved).requests
    assert [f"{each.method} {each.url.removeprefix('http://a.example')}" for each in requests] == told


def test_text_from_outside_stays_text_in_the_pytest_file():
    def source(text):
        return pytest_file.render({text: [text]})

    def kinds(text):
        return [type(node) for node in ast.walk(ast.parse(source(text)))]

    assert kinds(HOSTILE) == kinds("plain")
    assert not set(source(HOSTILE)) & set("\x1b\u202e")
    assert len(source("plain").splitlines()) < 60


STAND_IN = """#!/bin/sh
case $2 in
  crash) echo 'No module named prelude' >&2; exit 1 ;;
  silent) exit 0 ;;
  *) echo "{\\"verdict\\": \\"$2\\"}"; exit 1 ;;
esac
"""


@pytest.mark.parametrize(
    ("command", "result"), [("./stand-in", "2 failed, 1 passed, 3 errors"), ("./missing", "6 errors")]
)
def test_the_exported_tests_err_where_they_cannot_tell(tmp_path, command, result):
    names = ["reproduced", "flaky", "not-reproduced", "error", "crash", "silent"]
    (tmp_path / "test_defects.py").write_text(pytest_file.render({name: [name] for name in names}))
    (tmp_path / "stand-in").write_text(STAND_IN)
    (tmp_path / "stand-in").chmod(0o755)
    env = os.environ | {"PRELUDE_COMMAND": command, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, env=env, capture_output=True)
    assert done.stdout.decode().splitlines()[-1].startswith(result)
