"""What each frame shows, before the recording is considered."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from embryonode.sdk import (
    PHASES,
    Embryo,
    Fault,
    Floats,
    Location,
    Model,
    Prediction,
    TimePoint,
    UnreadableTimePointError,
)
from embryonode_plugins.staging.decoder import Doubles
from embryonode_plugins.staging.survey import FEW_FRAMES
from embryonode_plugins.staging.task import CLASSES, EMPTY, is_empty_well, withholds

_NEAR_HOURS = 1.25
_ALIKE = 0.25
"""The share of the probability that two frames may place differently."""
_FAULTS = (None, *get_args(Fault))
_NO_OUTLINE = np.zeros((0, 2), np.float32)


@dataclass(frozen=True)
class Look:
    """The phases' probabilities, an empty well, or why the frame is unusable."""

    phases: Floats | None = None
    empty: float = 0
    unusable: str = ""


def look_at(model: Model, point: TimePoint, beside: Sequence[Look] = ()) -> Look:
    """`beside` are the frames just before and after it.

    One that says what they say is spared the domain check: left out, it would vote as they do.
    """

    def compute() -> Floats:
        fault = _FAULTS.index(point.location().fault)
        return np.hstack([fault, model.probabilities(point)], dtype=np.float32)

    def check() -> Floats:
        return np.array([model.strangeness(point)], np.float32)

    try:
        # They are small, as they are all that a live recording keeps of most of its past.
        packed = point.remember(f"{model.fingerprint} look", compute)
        location, chances = Location(_NO_OUTLINE, _FAULTS[int(packed[0])]), packed[1:]
        spared = not location.fault and _echoes(chances[: len(PHASES)], beside)
        strangeness = 0 if spared else point.remember(f"{model.fingerprint} check", check)[0]
    except UnreadableTimePointError as error:
        return Look(unusable=f"The image cannot be decoded. {error}")
    prediction = Prediction(chances, float(strangeness))
    if is_empty_well(location, prediction):
        return Look(empty=float(chances[CLASSES.index(EMPTY)]))
    if reason := withholds(location, prediction):
        return Look(unusable=reason)
    phases = chances[: len(PHASES)]
    return Look(phases=phases / phases.sum())


def _echoes(phases: Floats, beside: Sequence[Look]) -> bool:
    others = [look.phases for look in beside if look.phases is not None]
    return len(others) == 2 and any(np.abs(phases - each).sum() / 2 < _ALIKE for each in others)


class Looks(dict[int, Look]):
    """By position, for the frames of one embryo that have been examined."""

    def __init__(self, embryo: Embryo, model: Model, hours: Doubles) -> None:
        self._embryo, self._model, self._hours = embryo, model, hours

    def examine(self, indices: Sequence[int]) -> list[Floats | None]:
        points, known = self._embryo.time_points, sorted(self)

        def skimmed(point: TimePoint) -> Look:
            at = bisect(known, point.index)
            around = known[max(at - 1, 0) : at + 1]
            near = [
                i for i in around if abs(self._hours[i] - self._hours[point.index]) <= _NEAR_HOURS
            ]
            return look_at(self._model, point, [self[i] for i in near])

        # The last frame, and each of only a few, may decide the stage alone.
        voters = [i for i in indices if len(points) > FEW_FRAMES and i < len(points) - 1]
        found = self._embryo.skim(skimmed, [points[i] for i in voters])
        self.update(zip(voters, found, strict=True))
        self.update({i: look_at(self._model, points[i]) for i in indices if i not in self})
        return [self[index].phases for index in indices]

    def confirm_last(self) -> None:
        """The last usable frame may decide the stage, also where unusable ones come after it."""
        for index in sorted(self, reverse=True):
            if self[index].phases is not None:
                self[index] = look_at(self._model, self._embryo.time_points[index])
                if self[index].phases is not None:
                    return
