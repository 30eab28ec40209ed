import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.fusion import textbook
from embryonode.imaging.fusion import fuse, sharpness
from embryonode.simulator import FOCAL_OFFSETS_UM, Simulation
from embryonode.simulator.simulation import ALL_IN_FOCUS


def error(image, truth):
    return np.sqrt(np.mean((image - truth.astype(float)) ** 2))


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 11), st.integers(0, 99))
def test_any_stack_fuses_alike_in_any_order_and_copies_give_themselves(rows, columns, count, seed):
    planes = list(np.random.default_rng(seed).integers(0, 256, (count, rows, columns), np.uint8))
    assert np.array_equal(fuse(planes), fuse(planes[::-1]))
    assert np.abs(fuse([planes[0]] * count) - planes[0].astype(int)).max() <= 2


def test_each_half_comes_from_the_plane_in_which_it_is_sharp():
    sharp = np.random.default_rng(0).integers(60, 200, (128, 128), np.uint8)
    left, right = (cv2.GaussianBlur(sharp, (0, 0), 3) for _ in range(2))
    left[:, :64], right[:, 64:] = sharp[:, :64], sharp[:, 64:]
    assert error(fuse([left, right]), sharp) < error(left, sharp) / 8


def test_a_simulated_stack_comes_closer_to_the_truth_than_any_plane():
    exposure = Simulation(1).expose(60, [*FOCAL_OFFSETS_UM, ALL_IN_FOCUS])
    *planes, truth = exposure.planes
    fused, body = fuse(planes), exposure.body
    assert error(fused[body], truth[body]) < min(error(p[body], truth[body]) for p in planes)
    assert sharpness(fused) > max(map(sharpness, planes))
    assert error(fused, textbook(planes)) < 1.5
