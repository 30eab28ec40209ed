"""Simulated blastocysts, with their grades and their ICM's outline."""

import json
from collections.abc import Mapping

import cv2
import numpy as np

from embryonode.sdk.training import Optics, Picture, Simulation
from embryonode_plugins.gardner.scale import EXPANSION, ICM, TE

Polygon = tuple[tuple[float, float], ...]

_FIRST_SEED = 1 << 33
"""Smaller seeds are left to demonstrations and evaluations, which must meet unseen embryos."""
_DOUBT_HOURS = 1
"""No picture tells on which side of a boundary it lies when it is this near to one."""


def has_usual_optics(number: int) -> bool:
    """The others are under random microscopes."""
    return number % 2 == 0


def blastocyst(number: int) -> Picture:
    rng, usual = np.random.default_rng([number, 4]), has_usual_optics(number)
    simulation = Simulation(_FIRST_SEED + number, optics=None if usual else Optics.draw(rng))
    growth = simulation.development
    bounds = (growth.cavity_start, growth.full, growth.expanded, growth.hatching)
    phase = rng.choice(3, p=(0.24, 0.38, 0.38))
    hours = rng.uniform(bounds[phase], bounds[phase + 1])
    stacked = rng.random() < (0.75 if usual else 0.3)
    exposure = simulation.expose(hours, range(-45, 46, 15) if stacked else [rng.normal(0, 6)])
    low, high = (growth.expansion_grade(hours + d) or 1 for d in (-_DOUBT_HOURS, _DOUBT_HOURS))
    labels = {EXPANSION.code: "|".join(map(str, range(low, high + 1)))}
    if phase:
        mask = exposure.icm.astype(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        regions = json.dumps({"icm": [contour[:, 0].tolist() for contour in contours]})
        labels |= {ICM.code: growth.icm_grade, TE.code: growth.te_grade, "regions": regions}
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 101))]
    files = (cv2.imencode(".jpg", plane, quality)[1] for plane in exposure.planes)
    planes = [np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.uint8) for file in files]
    return planes, labels


def regions_of(labels: Mapping[str, str]) -> dict[str, tuple[Polygon, ...]]:
    polygons: dict[str, tuple[Polygon, ...]] = json.loads(labels.get("regions", "{}"))
    return polygons
