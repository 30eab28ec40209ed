import numpy as np
import pytest

from embryonode_plugins.staging.durations import Durations, learn_durations
from embryonode_plugins.staging.task import read_label
from tests.plugins.staging.scripted import USUAL


@pytest.mark.parametrize("label", ["4-cell", "4 Cells", "4cell", "t4", "T4", " 4 ", "4_CELL"])
def test_spellings_of_a_stage_agree(label):
    assert read_label(label) == {"4-cell"}


def test_a_label_can_admit_several_classes():
    assert read_label("Blastocyst") == {"full-blastocyst", "expanded-blastocyst"}
    assert read_label("t7|t9+") == {"5-7-cell", "8+-cell"}


@pytest.mark.parametrize("label", ["4AA", "", "0"])
def test_an_unknown_label_is_refused(label):
    with pytest.raises(ValueError, match="is not a stage"):
        read_label(label)


def test_durations_do_not_depend_on_the_frame_rate():
    timelines = [{code: hour * rate for code, hour in USUAL.items()} for rate in (3, 4, 6) * 10]
    assert Durations(learn_durations(timelines)).medians() == pytest.approx(USUAL, abs=0.1)


def test_the_prior_leaves_room_for_any_pace_and_for_arrest():
    durations = Durations(learn_durations([USUAL] * 30))
    reached = durations.reached_within(1, np.linspace(0, 200, 400))
    assert (np.diff(reached) > 0).all()
    assert reached[-1] < 0.95


def test_a_few_timelines_teach_nothing():
    assert learn_durations([USUAL] * 3) == {}
