"""LIME's local linear model (Ribeiro et al. 2016): a kernel, the lasso, then least squares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from embryonode_plugins.explain.superpixels import Shown

Doubles = NDArray[np.float64]
_FOLDS = 10
_SUREST = 0.99


def perturbations(count: int, regions: int, seed: int) -> Shown:
    """Each hides every region with even odds, and is followed by its opposite.

    What two regions do only together then cancels, and is credited to neither.
    """
    drawn = np.random.default_rng(seed).random((count // 2, regions)) < 0.5
    return np.stack([drawn, ~drawn], axis=1).reshape(-1, regions)


def nearness(shown: Shown, width: float) -> Doubles:
    """exp(-D^2 / width^2), where D is the cosine distance from the whole image."""
    return np.asarray(np.exp(-(((1 - np.sqrt(shown.mean(axis=1))) / width) ** 2)))


def r_squared(chances: Doubles, guesses: Doubles, weights: Doubles) -> float:
    spread = weights @ (chances - np.average(chances, weights=weights)) ** 2
    return float(1 - weights @ (chances - guesses) ** 2 / spread) if np.ptp(chances) else 0.0


@dataclass(frozen=True)
class Surrogate:
    intercept: float
    slopes: Doubles
    in_log_odds: bool

    def __call__(self, shown: Shown) -> Doubles:
        scores = self.intercept + shown @ self.slopes
        return np.asarray((1 + np.tanh(scores / 2)) / 2 if self.in_log_odds else scores)

    def effects(self, shown: Shown, weights: Doubles) -> Doubles:
        """What showing each region adds to the probability, on average near the image."""
        alone = np.eye(len(self.slopes), dtype=bool)
        gains = [self(shown | region) - self(shown & ~region) for region in alone]
        return np.asarray(np.average(gains, axis=1, weights=weights))


def fit(shown: Shown, chances: Doubles, weights: Doubles) -> Surrogate:
    """Linear in the probability or, where that saturates and this fits better, in its log odds."""
    bounded = chances.clip(1 - _SUREST, _SUREST)
    candidates = (
        Surrogate(*_line(shown, chances, weights), in_log_odds=False),
        Surrogate(*_line(shown, np.log(bounded / (1 - bounded)), weights), in_log_odds=True),
    )
    return max(candidates, key=lambda each: r_squared(chances, each(shown), weights))


def fidelity(shown: Shown, chances: Doubles, weights: Doubles) -> float:
    """Each perturbation is predicted by a fit that saw neither it nor its opposite."""
    folds, guesses = np.arange(len(shown)) // 2 % _FOLDS, np.empty_like(chances)
    for held in (folds == fold for fold in range(_FOLDS)):
        guesses[held] = fit(shown[~held], chances[~held], weights[~held])(shown[held])
    return r_squared(chances, guesses, weights)


def _line(shown: Shown, targets: Doubles, weights: Doubles) -> tuple[float, Doubles]:
    from sklearn.linear_model import LassoLarsIC

    middle, level = (np.average(each, axis=0, weights=weights) for each in (shown, targets))
    root, slopes = np.sqrt(weights), np.zeros(shown.shape[1])
    inputs, outputs = (shown - middle) * root[:, None], (targets - level) * root
    if np.ptp(targets):
        unit = outputs / outputs.std()
        # The floor is for an analyser that is exactly linear, and so leaves no noise to go by.
        noise = max(np.var(unit - inputs @ np.linalg.lstsq(inputs, unit)[0]), 1e-4)
        lasso = LassoLarsIC("aic", fit_intercept=False, noise_variance=noise).fit(inputs, unit)
        kept = lasso.coef_ != 0
        slopes[kept] = np.linalg.lstsq(inputs[:, kept], outputs)[0]
    return float(level - middle @ slopes), slopes
