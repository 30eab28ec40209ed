"""Scores each image with a model, a temperature and a domain check that never saw its group."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from embryonode.sdk.training import (
    DomainCheck,
    EmbryonodeError,
    Run,
    fit_domain,
    fit_temperature,
    splits,
)
from embryonode_plugins.quality.task import GOOD, POOR
from embryonode_plugins.quality.training.head import summaries
from embryonode_plugins.quality.training.material import Candidate, Doubles, Mask, Material, Rows

_FEWEST_GROUPS = 5
_ALWAYS_LEARNT = -1
_EXPANSION_PENALTY = 1000
_DOMAIN_QUANTILE = 0.85
"""Before the margin. Any higher, and spoilt images push the edge out past other microscopes."""


@dataclass(frozen=True)
class Validation:
    material: Material
    fold: Rows
    """Held-out images form a last fold, which is never learnt."""
    folds: int
    run: Run

    @classmethod
    def of(cls, material: Material, folds: int, run: Run) -> "Validation":
        groups, good, real = material.groups, material.images.good, material.is_real
        held_out = np.isin(groups, groups[real][splits.named(material.examples, run.hold_out)])
        dealt = real & ~held_out
        for name, members in ((GOOD, good), (POOR, ~good)):
            if (count := len(set(groups[dealt & members & material.is_fit]))) < _FEWEST_GROUPS:
                raise EmbryonodeError(
                    f"Usable `{name}` images come from {count} patients or embryos. Training and "
                    f"scoring on separate ones needs at least {_FEWEST_GROUPS}."
                )
        strata = [f"{a} {b}" for a, b in zip(material.sources[dealt], good[dealt], strict=True)]
        fold = np.where(held_out, folds, _ALWAYS_LEARNT)
        fold[dealt] = splits.assign_folds(groups[dealt].tolist(), strata, folds, run.seed)
        return cls(material, fold, folds, run)

    @property
    def is_dealt(self) -> Mask:
        return self.material.is_real & (self.fold < self.folds)

    def learnt(self, without: Mask | None = None) -> Rows:
        usable = self.material.is_fit & (self.fold < self.folds)
        return np.flatnonzero(usable if without is None else usable & ~without)

    def log_odds(self, candidate: Candidate) -> Doubles:
        images, run = self.material.images, self.run
        return self._out_of_fold(
            lambda learnt, scored: candidate.log_odds(
                candidate.learn(images, learnt, run), images, scored, run
            )
        )

    def chances(self, log_odds: Doubles) -> Doubles:
        return self._out_of_fold(
            lambda learnt, scored: expit(log_odds[scored] / self.temperature(log_odds, learnt))
        )

    def temperature(self, log_odds: Doubles, rows: Rows) -> float:
        rows, images = rows[self.material.is_real[rows]], self.material.images
        logits = np.outer(log_odds[rows], [-0.5, 0.5]).astype(np.float32)
        admitted = np.column_stack([~images.good[rows], images.good[rows]])
        return fit_temperature(logits, admitted, images.weights[rows])

    def domain(self, rows: Rows) -> DomainCheck:
        """Each source has a mean. The edge is where new embryos of these same sources end."""
        material = self.material
        thirds = splits.origins(material.groups[rows].tolist(), 3)
        real = material.is_real[rows]
        origins = [third if each else None for third, each in zip(thirds, real, strict=True)]
        tokens = summaries(material.images, self.run)[0]
        return fit_domain(tokens[rows], material.sources[rows].tolist(), origins, _DOMAIN_QUANTILE)

    def is_strange(self) -> Mask:
        return self._out_of_fold(self.strangeness) > 1

    def strangeness(self, learnt: Rows, scored: Rows) -> Doubles:
        domain, tokens = self.domain(learnt), summaries(self.material.images, self.run)[0]
        return np.array([domain.strangeness(token) for token in tokens[scored]])

    def expansions(self) -> Doubles | None:
        """Estimated by a regression that sees expansion grades and no quality, if there are any."""
        grades, rings = self.material.expansions, summaries(self.material.images, self.run)[1]
        graded = self.learnt(without=np.isnan(grades))
        if len(set(self.fold[graded]) - {_ALWAYS_LEARNT}) < 2:
            return None

        def estimate(learnt: Rows, scored: Rows) -> Doubles:
            rows = np.intersect1d(learnt, graded)
            regression = make_pipeline(StandardScaler(), Ridge(_EXPANSION_PENALTY))
            return np.asarray(regression.fit(rings[rows], grades[rows]).predict(rings[scored]))

        return self._out_of_fold(estimate)

    def _out_of_fold(self, score: Callable[[Rows, Rows], Doubles]) -> Doubles:
        """NaN for the simulated images, which are never scored."""
        scores = np.full(len(self.fold), np.nan)
        for number in np.unique(self.fold[self.material.is_real]):
            scored = self.fold == number
            scores[scored] = score(self.learnt(without=scored), np.flatnonzero(scored))
        return scores
