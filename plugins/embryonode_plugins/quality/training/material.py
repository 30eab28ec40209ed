"""What the candidates learn from, and what each of them must be able to do."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from embryonode.sdk.training import Crops, Example, Run, computed_once, crop_examples, splits
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.quality.task import NAME
from embryonode_plugins.quality.training import duplicates, labels, simulated

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Doubles = NDArray[np.float64]
DERIVED_WEIGHT, SIMULATED_WEIGHT = 0.3, 0.1


@dataclass(frozen=True)
class Images:
    inputs: NDArray[np.float16]
    good: Mask
    weights: Doubles

    @cached_property
    def digest(self) -> str:
        """Keys whatever is computed from the pixels."""
        return hashlib.sha256(np.ascontiguousarray(self.inputs).data).hexdigest()


class Candidate(Protocol):
    """An architecture with its way of learning."""

    @property
    def name(self) -> str: ...

    @property
    def backbone_layer(self) -> int | None: ...

    @property
    def description(self) -> str: ...

    def learn(self, images: Images, rows: Rows, run: Run) -> nn.Module: ...

    def log_odds(self, network: nn.Module, images: Images, rows: Rows, run: Run) -> Doubles:
        """Of good against poor."""

    def served_inputs(self, images: Images, rows: Rows, run: Run) -> Tensor:
        """What the network is given when it serves."""


@dataclass(frozen=True)
class Material:
    """The examples' images, followed by simulated ones."""

    examples: Sequence[Example]
    images: Images
    sources: NDArray[np.str_]
    groups: NDArray[np.str_]
    expansions: Doubles
    """As annotated, or NaN."""
    is_fit: Mask

    @property
    def is_real(self) -> Mask:
        return np.arange(len(self.sources)) < len(self.examples)


def gather(examples: Sequence[Example], run: Run) -> Material:
    real, made = crop_examples(examples, FUSED_CROP, run), simulated.simulated_crops(run)
    written = [example.labels for example in examples] + made.labels
    weights = [1 if NAME in example.labels else DERIVED_WEIGHT for example in examples]
    count = len(made.inputs)
    images = Images(
        np.concatenate([real.inputs, made.inputs]),
        np.array([labels.is_good(each) for each in written], np.bool_),
        np.array(weights + [SIMULATED_WEIGHT] * count, np.float64),
    )
    return Material(
        examples,
        images,
        np.array([example.source for example in examples] + [simulated.SOURCE] * count),
        np.array(_groups(examples, real, run) + [f"{simulated.SOURCE}/{n}" for n in range(count)]),
        np.array([labels.expansion(each) for each in written], np.float64),
        np.array([each.fault is None for each in real.locations + made.locations]),
    )


def _groups(examples: Sequence[Example], crops: Crops, run: Run) -> list[str]:
    named, sources = splits.groups_of(examples), [example.source for example in examples]

    def compute() -> NDArray[np.str_]:
        run.progress("Looking for duplicates", 0, 0)
        return np.array(duplicates.joined(named, crops.inputs, sources), np.str_)

    path = run.path_for("quality-duplicates", crops.folder.name, named, sources)
    return list(map(str, computed_once(path, compute)))
