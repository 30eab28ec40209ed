from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from embryonode.imaging.fusion import sharpness
from embryonode.sdk import PHASES
from embryonode.simulator import Optics, Simulation


def test_a_seed_fixes_every_picture_whatever_was_asked_before():
    busy = Simulation(3)
    busy.stack(80)
    assert np.array_equal(busy.stack(40), Simulation(3).stack(40))
    assert not np.array_equal(Simulation(4).stack(40), Simulation(3).stack(40))


@given(st.integers(0, 10**6))
def test_each_event_opens_its_phase(seed):
    simulation = Simulation(seed)
    times = simulation.times
    assert list(times.values()) == sorted(times.values())
    for phase in PHASES[1:]:
        assert simulation.stage(times[phase.begins]) == phase.stage


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.floats(0, 160))
def test_any_embryo_can_be_photographed_under_any_microscope(seed, hours):
    optics = Optics.draw(np.random.default_rng(seed))
    exposure = Simulation(seed, optics=optics).expose(hours, [0])
    assert exposure.planes[0].shape == (optics.side_px, optics.side_px)
    assert 85 < 2 * np.sqrt(exposure.body.sum() / np.pi) * optics.pixel_size_um < 230


def test_a_zygote_blurs_towards_the_outer_planes():
    sharp = [sharpness(plane) for plane in Simulation(0).stack(12)]
    assert sharp[0] < sharp[1] < sharp[2]
    assert sharp[4] > sharp[5] > sharp[6]


def test_an_arrested_embryo_reaches_nothing_further():
    usual = Simulation(0).development
    arrested = Simulation(0, development=replace(usual, arrest=usual.times["t4"] + 1))
    assert (list(arrested.times), arrested.stage(120)) == (["t2", "t3", "t4"], "4-cell")
