"""Trains Kromp et al.'s baselines with their settings: a network for each criterion, and SWAG."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from embryonode.sdk import Floats
from embryonode.sdk.training import (
    Example,
    Run,
    Schedule,
    fit,
    forward,
    infer,
    move,
    on_device,
    planes_of,
    prepare,
    stamp,
)
from embryonode_plugins.gardner.judgement import Skill
from embryonode_plugins.gardner.reading import PICTURE_SIDE, whole_picture
from embryonode_plugins.gardner.scale import CRITERIA, NAME, Criterion
from embryonode_plugins.gardner.training import kromp
from embryonode_plugins.gardner.training.baseline_networks import Baseline, Baselines
from embryonode_plugins.gardner.training.grader import outputs_of
from embryonode_plugins.gardner.training.material import Flags, Material, Rows
from embryonode_plugins.gardner.training.swag import DRAWS, Swag

EPOCHS, WARM_UP_EPOCHS, SWAG_FROM_EPOCH, BATCH = 60, 5, 30, 64
_FIRST_RATE, _RATE, _SWAG_RATE = 1e-6, 5e-4, 2.5e-4
_RANK = 10
_SHAPE = (3, PICTURE_SIDE, PICTURE_SIDE)


def rate_at(epoch: float) -> float:
    if epoch < WARM_UP_EPOCHS:
        return _FIRST_RATE + (_RATE - _FIRST_RATE) * epoch / WARM_UP_EPOCHS
    if epoch < SWAG_FROM_EPOCH:
        return _RATE * (1 + math.cos(math.pi * epoch / EPOCHS)) / 2
    return _SWAG_RATE


@dataclass(frozen=True)
class BaselineLearner:
    """The network that it gives holds SWAG's mean: thirty draws are too slow to serve."""

    material: Material
    skills: Mapping[str, Skill]
    run: Run
    averaged: dict[int, list[int]] = field(default_factory=dict)
    """For each scored row, the classes that averaging over SWAG's draws gives."""
    at_mean: dict[int, list[int]] = field(default_factory=dict)

    @cached_property
    def _pictures(self) -> NDArray[np.float16]:
        examples = self.material.examples
        folder = self.run.path_for(f"{NAME}-pictures", stamp(examples))
        return prepare(folder, examples, _picture, _SHAPE, "Resizing", self.run.progress).arrays

    def inputs(self, rows: Rows) -> Floats:
        return self._pictures[rows].astype(np.float32)

    def learn(self, learnt: Flags, scored: Rows, run: Run, what: str) -> tuple[nn.Module, Floats]:
        classes, networks, votes = kromp.classes_of(self.material.labels), {}, []
        for targets, criterion in zip(classes.T, CRITERIA, strict=True):
            rows = np.flatnonzero(learnt & (targets >= 0))
            swag = self._fitted(criterion, rows, targets, run, f"{criterion.name} for {what}")
            torch.manual_seed(run.seed)
            chances = []
            for draw in range(min(DRAWS, run.steps or DRAWS) * bool(len(scored))):
                run.progress("Averaging over SWAG's draws", draw + 1, DRAWS)
                network = self._with(swag, swag.draw(), rows, run)
                chances.append(softmax(infer(network, self._pictures, scored), axis=1))
            votes.append(np.mean(chances, axis=0).argmax(axis=1) if chances else scored)
            networks[criterion] = self._with(swag, swag.mean, rows, run)
        served = Baselines(networks)
        outputs = outputs_of(served, self._pictures, scored)
        likeliest = [outputs[:, criterion.outputs].argmax(axis=1) for criterion in CRITERIA]
        for kept, columns in ((self.averaged, votes), (self.at_mean, likeliest)):
            kept.update(zip(scored.tolist(), np.transpose(columns).tolist(), strict=True))
        return served, outputs

    def _fitted(self, criterion: Criterion, rows: Rows, targets: Rows, run: Run, what: str) -> Swag:
        size = run.batch_size or BATCH
        steps = run.steps or EPOCHS * math.ceil(len(rows) / size)
        torch.manual_seed(run.seed)
        network = Baseline(run.preset or "", run.architecture, criterion.width)
        start = steps * SWAG_FROM_EPOCH // EPOCHS
        swag = Swag(network, start=start, every=max(1, steps // EPOCHS), rank=_RANK)

        def loss(rng: np.random.Generator) -> Tensor:
            swag.step()
            picks = rng.choice(rows, size)
            logits = forward(network, move(on_device(self._pictures[picks]), zoom=0.2, shift=0.1))
            return functional.cross_entropy(logits, on_device(targets[picks]).long())

        schedule = Schedule(steps, _RATE, run.seed)
        lesson = (self.material.identity, criterion.code, rows.tobytes(), run.architecture, size)
        checkpoint = run.path_for(f"{NAME}-{run.preset}", lesson, schedule)
        fit(
            swag,
            loss,
            schedule,
            checkpoint,
            f"Learning {what}",
            run.progress,
            weight_decay=0,
            rate_at=lambda step: rate_at(step * EPOCHS / steps),
        )
        return swag

    def _with(self, swag: Swag, weights: Tensor, rows: Rows, run: Run) -> nn.Module:
        """New weights need new statistics in any batch norm."""
        network = swag.load(weights)
        shuffled = np.random.default_rng(run.seed).permutation(rows)
        batches = np.array_split(shuffled, math.ceil(len(rows) / (run.batch_size or BATCH)))
        update_bn((on_device(self._pictures[each]) for each in batches[: run.steps]), network)
        return network


def _picture(example: Example) -> tuple[Floats, None]:
    planes = planes_of(example)
    return whole_picture(planes) if planes else np.zeros(_SHAPE, np.float32), None
