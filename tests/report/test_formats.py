"""SARIF and JUnit, read by libraries that are not ours."""

from junitparser import Error, Failure, JUnitXml, Skipped
from sarif_pydantic import Sarif

from prelude.report import build, junit, sarif
from prelude.text import printable
from tests.report.samples import HOSTILE, finding, saying, state

VERDICTS = ["confirmed", "reproduced", "rejected", "flaky", "not-reproduced", "error", "suggestion"]


def of_each_verdict(**fields):
    findings = [
        finding(id=f"f-{at}", fingerprint=f"print-{at}", title=verdict, verdict=verdict, repro="dir/a b.py")
        for at, verdict in enumerate(VERDICTS)
    ]
    known = finding(id="f-9", fingerprint="print-9", title="known", known="Tracked", history="still-open")
    return build(state(**fields), [*findings, known])


def test_sarif_holds_the_defects_and_nothing_that_changes_from_run_to_run():
    (run,), (again,) = (
        Sarif.model_validate_json(sarif.render(of_each_verdict(id=name))).runs for name in "ab"
    )
    assert [each.partial_fingerprints["prelude/v1"] for each in run.results] == [
        "print-0",
        "print-1",
        "print-9",
    ]
    assert [bool(each.suppressions) for each in run.results] == [False, False, True]
    place = run.results[0].locations[0].physical_location.artifact_location
    assert place.uri == ".prelude/findings/print-0/files/dir/a%20b.py"
    assert run.results == again.results
    assert run.invocations[0].execution_successful


def test_sarif_says_that_a_run_was_incomplete_and_makes_no_link_of_its_text():
    (run,) = Sarif.model_validate_json(sarif.render(saying(HOSTILE)[0].report)).runs
    assert not run.invocations[0].execution_successful
    assert r"\[a\](http://x.example)" in run.results[0].message.text
    assert "{{0}}" in run.results[0].message.text


def test_junit_fails_for_defects_and_errs_for_what_could_not_be_told():
    (suite,) = JUnitXml.fromstring(junit.render(of_each_verdict(tested=["GET /"])).encode())
    assert {case.name.removesuffix(" (w)"): [*map(type, case.result)] for case in suite} == {
        "The run is complete": [],
        "confirmed": [Failure],
        "reproduced": [Failure],
        "rejected": [Skipped],
        "flaky": [Skipped],
        "not-reproduced": [],
        "error": [Error],
        "suggestion": [Skipped],
        "known": [Skipped],
        "GET /": [],
    }
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (10, 2, 1, 4)


def test_text_from_outside_stays_text_in_junit():
    (suite,) = JUnitXml.fromstring(junit.render(saying(HOSTILE)[0].report).encode())
    whole, *_, not_tested = suite
    assert isinstance(whole.result[0], Error)
    assert not_tested.name == printable(HOSTILE).replace("\uffff", "\ufffd")
