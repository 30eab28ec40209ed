"""Chooses the frames to grade: near the assessment time, uncollapsed and in focus."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from embryonode.sdk import Floats, Pixels, TimePoint, UnreadableTimePointError

_NEAR_HOURS = 2
_OFFSETS_HOURS = (-8, -6, -4, -3, -2, -1, 0, 1, 2)
"""The early ones show the size from which a blastocyst may have collapsed."""
_USUAL_SPACING_HOURS = 0.25
_COLLAPSED_BELOW = 0.9
"""As a share of the area that the blastocyst had reached."""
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
    hours = np.array([point.hours for point in points], float)
    if np.isnan(hours).any():  # Only their order is known. These hours are never reported.
        hours = _USUAL_SPACING_HOURS * np.arange(len(points))
    target = hours[-1] if at_hours is None else at_hours
    # Whole hours, so that a recording that has grown picks the frames that it did before.
    wanted = [target, *(np.floor(target) + _OFFSETS_HOURS)]
    nearest = sorted({int(np.abs(hours - hour).argmin()) for hour in wanted})
    within = (i for i in nearest if _OFFSETS_HOURS[0] - 1 <= hours[i] - target <= _NEAR_HOURS)
    looks = {index: look for index in within if (look := _look(points[index])).any()}
    if not any(abs(hours[index] - target) <= _NEAR_HOURS for index in looks):
        return Selection([])
    shrunken = collapses([float(area) for area, _ in looks.values()])
    whole = [index for index, is_shrunken in zip(looks, shrunken, strict=True) if not is_shrunken]
    anchor = min(whole, key=lambda index: abs(hours[index] - target))
    near = [index for index in whole if abs(hours[index] - hours[anchor]) <= _NEAR_HOURS]
    near.sort(key=lambda index: -looks[index][1])
    sharp = [index for index in near if looks[index][1] >= _SOFT_BELOW * looks[near[0]][1]]
    passed = [i for i in looks if i not in whole and hours[i] >= hours[anchor] - _NEAR_HOURS]
    return Selection([points[i] for i in sharp[:_MOST_FRAMES]], [points[i] for i in passed])


def collapses(areas: Sequence[float]) -> list[bool]:
    """A blastocyst only grows, so one that is smaller than it was has collapsed."""

    def reached(before: Sequence[float]) -> float:
        # The second largest, so that one outline which strayed cannot condemn the rest.
        return sorted(before)[-2] if len(before) > 2 else min(before, default=0)

    return [area < _COLLAPSED_BELOW * reached(areas[:index]) for index, area in enumerate(areas)]


def focus(crop: Pixels) -> float:
    """Contrast at the scale of membranes, as a share of the brightness, inside the embryo."""
    small = cv2.resize(crop, (160, 160), interpolation=cv2.INTER_AREA).astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(small, (0, 0), sigma)[36:-36, 36:-36] for sigma in (0.7, 2))
    return float(np.std(fine - coarse) / (coarse.mean() + 1))


def _look(point: TimePoint) -> Floats:
    """The area in pixels and the focus; zeros for a frame that is not fit to judge."""

    def compute() -> Floats:
        try:
            location = point.location()
            look = (0, 0) if location.fault else (location.area_px, focus(point.crop()))
        except UnreadableTimePointError:
            look = (0, 0)
        return np.array(look, np.float32)

    return point.remember("gardner-area-and-focus", compute)
