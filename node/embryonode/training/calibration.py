"""Fits what makes a classifier honest: its temperature, and the edge of its domain."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.covariance import LedoitWolf

from embryonode.models.bundle import DomainCheck
from embryonode.sdk import Floats

_DOMAIN_QUANTILE = 0.99
_DOMAIN_MARGIN = 1.1


def fit_temperature(
    logits: Floats, admitted: NDArray[np.bool_], weights: NDArray[np.float64]
) -> float:
    """Minimises the best answer's Brier score, which wrong labels sway less than the log loss."""
    right = admitted[np.arange(len(logits)), logits.argmax(axis=1)]
    chosen = np.where(right[:, None], admitted, logits == logits.max(axis=1, keepdims=True))

    def brier(temperature: float) -> float:
        confidence = (softmax(logits / temperature, axis=1) * chosen).sum(axis=1)
        return float(weights @ (confidence - right) ** 2)

    # Never sharper than trained: a small, easy validation set must not make a model bolder.
    return round(float(minimize_scalar(brier, bounds=(1, 6), method="bounded").x), 3)


def fit_domain(
    tokens: Floats,
    kinds: Sequence[str],
    origins: Sequence[str | None],
    quantile: float = _DOMAIN_QUANTILE,
    margin: float = _DOMAIN_MARGIN,
) -> DomainCheck:
    """Each kind of image gets a mean. The edge is where images of an unseen origin end.

    An origin of None, such as the simulator, is always among those seen.
    """
    kind, origin = np.array(kinds), np.array(origins, object)
    distances: list[float] = []
    for left_out in sorted(set(filter(None, origins))):
        rest = _unit_domain(tokens[origin != left_out], kind[origin != left_out])
        own = [rest.strangeness(token) for token in tokens[origin == left_out]]
        distances.append(float(np.quantile(own, quantile)))
    check, edge = _unit_domain(tokens, kind), np.float32(margin * np.median(distances))
    return DomainCheck(check.whitening / edge, check.means / edge)


def _unit_domain(tokens: Floats, kinds: NDArray[np.str_]) -> DomainCheck:
    names, index = np.unique(kinds, return_inverse=True)
    means = np.array([tokens[index == each].mean(axis=0) for each in range(len(names))])
    precision = LedoitWolf(assume_centered=True).fit(tokens - means[index]).precision_
    whitening = np.linalg.cholesky(precision).astype(np.float32)
    return DomainCheck(whitening, means @ whitening)
