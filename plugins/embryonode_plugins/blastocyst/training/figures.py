"""A figure with its interval, as the card prints it."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from embryonode.sdk.training import bootstrap

Rows = NDArray[np.intp]
NONE = "none"


def with_interval(groups: Sequence[str], figure: Callable[[Rows], float], style: str) -> str:
    if np.isnan(value := figure(np.arange(len(groups)))):
        return NONE
    interval = bootstrap(groups, figure)
    bounds = f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else ""
    return f"{value:{style}}{bounds}"


def auc(labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """NaN where all have one outcome."""
    return float(roc_auc_score(labels, scores)) if 0 < labels.sum() < len(labels) else np.nan
