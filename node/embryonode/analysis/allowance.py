"""How much of a worker's time is left, so that one plugin cannot use up the others'."""

import math
import time
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Allowance:
    ends_at: float = math.inf
    """When the worker is killed, by `time.monotonic`, which all processes share."""
    patience: float = 1
    """Multiplies each plugin's time limit, in a worker that gets no fair share of the processor."""

    def seconds_for(self, limit_seconds: float) -> float:
        """Half of what is left at most, so that there is always time for those who come after."""
        return min(limit_seconds * self.patience, (self.ends_at - time.monotonic()) / 2)


ALLOWANCE = ContextVar("allowance", default=Allowance())  # noqa: B039
