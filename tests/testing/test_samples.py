import numpy as np
import pytest

from embryonode.imaging.pixels import decode
from embryonode.testing import Sample, simulated

GREY = np.arange(48, dtype=np.uint8).reshape(6, 8)


def test_a_saved_sample_holds_its_pixels_hours_and_pixel_size(tmp_path):
    colour = np.dstack([GREY, GREY + 1, GREY + 2])
    record = Sample([[GREY, GREY.T], [colour]], hours=[20, 44], pixel_size_um=0.5).saved(tmp_path)
    planes = [plane for stack in record.stacks for plane in stack.planes]
    assert [decode(plane).tolist() for plane in planes] == [
        each.tolist() for each in (GREY, GREY.T, colour)
    ]
    assert [stack.hours_post_insemination for stack in record.stacks] == [20, 44]
    assert {plane.pixel_size_um for plane in planes} == {0.5}


@pytest.mark.parametrize(
    ("stacks", "hours", "advice"),
    [
        ([], None, "needs a time point"),
        ([[]], None, "needs a plane"),
        ([GREY], None, r"Sample\(\[\[image\]\]\)"),
        ([[GREY / 255]], None, "uint8"),
        ([[GREY]], [20, 44], "one value for each"),
        ([[GREY], [GREY]], [44, 20], "rising order"),
    ],
)
def test_a_sample_that_no_node_could_receive_is_refused(stacks, hours, advice):
    with pytest.raises(ValueError, match=advice):
        Sample(stacks, hours)


def test_the_simulator_gives_the_times_and_planes_that_are_asked_for():
    sample = simulated([20, 44], planes=3)
    assert (sample.hours, [len(stack) for stack in sample.stacks]) == ([20, 44], [3, 3])
    assert np.array_equal(sample.stacks, simulated([20, 44], planes=3).stacks)
    assert not np.array_equal(sample.stacks, simulated([20, 44], planes=3, seed=2).stacks)
