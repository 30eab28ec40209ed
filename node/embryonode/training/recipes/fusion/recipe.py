"""Trains one fusion network against the Laplacian pyramid."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from embryonode.imaging.fusion import fuse, grey
from embryonode.sdk import Floats
from embryonode.simulator import FOCAL_OFFSETS_UM
from embryonode.training import splits
from embryonode.training.datasets import Dataset, Example
from embryonode.training.evaluation import Evaluation, write_card
from embryonode.training.fit import Schedule, fit, forward, on_device
from embryonode.training.images.preparation import planes_of, prepare, stamp
from embryonode.training.images.scenes import training_embryo
from embryonode.training.packaging import write_bundle
from embryonode.training.recipes.fusion.comparison import evaluate
from embryonode.training.recipes.fusion.networks import NAMES, PLANES, FusionNetwork, seven_planes
from embryonode.training.run import Run

__all__ = ["NAME", "evaluate", "train"]

NAME = "fusion"
_PATCH = 64
_PATCHES = 12


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    name = run.architecture or NAMES[0]
    torch.manual_seed(run.seed)
    network = FusionNetwork(name)
    steps, batch, count = run.steps or 1500, run.batch_size or 32, run.simulated or 2000
    real = [e for e in splits.without(dataset.examples, run.hold_out) if len(e.planes) > 1]
    folder = run.path_for("stacks", count, stamp(real))
    items: list[int | Example] = [*range(count), *real]
    shape = (PLANES + 1, _PATCH, _PATCH)
    prepared = prepare(folder, items, _patches, (_PATCHES, *shape), "Fusing", run.progress)
    patches = prepared.arrays.reshape(-1, *shape)

    def loss(rng: np.random.Generator) -> Tensor:
        drawn = on_device(patches[rng.integers(len(patches), size=batch)])
        return functional.mse_loss(forward(network, drawn[:, :-1]), drawn[:, -1:])

    schedule = Schedule(steps, 2e-3, run.seed)
    checkpoint = run.path_for(name, folder.name, schedule, batch)
    fit(network, loss, schedule, checkpoint, f"Training {name}", run.progress)
    inputs = torch.from_numpy(patches[:2, :-1].astype(np.float32))
    bundle, facts = write_bundle(
        out, network, inputs, real, any_size=True, name=NAME, architecture=name
    )
    evaluation = evaluate(dataset, [bundle], run, stacks=min(count, 8))
    facts |= {"Training": f"{steps} steps of {batch}, {count} simulated stacks, seed {run.seed}"}
    limits = ["It imitates the Laplacian pyramid, so it shares that method's faults."]
    write_card(bundle, evaluation, dataset, real, facts, limits)
    return evaluation


def _patches(item: int | Example) -> tuple[Floats, None]:
    """Seven planes and their Laplacian fusion. A third of the simulated stacks lack some planes."""
    rng = np.random.default_rng(item if isinstance(item, int) else 0)
    if isinstance(item, int):
        simulation, hours = training_embryo(item)
        kept = rng.choice(PLANES, rng.integers(2, PLANES) if rng.random() < 0.33 else PLANES, False)
        planes = simulation.expose(hours, [FOCAL_OFFSETS_UM[i] for i in sorted(kept)]).planes
    else:
        planes = [grey(plane) for plane in planes_of(item)] or [np.zeros((8, 8), np.uint8)]
    layers = np.concatenate([seven_planes(planes), fuse(planes)[None] / np.float32(255)])
    layers = np.pad(layers, [(0, 0), *((0, max(0, _PATCH - n)) for n in layers.shape[1:])], "edge")
    corners = (rng.beta(3, 3, (_PATCHES, 2)) * (np.array(layers.shape[1:]) - _PATCH)).astype(int)
    return np.array([layers[:, y : y + _PATCH, x : x + _PATCH] for y, x in corners]), None
