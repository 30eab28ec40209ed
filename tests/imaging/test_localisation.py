import cv2
import numpy as np
import pytest

from embryonode.imaging.localisation import Square, crop_window, detector_of, locate
from embryonode.imaging.views import Views
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.simulator import Optics, Simulation
from embryonode.training.images.distractors import bubble_on, write_on


@pytest.fixture(scope="module")
def detector():
    return detector_of(Bundle.open(LOCALISER).network)


def in_a_dish(seed, hours=45, side=400):
    exposure = Simulation(seed, optics=Optics(side_px=side, well_radius_um=None)).expose(hours, [0])
    return exposure.planes[0], exposure.body


def assert_outlines(location, body):
    assert location.fault is None
    hull = cv2.convexHull(cv2.findNonZero(body.astype(np.uint8)))
    assert location.diameter_px == pytest.approx(
        2 * np.sqrt(cv2.contourArea(hull) / np.pi), rel=0.08
    )
    window = crop_window(body, location)
    x, y, width, height = cv2.boundingRect(hull)
    assert window.left <= x < x + width <= window.left + window.side
    assert window.top <= y < y + height <= window.top + window.side


@pytest.mark.parametrize(("seed", "hours"), [(0, 10), (1, 30), (2, 60), (3, 95), (4, 118)])
def test_an_embryo_in_its_well_is_outlined_beside_bubbles_and_text(detector, seed, hours):
    exposure, rng = Simulation(seed).expose(hours, [0]), np.random.default_rng(seed)
    write_on(exposure.planes[0], rng, 2)
    bubble_on(exposure.planes[0][:110], rng)
    assert_outlines(locate(exposure.planes[0], detector), exposure.body)


def test_a_tight_crop_and_a_wide_field_are_both_outlined(detector):
    image, body = in_a_dish(5)
    x, y, width, height = cv2.boundingRect(body.astype(np.uint8))
    tight = np.s_[y - 8 : y + height + 8, x - 8 : x + width + 8]
    assert_outlines(locate(image[tight].copy(), detector), body[tight])
    image, body = in_a_dish(5, side=1500)
    assert_outlines(locate(image, detector), body)


def test_colour_gives_the_outline_that_grey_does(detector):
    image, body = in_a_dish(6)
    tinted = (image[..., None] * np.array([1.0, 0.95, 0.7])).astype(np.uint8)
    assert_outlines(Views.of([tinted], detector).location, body)


def test_unfit_frames_are_named(detector):
    image, _ = in_a_dish(7)
    pair = np.hstack([image, in_a_dish(8)[0]])
    assert locate(Simulation(7).empty_well(1), detector).fault == "no-embryo"
    assert locate(image // 16, detector).fault == "dark"
    assert locate(cv2.GaussianBlur(image, (0, 0), 5), detector).fault == "blurred"
    assert locate(pair, detector).fault == "several"


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (7, 9)])
def test_a_sliver_of_an_image_holds_no_embryo(detector, shape):
    image = np.random.default_rng(0).integers(50, 200, shape, np.uint8)
    assert locate(image, detector).fault == "no-embryo"


def test_a_window_past_the_edge_repeats_it():
    image = np.arange(4, dtype=np.uint8).reshape(2, 2)
    assert Square(-1, 0, 3).cut(image).tolist() == [[0, 0, 1], [2, 2, 3], [2, 2, 3]]
