"""When the 2025 Istanbul consensus expects each stage (its table 1), in hours post insemination.

It gives medians without a spread. None of these hours is a limit of normality.
"""

from typing import NamedTuple

from embryonode.domain.embryo import InseminationMethod
from embryonode.domain.results import Citation

CITATION = Citation(
    id="istanbul-2025",
    source="Coticchio G, Ahlström A, Arroyo G, et al. The Istanbul consensus update: a revised "
    "ESHRE/ALPHA consensus on oocyte and embryo static and dynamic morphological assessment. "
    "Hum Reprod 2025;40(6):989-1035. doi:10.1093/humrep/deaf021",
)


class Hours(NamedTuple):
    icsi: float
    ivf: float

    def span(self, method: InseminationMethod | None) -> tuple[float, float]:
        """The method's hour twice or, where the method is unknown, the earlier and the later."""
        if method is None:
            return min(self), max(self)
        hours = self.icsi if method == "icsi" else self.ivf
        return hours, hours


MEDIANS = {
    "t2": Hours(26, 27),
    "t4": Hours(38, 39),
    "t8": Hours(57, 58),
    "tM": Hours(89, 91),
    "tB": Hours(108, 107),
    "tEB": Hours(113, 113),
}
"""By finding code. The consensus has none for t3, t5 or tSB, nor for days 6 and 7."""


class Check(NamedTuple):
    """The best moment to catch a stage, give or take an hour."""

    name: str
    stage: str
    hours: Hours


CHECKS = (
    Check("fertilisation", "1-cell", Hours(16.5, 16.5)),  # Given as 16 to 17 h.
    Check("early cleavage", "2-cell", Hours(31, 32)),
    Check("day-2", "4-cell", Hours(43, 45)),
    Check("day-3", "8+-cell", Hours(63, 65)),
    Check("day-4", "morula", Hours(93, 95)),
    Check("day-5", "blastocyst", Hours(108, 108)),
)
