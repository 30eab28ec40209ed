"""Simulated blastocysts, so that the simulator's microscope is one that the model knows."""

import cv2
import numpy as np

from embryonode.sdk.training import Crops, Picture, Run, Simulation, crop
from embryonode_plugins.preprocessing import FUSED_CROP

SOURCE = "simulator"
_COUNT = 160
_FIRST_SEED = 5 << 32
"""Small seeds are left to demonstrations and tests, which must meet unseen embryos."""


def simulated_crops(run: Run) -> Crops:
    count = _COUNT if run.simulated is None else run.simulated
    return crop(range(count), _blastocyst, (__name__, count), FUSED_CROP, run)


def _blastocyst(number: int) -> Picture:
    rng, simulation = np.random.default_rng(number), Simulation(_FIRST_SEED + number)
    growth = simulation.development
    hours = rng.uniform(growth.cavity_start, growth.hatching + 3)
    planes = simulation.stack(hours) if number % 2 else simulation.expose(hours, [0]).planes
    if rng.random() < 0.5:
        jpeg = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 96)))
        files = [cv2.imencode(".jpg", plane, jpeg)[1] for plane in planes]
        planes = [np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.uint8) for file in files]
    return planes, {
        "gardner-expansion": str(growth.expansion_grade(hours)),
        "gardner-icm": growth.icm_grade,
        "gardner-te": growth.te_grade,
    }
