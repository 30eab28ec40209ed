"""An ordinal head: one linear score, and thresholds that cut it into grades (McCullagh 1980)."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from embryonode.sdk import Floats
from embryonode.sdk.training import Run, Schedule, fit, on_device
from embryonode_plugins.gardner.scale import NAME
from embryonode_plugins.gardner.training.swag import DRAWS, Swag

_EVENING = 0.6
"""With 1, every grade would weigh the same. Another clinic has another mix of grades."""
_LABEL_NOISE = 0.01
_RATE, _BATCH = 0.02, 64


class Ordinal(nn.Module):
    def __init__(self, width: int, grades: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(width))
        self.first = nn.Parameter(torch.tensor([2.0 - grades]))
        self.gaps = nn.Parameter(torch.full((grades - 2,), 0.7))

    def thresholds(self) -> Tensor:
        return torch.cat([self.first, self.gaps.exp()]).cumsum(dim=0)

    def forward(self, features: Tensor) -> Tensor:
        return grade_chances(features @ self.weight, self.thresholds())


def grade_chances(scores: Tensor, thresholds: Tensor) -> Tensor:
    at_most = (thresholds - scores[..., None]).sigmoid()
    return functional.pad(at_most, (0, 1), value=1) - functional.pad(at_most, (1, 0))


class Averaged(nn.Module):
    """The mean probabilities of several heads, on features that are not yet centred or scaled."""

    centre: Tensor
    spread: Tensor
    weights: Tensor
    thresholds: Tensor

    def __init__(self, heads: list[Ordinal], centre: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", centre)
        self.register_buffer("spread", spread)
        self.register_buffer("weights", torch.stack([h.weight for h in heads], dim=1).detach())
        self.register_buffer("thresholds", torch.stack([h.thresholds() for h in heads]).detach())

    def forward(self, features: Tensor) -> Tensor:
        scores = (features - self.centre) / self.spread @ self.weights
        return grade_chances(scores, self.thresholds).mean(dim=1)


@dataclass(frozen=True)
class Lesson:
    features: Floats
    admitted: NDArray[np.bool_]
    """The grades that each row's label admits."""
    weights: NDArray[np.float64]
    penalty: float
    """On the head's squared weights, against the loss summed over embryos."""


def learn_head(lesson: Lesson, run: Run, description: str) -> Averaged:
    features, admitted, total = lesson.features, lesson.admitted, float(lesson.weights.sum())
    parts = admitted / admitted.sum(axis=1, keepdims=True)
    shares = lesson.weights * (parts @ (lesson.weights @ parts + 1) ** -_EVENING)
    shares /= shares.sum()
    centre = shares @ features
    spread = np.sqrt((shares @ (features - centre) ** 2 + 1e-6) * features.shape[1])
    inputs, targets = on_device((features - centre) / spread), on_device(admitted)
    head, steps = Ordinal(features.shape[1], admitted.shape[1]), run.steps or 600
    swag = Swag(head, start=steps // 2, every=max(1, steps // 60), rank=20)

    def loss(rng: np.random.Generator) -> Tensor:
        swag.step()
        picks = rng.choice(len(shares), run.batch_size or _BATCH, p=shares)
        # The floor bounds what one wrong label, or one collapsed frame, can cost.
        right: Tensor = (head(inputs[picks]) * targets[picks]).sum(dim=1) + _LABEL_NOISE
        return lesson.penalty / (2 * total) * head.weight.square().sum() - right.log().mean()

    schedule = Schedule(steps, _RATE, run.seed)
    content = (centre.tobytes(), shares.tobytes(), admitted.tobytes(), run.batch_size)
    checkpoint = run.path_for(f"{NAME}-head", content, lesson.penalty / total, schedule)
    # SWAG needs a rate that stays up, so that the iterates go on exploring.
    fit(swag, loss, schedule, checkpoint, description, run.progress, weight_decay=0, rate_at=_level)
    torch.manual_seed(run.seed)
    heads = []
    for _ in range(DRAWS):
        swag.load(swag.draw())
        heads.append(copy.deepcopy(head))
    return Averaged(heads, on_device(centre), on_device(spread))


def _level(_step: int) -> float:
    return _RATE
