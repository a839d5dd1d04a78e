import ast
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prelude import report as package
from prelude.project.conclusion import shortfalls
from prelude.project.coverage import UNIT_KINDS, Unit
from prelude.project.records import Options, Traffic
from prelude.report import Outline, build, html, markdown, markup, wording
from prelude.report.coverage import STATES
from tests.report.samples import HOSTILE, finding, saying, state

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def page(report):
    return markdown.render(Outline(report), {})


def shape(text):
    return [(token.type, [child.type for child in token.children or ()]) for token in MARKDOWN.parse(text)]


def test_text_from_outside_cannot_change_the_structure_of_the_page_or_a_ticket():
    def pages(text):
        outline, exhibits = saying(text)
        return markdown.render(outline, exhibits) + markdown.ticket(outline, outline.defects[0], exhibits)

    assert shape(pages(HOSTILE)) == shape(pages("plain"))
    assert not re.search("[\x1b\u202e]", pages(HOSTILE))


@given(st.text("\\`*_[]<>&|~#+-=.)(!: 19a中@/", min_size=1, max_size=12).filter(str.strip))
def test_any_text_reads_back_as_itself(text):
    for context in ("{}", "### {}"):
        _, inline, _ = MARKDOWN.parse(context.format(markup.text(text)))
        assert {child.type for child in inline.children} <= {"text", "code_inline"}
        assert "".join(child.content for child in inline.children) == " ".join(text.split())


@pytest.mark.parametrize(
    ("status", "fields", "fail_on", "code"),
    [
        ("complete", {"verdict": "reproduced"}, "low", 1),
        ("complete", {"verdict": "confirmed"}, "medium", 1),
        ("complete", {"verdict": "confirmed"}, "high", 0),
        ("complete", {"verdict": "confirmed", "known": "Tracked"}, "low", 0),
        ("incomplete", {"verdict": "reproduced"}, "low", 1),
        ("incomplete", {"verdict": "error"}, "low", 3),
        ("running", {"verdict": None}, "low", 3),
        *[
            ("complete", {"verdict": each}, "low", 0)
            for each in ("flaky", "not-reproduced", "rejected", "suggestion")
        ],
    ],
)
def test_the_exit_code(status, fields, fail_on, code):
    assert build(state(status=status), [finding(**fields)]).exit_code(fail_on) == code


@pytest.mark.parametrize(
    ("claimed", "status", "verdict", "answer"),
    [
        ("violated", "complete", "confirmed", "violated"),
        ("violated", "complete", "rejected", "inconclusive"),
        ("held", "complete", "suggestion", "held"),
        ("held", "incomplete", "suggestion", "inconclusive"),
        (None, "complete", "confirmed", "inconclusive"),
    ],
)
def test_the_report_opens_with_an_answer_that_the_evidence_bears_out(claimed, status, verdict, answer):
    report = build(state(goal="No oversell", answer=claimed, status=status), [finding(verdict=verdict)])
    assert page(report).split("\n\n")[1] == f"**{answer.capitalize()}.** Goal: No oversell"


def test_a_run_that_reached_nothing_or_lacks_a_review_is_incomplete():
    units = [Unit(unit="operations", name="GET /", state="exercised")]
    assert not shortfalls(state(units=units), [finding()])
    assert "no request reached" in shortfalls(state(traffic=Traffic(outcomes={"refused": 9})), [])[0]
    assert "56 requests that reached" in shortfalls(state(traffic=Traffic(outcomes={"answered": 56})), [])[0]
    assert "reviewed" in shortfalls(state(units=units, options=Options(model="m")), [finding()])[0]
    assert "Nothing was exercised" in shortfalls(state(kind="cli", tested=["--raw"]), [])[0]
    assert "cannot be checked" in shortfalls(state(units=units, options=Options(min_coverage=1)), [])[0]


@pytest.mark.parametrize(("outcome", "believed"), [("exercised", True), ("turned_away", False)])
def test_what_a_pilot_says_it_tried_stands_only_where_it_got_in(outcome, believed):
    units = [Unit(unit="operations", name="GET /a", state=outcome, obstacle="login")]
    report = build(state(units=units, tested=["GET /a"], blind_spots={"errors": "Every one."}), [])
    assert (bool(report.tested), "Every one." in page(report)) == (believed, believed)


@pytest.mark.parametrize(("verdict", "word"), [("reproduced", "Reproduced"), ("confirmed", "Verified")])
def test_the_headline_claims_no_review_that_was_not_made_and_counts_earlier_defects(verdict, word):
    findings = [
        finding(verdict=verdict),
        finding(verdict=verdict, history="regression"),
        finding(verdict=None, history="still-open", unproved="not-reached", known="Tracked"),
        finding(verdict="not-reproduced", history="fixed"),
    ]
    report = build(state(), findings)
    assert Outline(report, "zh").headline
    assert Outline(report).headline == (
        f"{word} defects: 2 (2 medium). Still open from earlier runs: 1. Of those, not proved again: 1. "
        "Regressions: 1. Accepted as known: 1. Fixed: 1."
    )


def test_a_chinese_goal_gets_a_chinese_report():
    outline, exhibits = saying("检查结账不会超卖")
    assert "## 盲区" in markdown.render(outline, exhibits)
    assert '<html lang="zh">' in html.render(outline, exhibits)
    assert "## Blind spots" in page(build(state(goal="在庫を確認する"), []))


def test_every_phrase_of_a_page_has_its_translation():
    folder = Path(package.__file__).parent
    phrases = {
        words
        for _, words in re.findall(r"""say\((["'])(.+?)\1\)""", (folder / "page/report.html").read_text())
    }
    for name in ("markdown.py", "outline.py", "coverage.py"):
        for node in ast.walk(ast.parse((folder / name).read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("say"):
                phrases |= {node.args[0].value} if isinstance(node.args[0], ast.Constant) else set()
    assert len(phrases) > 25
    phrases |= {*UNIT_KINDS, *STATES.values()}
    assert phrases <= wording.CHINESE.keys()
    assert all(words.count("{}") == chinese.count("{}") for words, chinese in wording.CHINESE.items())
