from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from embryonode_plugins.staging import decoder, survey
from embryonode_plugins.video_grade.costem.sampling import fill_slots
from tests.plugins.staging.scripted import USUAL, every_quarter_hour, following, recording


def examined(hours):
    embryo = recording(hours, following(USUAL))
    embryo.analyse()
    return {frame.index for frame in embryo.time_points if frame.examined}


@given(st.lists(st.floats(-1, 200), min_size=3, max_size=40))
def test_a_gap_is_always_split_strictly_inside(hours):
    assert 0 < survey._between(np.sort(hours), 0, len(hours) - 1) < len(hours) - 1


@pytest.mark.parametrize("first", [14.0, 14.37, 15.9])
def test_the_coarse_frames_are_those_that_costem_samples(first):
    hours = np.arange(first, 135, 1 / 6)
    assert set(survey._coarse(hours)[1:-1]) <= set(fill_slots(hours))


def test_a_growing_recording_seldom_turns_to_an_old_frame_for_the_first_time():
    hours = np.arange(20.3, 44, 1 / 6)
    picked = [examined(hours[:length]) - {length - 1} for length in range(100, len(hours))]
    assert len(set().union(*picked) - picked[0]) < len(picked) / 2


def test_only_a_frame_that_echoes_a_near_neighbour_is_spared_the_domain_check():
    embryo = recording(every_quarter_hour(1, 45), following(USUAL))
    embryo.analyse()
    spared = [frame for frame in embryo.time_points if frame.examined and not frame.checked]
    assert spared
    assert all(frame.hours % 2 for frame in spared)
    embryo = recording(every_quarter_hour(1, 45), following(USUAL))
    foreign = embryo.time_points[spared[0].index]
    foreign.shows, foreign.strangeness = "morula", 3
    assert embryo.analyse()["t2"].value == pytest.approx(26, abs=0.5)
    assert foreign.checked


@given(st.integers(0, 1000), st.sampled_from([1, 100, 3000]))
def test_the_decoder_loses_no_chance_however_small(seed, spread):
    rng = np.random.default_rng(seed)
    logs, link = spread * rng.standard_normal((3, 20)), np.triu(rng.random((20, 20)) ** 9)
    logs[1, :5] = -np.inf
    with np.errstate(divide="ignore"):
        expected = logsumexp(logs[:, :, None] + np.log(link), axis=1)
    np.testing.assert_allclose(decoder._through(logs, link), expected, atol=1e-6)


def test_a_skimmed_frame_never_decides_the_stage_where_the_last_ones_are_unusable():
    shows = following(USUAL)
    embryo = recording(every_quarter_hour(1, 45), lambda h: "dark" if h > 44 else shows(h))
    embryo.skim = lambda look, points: [look(replace(each, strangeness=0.9)) for each in points]
    unfamiliar = next(frame for frame in embryo.time_points if frame.hours == 44)
    unfamiliar.strangeness = 1.1
    stage = embryo.analyse()["stage"]
    assert stage.at_hours < 44
    assert embryo.time_points[stage.evidence[0]].checked
