"""The frozen backbone's tokens for each image and some distorted copies, kept on disk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from embryonode.sdk import Floats
from embryonode.sdk.training import (
    DEVICE,
    Run,
    computed_in_batches,
    dinov2,
    forward,
    move,
    on_device,
    relight,
)
from embryonode_plugins.gardner.scale import MAP_SIDE, NAME
from embryonode_plugins.gardner.training.material import Material, Rows

LAYERS = (6, 9, 12)
_BATCH = 16
_MOST_COPIES, _COPIES_IN_ALL = 5, 1500


def standardised(tokens: Tensor) -> Tensor:
    """Brings the patch tokens of all layers to one scale. Class tokens stay as they are."""
    patches = functional.layer_norm(tokens[:, :, 1:], (dinov2.WIDTH,))
    return torch.cat([tokens[:, :, :1], patches], dim=2)


@dataclass(frozen=True)
class Views:
    """The first are the undistorted images, in the order of the material's rows."""

    folder: Path
    rows: Rows
    """The image that each shows."""
    tokens: NDArray[np.float16]
    """View x layer x token x width, standardised."""
    masks: NDArray[np.float16]

    @cached_property
    def counts(self) -> Rows:
        return np.bincount(self.rows)

    def class_tokens(self, layer: int) -> Floats:
        return np.asarray(self.tokens[: len(self.counts), LAYERS.index(layer), 0], np.float32)


def views_of(material: Material, run: Run, *, distort: bool) -> Views:
    """An interrupted call goes on from its last batch."""
    graded = material.is_kind("graded") & material.is_real
    each = np.clip(_COPIES_IN_ALL // graded.sum(), 1, _MOST_COPIES)
    copies = (graded * each + material.is_kind("phase")) * material.usable * distort
    rounds = [np.flatnonzero(copies >= number) for number in range(copies.max() + 1)]
    rows = np.concatenate(rounds)
    numbers = np.repeat(np.arange(len(rounds)), list(map(len, rounds)))
    crops = (material.real.folder.name, material.simulated.folder.name)
    folder = run.path_for(f"{NAME}-views", crops, material.regions, rows.tobytes(), run.seed)
    backbone = dinov2.Layers(run.backbone_weights, LAYERS).to(DEVICE)

    @torch.no_grad()
    def compute(batch: slice) -> list[Floats]:
        torch.manual_seed(run.seed * len(rows) + batch.start)
        pictures = _distorted(np.stack([material.picture(r) for r in rows[batch]]), numbers[batch])
        tokens = standardised(forward(backbone, pictures[:, :1]))
        masks = functional.adaptive_avg_pool2d(pictures[:, 1:], MAP_SIDE)
        return [tokens.cpu().numpy(), masks.cpu().numpy()]

    step = "Running the frozen backbone"
    tokens, masks = computed_in_batches(folder, len(rows), _BATCH, compute, step, run)
    return Views(folder, rows, tokens, masks)


def _distorted(plain: Floats, numbers: Rows) -> Tensor:
    """Every copy is turned and mirrored, and every other one is also relit."""
    pictures = on_device(plain)
    if (moved := torch.tensor(numbers > 0)).any():
        pictures[moved] = move(pictures[moved], zoom=0.06, shift=0.03)
    if (relit := torch.tensor(numbers % 2 == 1)).any():
        pictures[relit, :1] = relight(pictures[relit, :1])
    return pictures
