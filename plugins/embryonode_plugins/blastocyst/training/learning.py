"""Fits a network to sequences with the paper's weighted loss, and runs it on others."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from embryonode.sdk import Floats
from embryonode.sdk.training import EmbryonodeError, Run, Schedule, fit, on_device
from embryonode_plugins.blastocyst.training.network import DailyNetwork
from embryonode_plugins.blastocyst.training.sequences import Shot, packed
from embryonode_plugins.blastocyst.training.settings import Settings

_BATCH = 256


def learn(
    shots: Sequence[Shot],
    descriptors: Floats,
    settings: Settings,
    run: Run,
    description: str,
    *,
    attends: bool = True,
) -> DailyNetwork:
    if not shots:
        raise EmbryonodeError(f"{description}: no embryo has both an outcome and usable images.")
    labels = np.array([shot.label for shot in shots])
    weights = compute_sample_weight("balanced", labels)  # Equation 6.
    seen = descriptors[sorted({row for shot in shots for row, _ in shot.days.values()})]
    torch.manual_seed(run.seed)
    network = DailyNetwork(seen, settings, attends=attends)

    def loss(rng: np.random.Generator) -> Tensor:
        batch = rng.integers(len(shots), size=settings.batch_size)
        logits = network(on_device(packed([shots[each] for each in batch], descriptors)))[:, 0]
        return binary_cross_entropy_with_logits(
            logits, on_device(labels[batch]), on_device(weights[batch])
        )

    steps = settings.steps_for(len({id(shot.course) for shot in shots}))
    schedule = Schedule(steps, settings.learning_rate, run.seed)
    lesson = [(shot.days, shot.label) for shot in shots], seen.tobytes()
    checkpoint = run.path_for("blastocyst", lesson, settings, schedule, attends)
    fit(network, loss, schedule, checkpoint, description, run.progress)
    return network


@torch.no_grad()
def logits_of(network: DailyNetwork, shots: Sequence[Shot], descriptors: Floats) -> list[float]:
    batches = (shots[start : start + _BATCH] for start in range(0, len(shots), _BATCH))
    outputs = (network(on_device(packed(batch, descriptors))) for batch in batches)
    return [logit for output in outputs for logit in output[:, 0].tolist()]
