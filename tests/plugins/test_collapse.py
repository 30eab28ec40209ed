from hypothesis import given
from hypothesis import strategies as st

from embryonode_plugins.collapse import collapses


@given(st.lists(st.floats(1, 1e5), min_size=1, max_size=9))
def test_growth_is_never_a_collapse_and_the_first_frame_never_is(areas):
    assert not any(collapses(sorted(areas)))
    assert not collapses(areas)[0]


def test_one_outline_that_strayed_does_not_condemn_the_rest():
    assert collapses([100, 101, 160, 103, 104, 70]) == [False] * 5 + [True]
