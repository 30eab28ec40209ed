"""Deletion, head randomisation and overlap with the ICM, alike for LIME and for evidence maps."""

import json
import re
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import onnx
from onnx import numpy_helper

from benchmarks.explanations.images import bundled
from embryonode.imaging.localisation import crop_window
from embryonode.imaging.preprocessing import CROP_SIDE
from embryonode_plugins.explain.superpixels import Superpixels
from tests.requirements import embryo_data

_RANDOM_SETS = 5
_SCRATCH = TemporaryDirectory()
_HEAD = re.compile(r"(linear\.weight|heads\.\w+\.weights)(\.8)?$")


def deletion(superpixels, effects, predict, most, among=None):
    """The fall in probability without the top regions for, and without as many random ones."""
    top = [each for each in np.argsort(-effects)[:most] if effects[each] > 0]
    rng, regions = np.random.default_rng(effects.argsort()), np.arange(superpixels.count)
    among = regions if among is None else among
    hidden = [[], top, *(rng.choice(among, len(top), replace=False) for _ in range(_RANDOM_SETS))]
    shown = np.array([~np.isin(regions, each) for each in hidden])
    whole, without_top, *without_random = predict(superpixels.perturbed(shown)).tolist()
    return {"top": whole - without_top, "random": whole - float(np.mean(without_random))}


def map_deletion(still, code):
    """8 of 64 squares. Random ones are drawn from the embryo, never from the empty corners."""
    effects = np.reshape(still.findings[code].evidence_map.cells, (8, 2, 8, 2)).sum(axis=(1, 3))
    labels = np.kron(np.arange(64).reshape(8, 8), np.ones((CROP_SIDE // 8,) * 2, int))
    embryo = np.flatnonzero(np.hypot(*np.indices((8, 8)) - 3.5) < 3.6)
    squares = Superpixels(still.crop, labels)
    return deletion(squares, effects.ravel(), still.predictor(code), 8, embryo)


@cache
def with_random_head(folder, seed=0, whole=False):
    """The bundle, with its last layer's weights shuffled among the features, or all layers'."""
    copy = shutil.copytree(folder, Path(_SCRATCH.name, f"{folder.parent.name}-{seed}-{whole}"))
    model = onnx.load(copy / "model.onnx")
    heads = [
        tensor
        for tensor in model.graph.initializer
        if _HEAD.search(tensor.name) or (whole and tensor.name.endswith(".8"))
    ]
    rng = np.random.default_rng(seed)
    assert heads, f"{folder} has no head of a known name."
    for tensor in heads:
        weights = numpy_helper.to_array(tensor)
        shuffled = rng.permutation(weights, axis=np.argmax(weights.shape))
        tensor.CopyFrom(numpy_helper.from_array(shuffled, tensor.name))
    onnx.save(model, copy / "model.onnx")
    return bundled(copy)


@cache
def _polygons():
    return json.loads((embryo_data() / "sfu/polygons.json").read_text())


def icm_of(still):
    """The published ICM as a mask over the crop, if the image has one."""
    if not (polygons := _polygons().get(still.path.stem, {}).get("icm")):
        return None
    field = np.zeros_like(still.point.image())
    cv2.fillPoly(field, [np.int32(each) for each in polygons], 255)
    return crop_window(field, still.point.location()).cut(field, CROP_SIDE) > 127


def overlap(marked, icm):
    return float((marked & icm).sum() / (marked | icm).sum())
