import threading

import pytest
from invocations.workers import share, wait_for_earlier


@pytest.mark.parametrize(("waits", "order"), [(True, [1, 2]), (False, [2, 1])])
def test_a_case_that_ends_first_reports_after_the_one_before_it(waits, order):
    second_has_run, reported = threading.Event(), []

    def task(number):
        if number == 1:
            second_has_run.wait()
        elif waits:
            second_has_run.set()
            wait_for_earlier()
        reported.append(number)
        second_has_run.set()

    share(task, [1, 2])
    assert reported == order
