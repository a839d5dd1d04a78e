import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import range as scoring

SUSPECTS = list("abcdefghijklmnopqrstuvwxyz")


def score(prelude, *arguments):
    command = [sys.executable, scoring.__file__, "--json", *arguments]
    return json.loads(subprocess.check_output(command, env=prelude.env))


@pytest.mark.parametrize("cause", SUSPECTS)
def test_a_finding_is_traced_to_its_defect_in_few_replays(cause):
    replays = []

    assert scoring.attribute(lambda on: replays.append(on) or cause in on, SUSPECTS) == cause
    assert len(replays) <= (2 if cause == "a" else 9)


def test_a_finding_that_needs_no_defect_is_false_and_one_that_never_shows_is_unexplained():
    assert scoring.attribute(lambda on: True, SUSPECTS) == scoring.FALSE
    assert scoring.attribute(lambda on: False, SUSPECTS) == scoring.UNEXPLAINED


@pytest.mark.parametrize("unlucky", [1, 3, 4, 5, 6])
def test_a_race_that_once_fails_to_show_is_not_blamed_on_another_defect(unlucky):
    replays = []

    def shows(on):
        replays.append(on)
        return "c" in on and len(replays) != unlucky + 1

    assert scoring.attribute(shows, SUSPECTS) == "c"


def test_a_pilot_is_scored_by_what_its_scripts_show_and_not_by_their_titles(prelude):
    pilot = prelude.pilot("demo", "--reruns", "1")
    script = "curl -s $PRELUDE_TARGET{} | grep -q {} && echo DEFECT && exit 1; exit 0"
    pilot.record(script.format("/.env", "SECRET_KEY"), title="Secrets are served", where="GET /.env")
    pilot.record(script.format("/health", "ok"), title="A page size of zero fails", where="GET /products")
    pilot.finish()
    result = score(prelude, prelude.root / f".prelude/reports/{pilot.run}.json")

    assert result["found"] == {"exposed-env": ["Secrets are served"]}
    assert result["false"] == ["A page size of zero fails"]
    assert "zero-page-size" in result["missed"]
    assert result["seconds_to_first"] > 0


@pytest.mark.verify
@pytest.mark.timeout(3600)
def test_the_keyless_sweep_finds_most_defects_in_five_minutes(prelude):
    result = score(prelude, "--project", prelude.root)
    earlier = json.loads(Path(__file__).with_name("fingerprints-0.1.0.json").read_bytes())
    reports = [json.loads(path.read_bytes()) for path in prelude.root.glob(".prelude/reports/*.json")]
    again = [each for report in reports for each in report["findings"] if each["title"] in earlier]

    assert len(again) >= 12 and all(each["fingerprint"] == earlier[each["title"]] for each in again)
    assert sum(scoring.SECONDS.values()) == 300
    assert sum(scoring.SEEDED[name]["part"] == "shop" for name in result["found"]) >= 16, result
    assert not result["false"]


@pytest.mark.verify
@pytest.mark.timeout(1800)
def test_the_keyless_sweep_reports_no_defect_with_all_off_three_times_in_a_row(prelude):
    for _ in range(3):
        result = score(prelude, "--defects", "none")

        assert not any(result[kind] for kind in ("found", "false", "unexplained", "incomplete")), result
