"""A figure with its interval, as the card prints it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from embryonode.sdk.training import bootstrap, bracketed

Rows = NDArray[np.intp]
NONE = "none"


def with_interval(groups: Sequence[str], figure: Callable[[Rows], float], style: str) -> str:
    if np.isnan(value := figure(np.arange(len(groups)))):
        return NONE
    return f"{value:{style}}{bracketed(bootstrap(groups, figure), style)}"


def auc(labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """NaN where all have one outcome. It equals scikit-learn's, and is quicker to bootstrap."""
    if not (pairs := labels.sum() * (~labels).sum()):
        return np.nan
    test = mannwhitneyu(scores[labels], scores[~labels], method="asymptotic")
    return float(test.statistic / pairs)
