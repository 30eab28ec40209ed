"""Which frames CoSTeM sees, in training as in serving: 64 slots, 2 h apart from 16 h."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Frozen

SLOT_HOURS = 16.0 + 2 * np.arange(64)
LAYERS = (3, 6, 9, 12)
"""Those of the backbone that the bypass adapters read."""
MISSING = -1
Slots = NDArray[np.intp]
"""For each slot, the position of its frame, or `MISSING`."""


def fill_slots(hours: Sequence[float]) -> Slots:
    """Each slot takes the nearest frame from 1 h before it until just under 1 h after it."""
    offsets = np.asarray(hours) - SLOT_HOURS[:, None]
    distance = np.where((offsets >= -1) & (offsets < 1), np.abs(offsets), np.inf)
    return np.where(np.isfinite(distance.min(axis=1)), distance.argmin(axis=1), MISSING)


class Coverage(Frozen):
    """The least that a recording must show, because the model has learnt from none with less."""

    frames: int
    from_hours: float
    until_hours: float

    @classmethod
    def of(cls, recordings: Sequence[Slots]) -> "Coverage":
        """The scantest hundredth is passed over, so that one broken export sets no limit."""
        seen = [SLOT_HOURS[slots != MISSING] for slots in recordings]
        return cls(
            frames=int(np.quantile([len(hours) for hours in seen], 0.01, method="lower")),
            from_hours=np.quantile([hours[0] for hours in seen], 0.99, method="higher"),
            until_hours=np.quantile([hours[-1] for hours in seen], 0.01, method="lower"),
        )

    def shortfall(self, slots: Slots) -> str | None:
        hours = SLOT_HOURS[slots != MISSING]
        if len(hours) < self.frames or hours[0] > self.from_hours or hours[-1] < self.until_hours:
            return (
                f"it needs at least {self.frames} usable frames, 2 h or more apart, that span "
                f"{self.from_hours:g} to {self.until_hours:g} h"
            )
        return None
