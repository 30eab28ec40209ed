"""Crops and backbone features for training, made by the code that serves and kept on disk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn, stack

from embryonode.imaging.localisation import Square, crop_window
from embryonode.imaging.preprocessing import CROP_SIDE, preprocess
from embryonode.imaging.views import Views
from embryonode.models import dinov2
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.sdk import Floats, Location, Pixels, Preprocessing
from embryonode.training.datasets import Example
from embryonode.training.fit import infer
from embryonode.training.images.preparation import planes_of, prepare, stamp, worker_detector
from embryonode.training.resuming import computed_once
from embryonode.training.run import Run

Item = TypeVar("Item")
Picture = tuple[Sequence[Pixels], Mapping[str, str]]
"""Focal planes, and their labels by finding code."""
_SHAPE = (1, CROP_SIDE, CROP_SIDE)


@dataclass(frozen=True)
class Crops:
    folder: Path
    """Its name changes with the images, so it can key whatever is computed from them."""
    inputs: NDArray[np.float16]
    notes: list[Any]

    @cached_property
    def labels(self) -> list[dict[str, str]]:
        return [note["labels"] for note in self.notes]

    @cached_property
    def locations(self) -> list[Location]:
        """With their faults only, and no outline."""
        return [Location(np.zeros((0, 2), np.float32), note["fault"]) for note in self.notes]

    @cached_property
    def windows(self) -> list[Square]:
        """Where each crop was cut from its image."""
        return [Square(*note["window"]) for note in self.notes]


def crop_examples(examples: Sequence[Example], preprocessing: Preprocessing, run: Run) -> Crops:
    return crop(examples, _picture, stamp(examples), preprocessing, run, "Cropping")


def crop(
    items: Sequence[Item],
    show: Callable[[Item], Picture],
    identity: object,
    preprocessing: Preprocessing,
    run: Run,
    description: str = "Simulating",
) -> Crops:
    """`show` runs in other processes. The `repr` of `identity` must change with what it shows."""
    localiser = Bundle.open(LOCALISER).identity.version
    folder = run.path_for("crops", identity, preprocessing, localiser)
    make = partial(_crop, show=show, preprocessing=preprocessing, localiser=localiser)
    prepared = prepare(folder, items, make, _SHAPE, description, run.progress)
    return Crops(folder, prepared.arrays, prepared.notes)


def pooled_tokens(crops: Crops, run: Run) -> Floats:
    """The frozen backbone's class token and mean patch token, N x 2 x 384."""
    rows = np.arange(len(crops.inputs))
    if not len(rows):
        return np.zeros((0, 2, dinov2.WIDTH), np.float32)

    def compute() -> Floats:
        run.progress("Running the frozen backbone", 0, 0)
        backbone = nn.Sequential(dinov2.segment(run.backbone_weights, 0, 12), Pool())
        return infer(backbone, crops.inputs, rows)

    return computed_once(crops.folder / f"tokens-{len(rows)}.npy", compute)


class Pool(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return stack([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)


def _picture(example: Example) -> Picture:
    return planes_of(example), example.labels


def _crop(
    item: Item, show: Callable[[Item], Picture], preprocessing: Preprocessing, localiser: str
) -> tuple[Floats, Any]:
    planes, labels = show(item)
    if not planes:
        return np.zeros(_SHAPE, np.float32), {"fault": "no-embryo", "labels": {}, "window": [0] * 3}
    views = Views.of(planes, worker_detector(LOCALISER, localiser))
    window = astuple(crop_window(views.fused, views.location))
    note = {"fault": views.location.fault, "labels": dict(labels), "window": window}
    return preprocess(views.crop(preprocessing.view, CROP_SIDE), preprocessing), note
