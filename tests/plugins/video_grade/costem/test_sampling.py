import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from embryonode_plugins.video_grade.costem.sampling import MISSING, SLOT_HOURS, Coverage, fill_slots


def test_slots_run_every_two_hours_from_16_to_142():
    hours = np.arange(0, 170, 0.25)
    assert hours[fill_slots(hours)].tolist() == list(range(16, 143, 2))


@given(st.lists(st.integers(0, 1600).map(lambda tenths: tenths / 10), min_size=1, unique=True))
def test_a_frame_fills_at_most_one_slot_and_only_a_near_one(hours):
    slots = fill_slots(hours)
    used = slots[slots != MISSING]
    assert len(set(used)) == len(used)
    assert (np.abs(np.array(hours)[used] - SLOT_HOURS[slots != MISSING]) <= 1).all()
    assert bool(len(used)) == any(15 <= hour < 143 for hour in hours)


def test_a_recording_that_shows_less_than_any_that_was_learnt_falls_short():
    coverage = Coverage.of([fill_slots(range(20, end, 4)) for end in (117, 141)])
    assert coverage.shortfall(fill_slots(range(16, 119))) is None
    for hours in (range(16, 100), range(40, 140), range(16, 140, 24), [3]):
        assert "span 20 to 116 h" in coverage.shortfall(fill_slots(hours))
