"""What one frame shows, before the recording is considered."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from embryonode.sdk import (
    PHASES,
    Fault,
    Floats,
    Location,
    Model,
    Prediction,
    TimePoint,
    UnreadableTimePointError,
)
from embryonode_plugins.staging.task import CLASSES, EMPTY, is_empty_well, withholds

_FAULTS = (None, *get_args(Fault))
_NO_OUTLINE = np.zeros((0, 2), np.float32)


@dataclass(frozen=True)
class Look:
    """The phases' probabilities, an empty well, or why the frame is unusable."""

    phases: Floats | None = None
    empty: float = 0
    unusable: str = ""


def look_at(model: Model, point: TimePoint) -> Look:
    def compute() -> Floats:
        fault, found = _FAULTS.index(point.location().fault), model.predict(point)
        return np.hstack([fault, found.strangeness, found.probabilities], dtype=np.float32)

    try:
        # One small entry, as it is all that a live recording keeps of most of its past.
        packed = point.remember(f"{model.fingerprint} look", compute)
    except UnreadableTimePointError as error:
        return Look(unusable=f"The image cannot be decoded. {error}")
    location = Location(_NO_OUTLINE, _FAULTS[int(packed[0])])
    prediction = Prediction(packed[2:], float(packed[1]))
    if is_empty_well(location, prediction):
        return Look(empty=float(prediction.probabilities[CLASSES.index(EMPTY)]))
    if reason := withholds(location, prediction):
        return Look(unusable=reason)
    phases = prediction.probabilities[: len(PHASES)]
    return Look(phases=phases / phases.sum())
