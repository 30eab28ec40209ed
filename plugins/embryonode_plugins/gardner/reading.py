"""What a model reads from one image, before any judgement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from embryonode.sdk import EvidenceMap, Floats, Model, Pixels, TimePoint
from embryonode_plugins.gardner.scale import CHANCES, MAP_SIDE, Criterion
from embryonode_plugins.preprocessing import FUSED_CROP

MICROSCOPE = "microscope"
"""The bundle's part that compares an image's optics with those on which letters were learnt."""
MICROSCOPE_LAYER = 6
"""Its class token tells microscopes apart. The last layer's has learnt to ignore them."""
PICTURE_SIDE = 224
_MOST_POINTS = 64
_SMALLEST_ICM = 0.004
"""As a share of the crop: about one cell."""


@dataclass(frozen=True)
class Reading:
    output: Floats
    """The network's, as `scale` lays it out."""
    strangeness: float
    """Beyond 1, it is unlike every blastocyst that taught expansion."""
    foreignness: float
    """Beyond 1, its microscope is unlike those that taught ICM and TE."""

    @classmethod
    def mean(cls, readings: Sequence["Reading"]) -> "Reading":
        """The embryo moves between frames, so the map is the first's."""
        output = readings[0].output.copy()
        output[:CHANCES] = np.mean([each.output[:CHANCES] for each in readings], axis=0)
        distances = np.mean([(each.strangeness, each.foreignness) for each in readings], axis=0)
        return cls(output, *map(float, distances))

    def icm_outline(self) -> Floats | None:
        """In shares of the crop's side. Empty if there is no ICM; None if the model seeks none."""
        if len(self.output) == CHANCES:
            return None
        coarse = self.output[CHANCES:].reshape(MAP_SIDE, MAP_SIDE)
        mask = (cv2.resize(coarse, (PICTURE_SIDE, PICTURE_SIDE)) > 0.5).astype(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        largest = max(contours, key=cv2.contourArea, default=None)
        if largest is None or cv2.contourArea(largest) < _SMALLEST_ICM * mask.size:
            return np.zeros((0, 2), np.float32)
        points = largest[:: -(-len(largest) // _MOST_POINTS), 0]
        return np.asarray((points + 0.5) / PICTURE_SIDE, np.float32)


def read(model: Model, layers: Sequence[int], point: TimePoint) -> Reading:
    """A model takes the tokens of the backbone's `layers` or, with none, the whole picture."""

    def compute() -> Floats:
        output = model.run(_input(layers, point))
        foreignness = model.run(point.features(FUSED_CROP, MICROSCOPE_LAYER)[0], MICROSCOPE)
        return np.hstack([output, model.strangeness(point), foreignness], dtype=np.float32)

    packed = point.remember(model.fingerprint, compute)
    return Reading(packed[:-2], float(packed[-2]), float(packed[-1]))


def evidence_map(
    model: Model, layers: Sequence[int], point: TimePoint, marks: Mapping[Criterion, int]
) -> EvidenceMap | None:
    """Where the image speaks for all of some marks: for the sum of their log probabilities."""

    def compute(at: int) -> Floats:
        output = read(model, layers, point).output
        towards = np.zeros_like(output)
        towards[at] = 1 / (output[at] + 1e-6)
        grid = model.attribute(_input(layers, point), towards)
        return np.zeros((2, 2), np.float32) if grid is None else grid

    chosen = [criterion.outputs.start + mark for criterion, mark in marks.items()]
    grids = [point.remember(f"{model.fingerprint}/{at}", partial(compute, at)) for at in chosen]
    return point.map_of(np.sum(grids, axis=0))


def _input(layers: Sequence[int], point: TimePoint) -> Floats:
    tokens = [point.features(FUSED_CROP, layer) for layer in layers]
    return np.stack(tokens) if tokens else whole_picture(point.planes())


def whole_picture(planes: Sequence[Pixels]) -> Floats:
    """The input of Kromp et al.'s networks: the middle plane, uncropped, as RGB from 0 to 1."""
    side = (PICTURE_SIDE, PICTURE_SIDE)
    small = np.atleast_3d(cv2.resize(planes[len(planes) // 2], side, interpolation=cv2.INTER_AREA))
    return np.asarray(np.broadcast_to(small.transpose(2, 0, 1), (3, *side)) / 255, np.float32)
