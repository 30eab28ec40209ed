"""What the analyser needs of a network, and the reading of its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Floats, Pixels
from embryonode_plugins.classifier.manifest import ModelError

Scale = Literal["logits", "probabilities", "independent"]
"""The last is a sigmoid for each class: such scores rank the classes and do not sum to 1."""
_ROUNDING = 5e-3
"""Half precision's."""


@dataclass(frozen=True)
class Output:
    scores: Floats
    novelty: float = 0
    """The domain check's output, if there is one."""


class Network(Protocol):
    @property
    def scale(self) -> Scale: ...

    @property
    def takes_colour(self) -> bool: ...

    @property
    def weights(self) -> Path: ...

    @property
    def files(self) -> Sequence[Path]:
        """All that bear on a result, but for the manifest."""

    def __call__(self, image: Pixels) -> Output:
        """For one image of any size, in grey or, if it takes colour, RGB."""


def chances(scores: Floats, scale: Scale, temperature: float | None) -> NDArray[np.float64]:
    """One for each class. A lone score is that of the second of two classes."""
    values = scores.astype(np.float64)
    if not np.isfinite(values).all():
        raise ModelError("The network's output is not a number.")
    if scale == "probabilities" and not are_probabilities(scores):
        raise ModelError(
            f"The network gave {np.round(values[:6], 3).tolist()}, which are no probabilities. "
            'If it ends without a softmax, write outputs = "logits".'
        )
    if len(values) == 1:
        values = np.append(0 if scale == "logits" else 1 - values, values)
    logits = values if scale == "logits" else np.log(values.clip(1e-30))
    weights = np.exp((logits - logits.max()) / (temperature or 1))
    return np.asarray(weights / weights.sum())


def are_probabilities(scores: Floats) -> bool:
    sums_to_one = len(scores) == 1 or abs(scores.sum() - 1) < _ROUNDING
    return bool(sums_to_one and scores.min() >= 0 and scores.max() <= 1 + _ROUNDING)


def one_number(values: object, name: str) -> float:
    flat = np.ravel(np.asarray(values))
    if flat.size != 1:
        raise ModelError(f"The domain check's output '{name}' holds {flat.size} numbers, not one.")
    return float(flat[0])


def trial_images() -> list[Pixels]:
    ramp = np.add.outer(np.arange(512), np.arange(512)) // 5
    return [ramp.astype(np.uint8), np.random.default_rng(0).integers(0, 256, ramp.shape, np.uint8)]


def try_out(network: Network, classes: int) -> None:
    """Raise `ModelError` unless the network's outputs are what its description says."""
    images = trial_images()
    trials = [network(image).scores for image in images]
    if (count := len(trials[0])) != classes and (count, classes) != (1, 2):
        raise ModelError(
            f"The network gives {count} scores, but {classes} classes are named. "
            "Name one class for each score, in order."
        )
    for scores in trials:
        chances(scores, network.scale, None)
    if network.scale == "logits" and count > 1 and all(map(are_probabilities, trials)):
        raise ModelError('The network ends in a softmax. Write outputs = "probabilities".')
    if not np.allclose(network(images[0]).scores, trials[0], rtol=1e-3, atol=1e-5):
        raise ModelError(
            "The model gives two answers for one image. Remove its random transforms and dropout."
        )
