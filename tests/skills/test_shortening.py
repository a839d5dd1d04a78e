from hypothesis import given
from hypothesis import strategies as st
from walks.shortening import shorten


@given(st.lists(st.booleans(), max_size=40))
def test_a_walk_is_cut_to_the_steps_that_matter_and_the_last(matters):
    needed = [step for step, each in enumerate(matters) if each]
    kept = shorten([*range(len(matters)), "last"], lambda steps: set(needed) <= set(steps), lambda: True)
    assert kept == [*needed, "last"]


def test_nothing_is_tried_once_the_time_is_up():
    assert shorten([1, 2, 3], None, lambda: False) == [1, 2, 3]
