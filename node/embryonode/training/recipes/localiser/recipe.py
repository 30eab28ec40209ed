"""Teaches the localiser by the simulator, and then by its own sure answers on real images."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from monai.losses.dice import DiceCELoss
from monai.networks.nets.unet import UNet
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.imaging.fusion import fuse, grey
from embryonode.imaging.localisation import (
    DETECTOR_SIDE,
    Square,
    detector_input,
)
from embryonode.sdk import Floats
from embryonode.training import splits
from embryonode.training.datasets import Dataset, Example
from embryonode.training.evaluation import Evaluation, write_card
from embryonode.training.fit import Schedule, fit, forward, infer, on_device
from embryonode.training.images.augmentation import move, relight
from embryonode.training.images.preparation import planes_of, prepare, stamp
from embryonode.training.images.scenes import scene
from embryonode.training.packaging import write_bundle
from embryonode.training.recipes.localiser.outlines import evaluate
from embryonode.training.run import Run

__all__ = ["NAME", "evaluate", "train"]

NAME = "localiser"
_FRAMINGS = 2
_LIMITS = (
    "The outline is that of the cells, without the zona, and is convex or nearly so.",
    "An embryo under about a twentieth of the field's width is not found.",
    "No human-drawn outline was learnt from: real images were labelled by the model itself.",
)


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    real = splits.without(dataset.examples, run.hold_out)
    steps, batch, count = run.steps or 5000, run.batch_size or 192, run.simulated or 24000
    square = (DETECTOR_SIDE, DETECTOR_SIDE)
    scenes = run.path_for("framed-scenes", count)
    simulated = prepare(
        scenes, range(count), _framed, (_FRAMINGS, 2, *square), "Simulating", run.progress
    ).arrays.reshape(-1, 2, *square)
    fields = run.path_for("fields", stamp(real))
    images = prepare(fields, real, _field, (1, *square), "Reading images", run.progress).arrays

    torch.manual_seed(run.seed)
    network = UNet(2, 1, 1, (12, 24, 40, 64, 96), (2, 2, 2, 2), num_res_units=2, norm="batch")
    criterion = DiceCELoss(sigmoid=True, batch=True)

    def loss(
        rng: np.random.Generator, own: NDArray[np.float16], shares: NDArray[np.float64]
    ) -> Tensor:
        pairs = simulated[rng.integers(len(simulated), size=batch)]
        if len(own):
            pairs[: batch // 3] = own[rng.choice(len(own), batch // 3, p=shares / shares.sum())]
        moved = move(on_device(pairs), zoom=0.3, shift=0.2)
        value: Tensor = criterion(forward(network, relight(moved[:, :1])), moved[:, 1:])
        return value

    own, shares = simulated[:0], np.zeros(0)
    for round_, (share, rate) in enumerate(((0.5, 4e-3), (0.25, 2e-3), (0.25, 1e-3))):
        if round_ and real:
            own, shares = _self_labelled(network, images, real)
        schedule = Schedule(max(1, int(steps * share)), rate, run.seed + round_)
        checkpoint = run.path_for(NAME, scenes.name, fields.name, schedule, batch)
        description = f"Training, round {round_ + 1} of 3"
        fit(
            network,
            partial(loss, own=own, shares=shares),
            schedule,
            checkpoint,
            description,
            run.progress,
        )

    inputs = torch.from_numpy(simulated[:8, :1].astype(np.float32))
    bundle, facts = write_bundle(out, network, inputs, real, name=NAME, architecture="unet")
    evaluation = evaluate(dataset, [bundle], run)
    facts |= {"Training": f"{steps} steps of {batch}, {count} simulated scenes, seed {run.seed}"}
    write_card(bundle, evaluation, dataset, real, facts, _LIMITS)
    return evaluation


def _framed(number: int) -> tuple[Floats, None]:
    """A scene and its mask, in anything from a tight crop to a wide field."""
    made, rng = scene(number, crowded=True), np.random.default_rng([number, 4])
    image, mask = fuse(made.planes), made.body.astype(np.uint8) * 255
    windows = [Square.whole(image)] * _FRAMINGS
    if made.body.any():
        points = np.asarray(cv2.findNonZero(mask), np.float32).reshape(-1, 2)
        around = Square.around(
            points, np.exp(rng.uniform(0, 0.7) + rng.choice([0, 0, 0, 0.7, 1.4, 2]))
        )
        left, top = (rng.normal(0, 0.08, 2) * around.side).astype(int)
        windows[1] = Square(around.left + left, around.top + top, around.side)
    pairs = [(detector_input(image, w), w.cut(mask, DETECTOR_SIDE) / 255) for w in windows]
    return np.array(pairs, np.float32), None


def _field(example: Example) -> tuple[Floats, None]:
    planes = planes_of(example) or [np.zeros((8, 8), np.uint8)]
    image = fuse([grey(plane) for plane in planes])
    return detector_input(image, Square.whole(image)), None


def _self_labelled(
    network: nn.Module, images: NDArray[np.float16], examples: Sequence[Example]
) -> tuple[NDArray[np.float16], NDArray[np.float64]]:
    """The real images on which four turned copies agree, with masks, and a share for each."""
    rows = np.arange(len(images))
    votes = [
        np.rot90(infer(network, np.rot90(images, k, (2, 3)), rows), -k, (2, 3)) for k in range(4)
    ]
    marked = np.mean(np.array(votes) > 0, axis=0)[:, 0]
    agreement = (marked == 1).sum(axis=(1, 2)) / ((marked > 0).sum(axis=(1, 2)) + 1)
    sure = np.flatnonzero(agreement > 0.7)
    masks = np.zeros((len(sure), 1, DETECTOR_SIDE, DETECTOR_SIDE), np.uint8)
    for mask, row in zip(masks, sure, strict=True):
        found, _ = cv2.findContours((marked[row] >= 0.5).astype(np.uint8), cv2.RETR_EXTERNAL, 1)
        cv2.fillConvexPoly(mask[0], cv2.convexHull(max(found, key=cv2.contourArea)), (1,))
    sizes = Counter(groups := [examples[row].group for row in sure.tolist()])
    shares = np.array([sizes[group] ** -0.5 for group in groups])
    return np.concatenate([images[sure], masks], axis=1), shares
