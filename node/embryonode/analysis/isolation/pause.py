"""Leaves alone, for a while, a plugin that keeps taking its process down."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from embryonode.sdk.offers import PluginError

_IN_A_ROW = 3
_SHORTEST_SECONDS, _LONGEST_SECONDS = 60, 3600


@dataclass
class Pause:
    clock: Callable[[], float] = time.monotonic
    _faults: int = 0
    _until: float = -math.inf
    _cause: str = ""

    def check(self) -> None:
        if self.clock() < self._until:
            raise PluginError(
                f"It is paused after failing {_IN_A_ROW} times in a row, and will be tried again "
                f"on a later embryo. {self._cause}"
            )

    def note_answer(self) -> None:
        self._faults = 0

    def note_fault(self, cause: str, lost_seconds: float) -> None:
        """The pause is ten times what the fault cost, and doubles with each further one."""
        self._faults, self._cause = self._faults + 1, cause
        if self._faults >= _IN_A_ROW:
            doubling = 2 ** min(self._faults - _IN_A_ROW, 8)
            seconds = max(_SHORTEST_SECONDS, 10 * lost_seconds) * doubling
            self._until = self.clock() + min(seconds, _LONGEST_SECONDS)
