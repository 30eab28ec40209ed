"""Fits CoSTeM to some of the footage, and runs it on the rest."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from embryonode.sdk import Floats
from embryonode.sdk.training import (
    DEVICE,
    Run,
    Schedule,
    fit,
    forward,
    move,
    on_device,
    pooled_tokens,
    relight,
    splits,
)
from embryonode_plugins.video_grade.costem.backbones import SHARED, Backbone
from embryonode_plugins.video_grade.costem.network import CoSTeM
from embryonode_plugins.video_grade.costem.recordings import Footage, Recording
from embryonode_plugins.video_grade.costem.sampling import MISSING
from embryonode_plugins.video_grade.costem.settings import Settings
from embryonode_plugins.video_grade.grades import GRADES

_SHIFT = (256 - 224) / 224
"""As far as a random crop of 224 px moves within 256."""
_SAMPLED_FRAMES = 128


class Learner:
    def __init__(self, footage: Footage, settings: Settings, run: Run) -> None:
        self.footage, self.settings, self._run = footage, settings, run
        self.backbone = Backbone.named(settings.backbone, settings.grid, run)
        self._kept = None if settings.augment else self.backbone.tokens_of(footage.crops, run)

    def parts(self, count: int) -> NDArray[np.intp]:
        """Deals the recordings to parts, by whole groups and stratified by grade."""
        grades = [each.grade for each in self.footage.recordings]
        return np.array(splits.assign_folds(self.footage.groups, grades, count, self._run.seed))

    def steps_for(self, recordings: Sequence[Recording]) -> int:
        """An epoch shows each embryo once, however many recordings were composed from it."""
        embryos = len({(each.example.source, each.example.embryo) for each in recordings})
        return self._run.steps or self.settings.epochs * math.ceil(
            embryos / self.settings.batch_size
        )

    def learn(self, recordings: Sequence[Recording], description: str) -> CoSTeM:
        settings, run = self.settings, self._run
        rows, _ = frames_of(recordings)
        torch.manual_seed(run.seed)
        sample = np.sort(np.random.default_rng(run.seed).permutation(rows)[:_SAMPLED_FRAMES])
        network = CoSTeM(self.tokens(sample), settings)

        def loss(rng: np.random.Generator) -> Tensor:
            batch = [recordings[i] for i in rng.integers(len(recordings), size=settings.batch_size)]
            grades = torch.tensor([GRADES.index(each.grade) for each in batch], device=DEVICE)
            return network.loss(*self._batch(batch, distort=settings.augment), grades)

        steps, rate = self.steps_for(recordings), settings.learning_rate
        schedule = Schedule(steps, rate, run.seed, settings.warm_up, settings.initial_rate)
        lessons = [(each.grade, each.slots.tobytes()) for each in recordings]
        checkpoint = run.path_for(
            "costem", self.footage.crops.folder.name, lessons, settings, schedule
        )
        fit(network, loss, schedule, checkpoint, description, run.progress)
        return network

    @torch.no_grad()
    def outputs(self, network: CoSTeM, recordings: Sequence[Recording]) -> Floats:
        """For each recording, its logits and then each slot's share."""
        size = self.settings.batch_size
        batches = (recordings[start : start + size] for start in range(0, len(recordings), size))
        return torch.cat([network(*self._batch(batch)) for batch in batches]).cpu().numpy()

    @torch.no_grad()
    def tokens(self, rows: NDArray[np.intp], *, distort: bool = False) -> Tensor:
        if self._kept is not None:
            return torch.from_numpy(self._kept[rows]).to(DEVICE).float()
        images = on_device(self.footage.crops.inputs[rows])
        if distort:  # As the channels of one image, a recording's frames are all distorted alike.
            images = relight(move(images.transpose(0, 1), 0, _SHIFT)).transpose(0, 1)
        return forward(self.backbone.network.to(DEVICE), images)

    def class_tokens(self) -> Floats:
        """The shared backbone's, which the domain check reads whichever backbone grades."""
        if self._kept is not None and self.backbone.name == SHARED:
            return self._kept[:, -1, 0].astype(np.float32)
        return pooled_tokens(self.footage.crops, self._run)[:, 0]

    def _batch(self, batch: Sequence[Recording], *, distort: bool = False) -> tuple[Tensor, Tensor]:
        tokens, slots = list[Tensor](), []
        for recording in batch:
            rows, [own] = frames_of([recording])
            slots.append(np.where(own == MISSING, MISSING, own + sum(map(len, tokens))))
            tokens.append(self.tokens(rows, distort=distort))
        return torch.cat(tokens), torch.from_numpy(np.array(slots)).to(DEVICE)


def frames_of(recordings: Sequence[Recording]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The distinct frames that they show, and their slots as positions among those."""
    slots = np.array([each.slots for each in recordings])
    rows = np.unique(slots[slots != MISSING])
    return rows, np.where(slots == MISSING, MISSING, np.searchsorted(rows, slots))
