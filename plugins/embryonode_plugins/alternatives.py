"""The one rule for which values a classifier cannot exclude."""

import numpy as np
from numpy.typing import ArrayLike

_EXCLUDED_BELOW = 0.1
"""Values become alternatives until those that are left hold less than this probability."""


def count_alternatives(chances: ArrayLike) -> int:
    """`chances` begins with the reported value's, and goes on from the likeliest."""
    return int((np.cumsum(chances) < 1 - _EXCLUDED_BELOW).sum())
