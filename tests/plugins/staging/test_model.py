"""The bundled model, on images that it was not trained on."""

import cv2
import numpy as np
import pydicom
import pytest
from pydicom.data import get_testdata_file

from embryonode.analysis.loading.plugins import plugins_from
from embryonode.analysis.runner import Runner
from embryonode.exports.reading import Context, read_embryos
from embryonode.simulator import Simulation
from embryonode_plugins import staging


@pytest.fixture(scope="module")
def stage_of(models_dir):
    runner = Runner(plugins_from({"staging": staging}), models_dir)

    def stage_of(*paths):
        [embryo] = read_embryos(list(paths), Context())
        return runner.analyse(embryo.record).finding("stage")

    return stage_of


def saved(folder, picture):
    cv2.imwrite(str(folder / "picture.png"), picture)
    return folder / "picture.png"


def scan(name):
    pixels = pydicom.dcmread(get_testdata_file(name, download=False)).pixel_array
    return cv2.normalize(pixels.astype(np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


NO_EMBRYO = {
    "CT": lambda: scan("CT_small.dcm"),
    "MR": lambda: scan("MR_small.dcm"),
    "ultrasound": lambda: scan("examples_rgb_color.dcm"),
    "noise": lambda: np.random.default_rng(0).integers(256, size=(500, 500), dtype=np.uint8),
    "blank": lambda: np.full((500, 500), 140, np.uint8),
    "text": lambda: cv2.putText(
        np.full((400, 600), 255, np.uint8), "Dish 80", (9, 220), 0, 4, 0, 9
    ),
}


@pytest.mark.parametrize("kind", NO_EMBRYO)
def test_an_image_of_something_else_is_withheld(stage_of, tmp_path, kind):
    assert stage_of(saved(tmp_path, NO_EMBRYO[kind]())).withheld


@pytest.mark.parametrize(("hours", "stage"), [(10, "1-cell"), (32, "2-cell"), (125, "blastocyst")])
def test_a_simulated_embryo_is_staged(stage_of, tmp_path, hours, stage):
    picture = Simulation(7).expose(hours, [0]).planes[0]
    assert stage_of(saved(tmp_path, picture)).value == stage


def test_a_real_focal_stack_is_not_withheld_for_being_fused(stage_of, data):
    assert stage_of(data / "embpred/z-stack").value == "1-cell"
