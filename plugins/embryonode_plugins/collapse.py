"""Tells the frames in which a blastocyst has collapsed from those in which it can be judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embryonode.sdk import Floats, TimePoint, UnreadableTimePointError

NEAR_HOURS = 2
COLLAPSED = "The blastocyst has collapsed. Assess it again once it has expanded."
_OFFSETS_HOURS = (-8, -6, -4, -3, -2, -1, 0, 1, 2)
"""The early ones show the size from which a blastocyst may have collapsed."""
_USUAL_SPACING_HOURS = 0.25
_COLLAPSED_BELOW = 0.9
"""As a share of the area that the blastocyst had reached."""


@dataclass(frozen=True)
class Measured:
    """Frames that are fit to judge, in order: each one's position, and its hours from the time."""

    whole: dict[int, float]
    collapsed: dict[int, float]


def measure(points: Sequence[TimePoint], at_hours: float | None = None) -> Measured:
    """Around that time, or else the last point. Empty if no frame near it is fit to judge."""
    hours = np.array([point.hours for point in points], float)
    untimed = np.isnan(hours).any()
    if untimed:  # Only their order is known. These hours are never reported.
        hours = _USUAL_SPACING_HOURS * np.arange(len(points))
    target = hours[-1] if at_hours is None else at_hours
    # Whole hours, so that a recording that has grown picks the frames that it did before.
    wanted = [target, *(np.floor(target) + _OFFSETS_HOURS)]
    nearest = sorted({int(np.abs(hours - hour).argmin()) for hour in wanted})
    within = (i for i in nearest if _OFFSETS_HOURS[0] - 1 <= hours[i] - target <= NEAR_HOURS)
    areas = {index: area for index in within if (area := _area_px(points[index]))}
    measured = Measured({}, {})
    if any(abs(hours[index] - target) <= NEAR_HOURS for index in areas):
        for index, is_shrunken in zip(areas, collapses([*areas.values()]), strict=True):
            group = measured.collapsed if is_shrunken else measured.whole
            group[index] = float(hours[index] - target)
    if untimed:  # An earlier image may be days older, so only one can stand for the end.
        return Measured(dict(list(measured.whole.items())[-1:]), measured.collapsed)
    return measured


def collapses(areas: Sequence[float]) -> list[bool]:
    """A blastocyst only grows, so one that is smaller than it was has collapsed."""

    def reached(before: Sequence[float]) -> float:
        # The second largest, so that one outline which strayed cannot condemn the rest.
        return sorted(before)[-2] if len(before) > 2 else min(before, default=0)

    return [area < _COLLAPSED_BELOW * reached(areas[:index]) for index, area in enumerate(areas)]


def _area_px(point: TimePoint) -> float:
    """Zero for a frame that is not fit to judge."""

    def compute() -> Floats:
        try:
            location = point.location()
        except UnreadableTimePointError:
            return np.zeros(1, np.float32)
        return np.array([0 if location.fault else location.area_px], np.float32)

    return float(point.remember("area-if-fit", compute)[0])
