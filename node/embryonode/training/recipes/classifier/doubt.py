"""Fits what makes a trained classifier doubt: its domain check and its temperature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import DomainCheck
from embryonode.sdk import NOT_AN_EMBRYO, Floats, Task
from embryonode.training import architectures, splits
from embryonode.training.calibration import fit_domain, fit_temperature
from embryonode.training.datasets import Example
from embryonode.training.fit import infer
from embryonode.training.recipes.classifier import data
from embryonode.training.recipes.classifier.views import Rows, Views
from embryonode.training.scores import balanced_weights

_DOMAIN_MARGIN = 1.35
"""Wide, since the check must turn away other pictures and not other microscopes."""


@dataclass(frozen=True)
class Material:
    task: Task
    examples: Sequence[Example]
    real: data.Images
    inputs: Views
    """What the branch takes, for each real image."""
    tokens: Floats
    """The frozen backbone's class token for each."""
    simulated_tokens: Floats
    simulated_kinds: Rows


def domain_of(network: architectures.Classifier, material: Material, rows: Rows) -> DomainCheck:
    classes = np.array(material.task.classes)
    # Twenty frames of a group are enough: more would shrink the domain around long recordings.
    members: dict[str, list[int]] = {}
    for row in np.random.default_rng(0).permutation(rows):
        members.setdefault(material.examples[row].group, []).append(row)
    kept = np.array([row for group in members.values() for row in group[:20]])
    kinds = np.concatenate(
        [
            classes[infer(network.branch, material.inputs, kept).argmax(axis=1)],
            classes[material.simulated_kinds],
        ]
    )
    examples = [material.examples[row] for row in kept]
    origins: list[str | None] = [example.source for example in examples]
    if len(set(origins)) < 3:  # With too few sources to leave one out, groups stand in for them.
        thirds = splits.assign_folds([e.group for e in examples], kinds[: len(kept)].tolist(), 3, 0)
        origins = [str(third) for third in thirds]
    origins += [None] * len(material.simulated_tokens)
    inside = np.flatnonzero(kinds != NOT_AN_EMBRYO)
    stacked = np.concatenate([material.tokens[kept], material.simulated_tokens])
    origins = [origins[row] for row in inside]
    return fit_domain(stacked[inside], kinds[inside].tolist(), origins, margin=_DOMAIN_MARGIN)


def temperature_of(material: Material, logits: Floats, among: NDArray[np.bool_]) -> float:
    """Fitted on the headline scale, with the weights that it is scored by."""
    task, real = material.task, material.real
    scale = next(iter(task.scales.values()))
    coarse = np.array([scale.get(name, "") for name in task.classes])
    labels = [set(coarse[admitted]) for admitted in real.admitted]
    rows = [row for row in np.flatnonzero(among & real.located).tolist() if len(labels[row]) == 1]
    if not rows:
        raise EmbryonodeError(
            f"No image that is set aside has an exact `{task.label}` to calibrate on."
        )
    truths = [min(labels[row]) for row in rows]
    weights = balanced_weights(truths, [material.examples[row].embryo for row in rows])
    return fit_temperature(logits[rows], np.array(truths)[:, None] == coarse, weights)
