"""Chooses the frames to grade: near the assessment time, uncollapsed and in focus."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from embryonode.sdk import Floats, Pixels, TimePoint
from embryonode_plugins.collapse import NEAR_HOURS, measure

_SOFT_BELOW = 0.8
"""As a share of the sharpest frame's focus."""
_MOST_FRAMES = 3


@dataclass(frozen=True)
class Selection:
    frames: Sequence[TimePoint]
    """The sharpest first. Empty if none near the time shows an embryo that is fit to judge."""
    collapsed: Sequence[TimePoint] = ()
    """Those that were passed over for it."""


def select(points: Sequence[TimePoint], at_hours: float | None) -> Selection:
    """With None, those near the last of the points."""
    measured = measure(points, at_hours)
    if not measured.whole:
        return Selection([])
    anchor = min(measured.whole.values(), key=abs)
    near = [index for index, hour in measured.whole.items() if abs(hour - anchor) <= NEAR_HOURS]
    focuses = {index: _focus_of(points[index]) for index in near}
    near.sort(key=lambda index: -focuses[index])
    sharp = [index for index in near if focuses[index] >= _SOFT_BELOW * focuses[near[0]]]
    passed = [index for index, hour in measured.collapsed.items() if hour >= anchor - NEAR_HOURS]
    return Selection([points[i] for i in sharp[:_MOST_FRAMES]], [points[i] for i in passed])


def focus(crop: Pixels) -> float:
    """Contrast at the scale of membranes, as a share of the brightness, inside the embryo."""
    small = cv2.resize(crop, (160, 160), interpolation=cv2.INTER_AREA).astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(small, (0, 0), sigma)[36:-36, 36:-36] for sigma in (0.7, 2))
    return float(np.std(fine - coarse) / (coarse.mean() + 1))


def _focus_of(point: TimePoint) -> float:
    def compute() -> Floats:
        return np.array([focus(point.crop())], np.float32)

    return float(point.remember("gardner-focus", compute)[0])
