"""Trains on some patients and reads the others, until every image has been read unseen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from torch import nn

from embryonode.sdk import Floats
from embryonode.sdk.training import DomainCheck, Run, splits
from embryonode_plugins.gardner.judgement import Skill
from embryonode_plugins.gardner.reading import Reading
from embryonode_plugins.gardner.scale import CRITERIA
from embryonode_plugins.gardner.training import domains
from embryonode_plugins.gardner.training.material import Flags, Material, Rows
from embryonode_plugins.gardner.training.overlap import dice
from embryonode_plugins.gardner.training.trials import Trial
from embryonode_plugins.gardner.training.views import Views

ALWAYS_LEARNT, NEVER_LEARNT = -1, -2


class Learner(Protocol):
    @property
    def skills(self) -> Mapping[str, Skill]: ...

    def inputs(self, rows: Rows) -> Floats:
        """As its networks take them."""

    def learn(self, learnt: Flags, scored: Rows, run: Run, what: str) -> tuple[nn.Module, Floats]:
        """A network to serve, and its outputs for the scored rows."""


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    domain: DomainCheck
    microscopes: domains.Microscopes
    learnt: Flags


def deal(material: Material, groups: Sequence[str], apart: Flags, folds: int, seed: int) -> Rows:
    """Each row's fold. Simulated images are always learnt, and those kept `apart` never."""
    dealt = np.where(apart, NEVER_LEARNT, ALWAYS_LEARNT)
    rows = np.flatnonzero(material.is_real & ~apart).tolist()
    strata = [
        f"{material.examples[row].source} {[material.admitted[c][row].tolist() for c in CRITERIA]}"
        for row in rows
    ]
    dealt[rows] = splits.assign_folds([groups[row] for row in rows], strata, folds, seed)
    return dealt


def validate(
    learner: Learner, material: Material, views: Views, deals: Sequence[Rows], run: Run
) -> tuple[Trained, list[Trial]]:
    """With `run.folds` the last model learns every fold; without, it leaves out fold 0."""
    trials: list[Trial] = []

    def train(repeat: int, left_out: Sequence[int], what: str) -> Trained:
        folds = deals[repeat]
        scored = np.isin(folds, left_out)
        learnt = ~scored & (folds != NEVER_LEARNT) & material.usable
        rows = np.flatnonzero(scored & ~material.is_kind("morula"))
        network, outputs = learner.learn(learnt, rows, replace(run, seed=run.seed + repeat), what)
        domain = domains.blastocyst_domain(material, views, learnt)
        microscopes = domains.microscope_domain(material, views, learnt)
        distances = domains.distances(views, rows, domain, microscopes)
        readings = [Reading(*each) for each in zip(outputs, *distances, strict=True)]
        for row, trial in zip(rows, _trials(material, rows, readings, learner), strict=True):
            trials.append(replace(trial, repeat=repeat, fold=int(folds[row])))
        return Trained(network, domain, microscopes, learnt)

    for repeat in range(len(deals)):
        for fold in range(run.folds):
            train(repeat, [fold], f"fold {fold + 1} of {run.folds}, seed {run.seed + repeat}")
    return train(0, [NEVER_LEARNT] if run.folds else [0, NEVER_LEARNT], "the model"), trials


def _trials(
    material: Material, rows: Rows, readings: Sequence[Reading], learner: Learner
) -> Iterator[Trial]:
    for row, reading in zip(rows.tolist(), readings, strict=True):
        example, window, overlap = material.examples[row], material.real.windows[row], None
        if example.regions.get("icm") and (outline := reading.icm_outline()) is not None:
            found = np.asarray(outline * window.side + (window.left, window.top), np.float32)
            overlap = dice(found, example.regions["icm"])
        usable = reading if material.usable[row] else None
        yield Trial(example, material.labels[row], usable, learner.skills, overlap)
