from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from prelude.pilots.schedule import allot
from prelude.pilots.sweep import ROUTES

API, LOGIC, *_, CRAWL, _ = ROUTES["http"]


def test_a_main_tool_keeps_its_time_in_a_short_run_and_another_does_not():
    main = replace(CRAWL, main=True)
    assert allot(main, [], 60 - allot(API, [main], 60)) >= 36
    assert allot(CRAWL, [], 60 - allot(API, [CRAWL], 60)) is None


def test_findings_that_wait_for_a_verdict_get_their_time_up_to_half():
    assert [allot(API, [], 100, backlog) for backlog in (0, 30, 300)] == [100, 70, 50]


@given(st.floats(0, 3600), st.floats(0, 3600))
def test_no_tool_is_given_time_that_the_run_does_not_have(left, backlog):
    assert (allot(LOGIC, [replace(CRAWL, main=True)], left, backlog) or 0) <= left
