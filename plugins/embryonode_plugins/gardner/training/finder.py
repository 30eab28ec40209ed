"""Finds the ICM and the TE ring in the backbone's patch tokens."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk.training import EmbryonodeError, Run, Schedule, dinov2, fit, on_device
from embryonode_plugins.gardner.scale import BUNDLE, NAME
from embryonode_plugins.gardner.training.material import FEWEST_GROUPS, REGIONS, Flags, Material
from embryonode_plugins.gardner.training.views import LAYERS, Views

WEIGHTS = "finder.safetensors"
GRID = 16
_LAYER, _CHANNELS, _BATCH = LAYERS.index(9), 48, 8


class Finder(nn.Module):
    """From standardised tokens to logits for each region, on a grid twice as fine as theirs."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Linear(dinov2.WIDTH, _CHANNELS)
        self.refine = nn.Sequential(
            nn.GELU(),
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(_CHANNELS, 4 * len(REGIONS), 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.of_layer(tokens[:, _LAYER])

    def of_layer(self, tokens: Tensor) -> Tensor:
        patches = self.narrow(tokens[:, 1:])
        logits: Tensor = self.refine(patches.transpose(1, 2).unflatten(2, (GRID, GRID)))
        return logits

    def save(self, folder: Path) -> None:
        # `save_file` would make a file that only its owner can read.
        content = save({k: v.cpu().contiguous() for k, v in self.state_dict().items()})
        (folder / WEIGHTS).write_bytes(content)


def has_polygons(material: Material) -> bool:
    outlined = zip(material.examples, material.outlined, strict=False)
    return len({example.group for example, has in outlined if all(has)}) >= 2 * FEWEST_GROUPS


def learn_finder(material: Material, views: Views, learnt: Flags, run: Run, what: str) -> Finder:
    """Data without polygons gets the shipped model's finder."""
    torch.manual_seed(run.seed)
    finder = Finder()
    if not has_polygons(material):
        if not (BUNDLE / WEIGHTS).is_file():
            raise EmbryonodeError(f"The data has no ICM outlines, and {BUNDLE} has no {WEIGHTS}.")
        finder.load_state_dict(load_file(BUNDLE / WEIGHTS))
        return finder
    members = np.flatnonzero((learnt & material.outlined.any(axis=1))[views.rows])

    def loss(rng: np.random.Generator) -> Tensor:
        picks = rng.choice(members, _BATCH)
        tokens, masks = on_device(views.tokens[picks, _LAYER]), on_device(views.masks[picks])
        logits = finder.of_layer(tokens)
        entropy = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
        found = logits.sigmoid()
        dice = (2 * (found * masks).sum(dim=(2, 3)) + 1) / ((found + masks).sum(dim=(2, 3)) + 1)
        known = on_device(material.outlined[views.rows[picks]])
        return torch.mean((entropy.mean(dim=(2, 3)) + 1 - dice) * known)

    schedule = Schedule(run.steps or 400, 4e-3, run.seed)
    checkpoint = run.path_for(f"{NAME}-finder", views.folder.name, members.tobytes(), schedule)
    fit(finder, loss, schedule, checkpoint, f"Finding ICM and TE for {what}", run.progress)
    return finder
