"""What a classifier's branch is shown, and how it learns from exact, vague and missing labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.sdk import NOT_AN_EMBRYO, Task
from embryonode.training.architectures import Classifier
from embryonode.training.datasets import Example
from embryonode.training.fit import Schedule, fit, forward, on_device
from embryonode.training.recipes.classifier import views
from embryonode.training.recipes.classifier.data import Images, sampling_shares
from embryonode.training.recipes.classifier.views import Rows, Views
from embryonode.training.run import Run

_LABEL_NOISE = 0.02
_SURE = 0.8
_MOST_EXACT = 3
"""A label that admits more classes than this is vague."""
_SIMULATED, _EXACT, _VAGUE = 0.4, 0.42, 0.18
"""Shares of a batch."""


@dataclass(frozen=True)
class Pool:
    """Distorted copies of images, and the row of each one's image."""

    images: Images
    rows: Rows
    views: Views
    share: float
    plain: Views | None = None
    """Of every image, where the labels are vague."""


@dataclass(frozen=True)
class Lessons:
    simulated: Pool
    real: tuple[Pool, ...]
    run: Run

    def teach(self, network: Classifier, rows: Rows, steps: int, size: int, what: str) -> None:
        """From the simulator and these rows of the real images."""
        members = [(self.simulated, np.arange(len(self.simulated.rows)))]
        members += [(pool, np.flatnonzero(np.isin(pool.rows, rows))) for pool in self.real]
        members = [(pool, among) for pool, among in members if len(among)]
        total = sum(pool.share for pool, _ in members)

        def loss(rng: np.random.Generator) -> Tensor:
            inputs, admitted = [], []
            for pool, among in members:
                picks = rng.choice(among, max(1, round(size * pool.share / total)))
                inputs.append(on_device(pool.views[picks]))
                labels = on_device(pool.images.admitted[pool.rows[picks]])
                if pool.plain is not None:
                    labels = _narrowed(
                        network.branch, on_device(pool.plain[pool.rows[picks]]), labels
                    )
                admitted.append(labels)
            chances = forward(network.branch, torch.cat(inputs)).softmax(dim=1)
            # The floor bounds what one wrong label can cost.
            return -((chances * torch.cat(admitted)).sum(dim=1) + _LABEL_NOISE).log().mean()

        run = self.run
        schedule = Schedule(steps, network.learning_rate * (0.6 if len(rows) else 1), run.seed)
        shown = [
            (pool.images.folder.name, pool.images.admitted.tobytes(), pool.rows[among].tobytes())
            for pool, among in members
        ]
        before = run.pretraining_steps if len(rows) else None
        checkpoint = run.path_for("classifier", run.architecture, shown, schedule, size, before)
        fit(network.branch, loss, schedule, checkpoint, what, run.progress)


def prepare_lessons(
    task: Task,
    network: Classifier,
    simulated: Images,
    real: Images,
    examples: Sequence[Example],
    usable: NDArray[np.bool_],
    plain: Views,
    count: int,
    run: Run,
) -> Lessons:
    """Each simulated image is distorted once, and the usable real ones `count` times in all."""
    shows_none = np.isin(task.classes, (NOT_AN_EMBRYO, "empty"))

    def learnable(images: Images) -> NDArray[np.bool_]:
        """An image in which no embryo was found teaches nothing of a stage."""
        return np.asarray(images.located | images.admitted[:, shows_none].any(axis=1))

    rows = np.flatnonzero(learnable(simulated))
    drawn = Pool(simulated, rows, views.distorted(network, simulated, rows, run), _SIMULATED)
    pools, rng = [], np.random.default_rng(run.seed)
    vague = real.admitted.sum(axis=1) > _MOST_EXACT
    for kind, share, undistorted in ((~vague, _EXACT, None), (vague, _VAGUE, plain)):
        if len(members := np.flatnonzero(kind & usable & learnable(real))):
            shares = sampling_shares(
                real.admitted[members], [examples[row] for row in members.tolist()]
            )
            copies = max(1, round(count * share / (_EXACT + _VAGUE)))
            # Evenly spaced draws give every image its share, which random ones would not.
            picks = np.searchsorted(np.cumsum(shares), (np.arange(copies) + 0.5) / copies)
            rows = rng.permutation(members[picks])
            pools.append(
                Pool(real, rows, views.distorted(network, real, rows, run), share, undistorted)
            )
    return Lessons(drawn, tuple(pools), run)


@torch.no_grad()
def _narrowed(branch: nn.Module, inputs: Tensor, admitted: Tensor) -> Tensor:
    """FixMatch: where the network is sure of a plain image, that labels its distorted copy."""
    chances = (forward(branch, inputs) + admitted.log()).softmax(dim=1)
    sure = chances > _SURE
    return torch.where(sure.any(dim=1, keepdim=True), sure.float(), admitted)
