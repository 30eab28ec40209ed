"""Runs a classifier's frozen part once, so that every step and fold pays only for its branch."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.lib.format import open_memmap
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.models import dinov2
from embryonode.sdk import Floats
from embryonode.training.architectures import Classifier
from embryonode.training.augmentation import move, relight
from embryonode.training.crops import Crops
from embryonode.training.fit import DEVICE, forward, on_device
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
    """Batches are seeded by their position, so an interrupted call goes on to the same end."""
    shape = view(torch.zeros(1, *crops.inputs.shape[1:], device=DEVICE)).shape[1:]
    if not len(rows):
        return np.zeros((0, *shape), np.float16)
    path = run.path_for("views", crops.folder.name, rows.tobytes(), key).with_suffix(".npy")
    tally = path.with_suffix(".done")
    done = tally.stat().st_size if tally.exists() else 0
    views = open_memmap(path, "r+" if done else "w+", np.float16, (len(rows), *shape))
    for start in range(done, len(rows), _BATCH):
        torch.manual_seed(np.random.default_rng([run.seed, start]).integers(1 << 62))
        batch = rows[start : start + _BATCH]
        views[start : start + _BATCH] = view(on_device(crops.inputs[batch])).cpu().numpy()
        with tally.open("ab") as marks:
            marks.write(b"." * len(batch))
        run.progress(description, start + len(batch), len(rows))
    return np.asarray(views)
