import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.analysis.comparison import Trial, compare
from embryonode.domain.results import Analysis, PluginRun
from embryonode.sdk import Finding
from embryonode.sdk.standard import EVENT_TIMES


def t2(hours):
    finding = Finding(code="t2", value=hours, withheld=None if hours else "Not seen.")
    runs = [PluginRun(name="timer", version="1")]
    return Analysis(findings=[finding], definitions=EVENT_TIMES[:1], plugins=runs)


def agreement(pairs):
    [comparison] = compare(Trial(n, "E", t2(a), t2(b)) for n, (a, b) in enumerate(pairs))
    return comparison.findings[0]


def test_numbers_are_compared_by_their_difference_and_the_largest_is_listed_first():
    found = agreement([(25.0, 26.0), (30.0, 27.0), (24.0, None), (None, None)])
    assert (found.mean_difference, found.mean_absolute_difference) == (-1, 2)
    assert (found.both, found.only_live, found.only_shadow, found.kappa) == (2, 1, 0, None)
    assert [each.embryo for each in found.differences] == [1, 0]


hours = st.none() | st.floats(1, 100)


@given(st.lists(st.tuples(hours, hours), min_size=1, max_size=30))
def test_changing_places_mirrors_the_comparison(pairs):
    one, other = agreement(pairs), agreement([pair[::-1] for pair in pairs])
    assert (one.both, one.equal, one.only_live) == (other.both, other.equal, other.only_shadow)
    assert (one.mean_difference or 0) == pytest.approx(-(other.mean_difference or 0))
