"""Hours post insemination across a chart of any width."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from embryonode.web.viewing.findings import Findings

_DAY = 24
_MOST_DAYS = 10


@dataclass(frozen=True)
class Axis:
    end: int

    @classmethod
    def over(cls, embryos: Iterable[Findings]) -> Self:
        hours: list[float] = []
        for findings in embryos:
            hours += [each.finding.at_hours or 0 for each in findings.lines]
            for each in findings.timings:
                hours += [each.hours, *each.medians, *(each.line.finding.interval or ())]
        return cls(_DAY * min(max(math.ceil(max(hours, default=0) / _DAY), 2), _MOST_DAYS))

    @property
    def days(self) -> range:
        return range(0, self.end + 1, _DAY)

    def x(self, hours: float) -> str:
        return f"{min(max(hours / self.end, 0), 1):.2%}"
