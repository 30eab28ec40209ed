"""Runs a classifier's frozen part once, so that every step and fold pays only for its branch."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.models import dinov2
from embryonode.sdk import Floats
from embryonode.training.architectures import Classifier
from embryonode.training.fit import DEVICE, forward, on_device
from embryonode.training.images.augmentation import move, relight
from embryonode.training.images.crops import Crops
from embryonode.training.resuming import computed_in_batches
from embryonode.training.run import Run

Rows = NDArray[np.intp]
Views = NDArray[np.float16]
_BATCH = 256 if DEVICE.type == "cuda" else 16


def distorted(network: Classifier, crops: Crops, rows: Rows, run: Run) -> Views:
    """The branch's input for a distorted copy of each row. A row may be named many times."""
    frozen = nn.Sequential(network.trunk, network.merge).to(DEVICE)

    def view(images: Tensor) -> Tensor:
        return forward(frozen, relight(move(images, zoom=0.14, shift=0.07)))

    key = ("distorted", network.backbone_layer, run.seed)
    return _stored(view, crops, rows, key, "Distorting", run)


def plain(network: Classifier, crops: Crops, rows: Rows, run: Run) -> tuple[Views, Floats]:
    """The branch's input for each row, and the frozen backbone's last class token."""
    rest = dinov2.segment(run.backbone_weights, network.backbone_layer or 0, 12).to(DEVICE)
    trunk = network.trunk.to(DEVICE)

    def view(images: Tensor) -> Tensor:
        tokens = forward(trunk, images)
        return torch.cat([network.merge(tokens).flatten(1), forward(rest, tokens)[:, 0]], dim=1)

    with torch.no_grad():
        shape = network.merge(trunk(torch.zeros(1, *crops.inputs.shape[1:], device=DEVICE))).shape
    key = ("plain", network.backbone_layer)
    both = _stored(view, crops, rows, key, "Running the frozen backbone", run)
    inputs = both[:, : -dinov2.WIDTH].reshape(-1, *shape[1:])
    return inputs, np.asarray(both[:, -dinov2.WIDTH :], np.float32)


@torch.no_grad()
def _stored(
    view: Callable[[Tensor], Tensor],
    crops: Crops,
    rows: Rows,
    key: object,
    description: str,
    run: Run,
) -> Views:
    if not len(rows):
        shape = view(torch.zeros(1, *crops.inputs.shape[1:], device=DEVICE)).shape[1:]
        return np.zeros((0, *shape), np.float16)

    def compute(batch: slice) -> list[Floats]:
        torch.manual_seed(np.random.default_rng([run.seed, batch.start]).integers(1 << 62))
        return [view(on_device(crops.inputs[rows[batch]])).cpu().numpy()]

    folder = run.path_for("views", crops.folder.name, rows.tobytes(), key)
    return computed_in_batches(folder, len(rows), _BATCH, compute, description, run)[0]
