"""The days of culture, and how an embryo's daily images become one input of the network."""

import math

import numpy as np
from numpy.typing import ArrayLike

from embryonode.sdk import Floats

DAYS = range(1, 8)
END_OF_DAY_6_HOURS = 144.0
"""Six whole days: a local default."""


def check_hours(day: int) -> float:
    """The morning check: 44, 68, 92 and 116 h are those of the 2011 Istanbul consensus."""
    return 24.0 * day - 4


def day_of(hours: float) -> int:
    """The day whose check is nearest."""
    return min(max(math.floor((hours - check_hours(0)) / 24 + 0.5), DAYS[0]), DAYS[-1])


def pack(descriptors: Floats, hours: ArrayLike) -> Floats:
    """For each day: 1, the image's offset from the check, and its descriptor.

    A day whose hour is NaN has no image, and is all zeros. Any axes may precede that of the days.
    """
    offsets = (np.asarray(hours, np.float32) - [check_hours(day) for day in DAYS])[..., None] / 12
    rows = np.concatenate([np.ones_like(offsets), offsets, descriptors], axis=-1, dtype=np.float32)
    return np.where(np.isnan(offsets), np.float32(0), rows)
