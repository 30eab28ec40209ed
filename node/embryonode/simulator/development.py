"""When a simulated embryo does what, and how well."""

from dataclasses import dataclass

import numpy as np

from embryonode.sdk.standard import PHASES

MOST_CELLS = 22
_EVENT_OF_CELL_COUNT = {2: "t2", 3: "t3", 4: "t4", 5: "t5", 8: "t8"}


@dataclass(frozen=True)
class Development:
    divisions: tuple[float, ...]
    """Hours at which there are first 2, 3, 4... cells."""
    compaction_start: float
    morula: float
    cavity_start: float
    full: float
    expanded: float
    hatching: float
    icm_grade: str
    te_grade: str
    fragmentation: float
    """The share of the volume that is lost to fragments."""
    arrest: float = np.inf
    """The hour after which nothing more happens."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Development":
        """A normally developing embryo, centred on the medians of the 2025 Istanbul consensus."""

        def about(hours: float, spread: float = 0.15) -> float:
            return float(hours * pace * rng.lognormal(0, spread))

        pace = rng.lognormal(0, 0.06)
        t2 = about(26, 0.07)
        t3 = t2 + about(11, 0.1)
        t4 = t3 + about(1, 0.7)
        t5 = t4 + about(12)
        third_round = t5 + np.cumsum([about(2, 0.6) for _ in range(3)])
        fourth_round = third_round[-1] + about(13) + np.cumsum(rng.exponential(1.8, MOST_CELLS - 8))
        morula = max(about(89, 0.04), third_round[-1] + 16)
        cavity_start = morula + about(9, 0.25)
        full = cavity_start + about(9, 0.25)
        expanded = full + about(5, 0.25)
        return cls(
            divisions=tuple(float(t) for t in (t2, t3, t4, t5, *third_round, *fourth_round)),
            compaction_start=morula - about(5, 0.25),
            morula=float(morula),
            cavity_start=float(cavity_start),
            full=float(full),
            expanded=float(expanded),
            hatching=float(expanded + about(16, 0.3)),
            icm_grade=str(rng.choice(["A", "B", "C"], p=[0.45, 0.4, 0.15])),
            te_grade=str(rng.choice(["A", "B", "C"], p=[0.4, 0.4, 0.2])),
            fragmentation=float(min(0.35, rng.exponential(0.07))),
        )

    @property
    def times(self) -> dict[str, float]:
        """The events that this embryo reaches, by finding code."""
        events = {code: self.divisions[n - 2] for n, code in _EVENT_OF_CELL_COUNT.items()}
        events |= {"tM": self.morula, "tSB": self.cavity_start}
        events |= {"tB": self.full, "tEB": self.expanded}
        return {code: hours for code, hours in events.items() if hours <= self.arrest}

    def phase(self, hours: float) -> str:
        return PHASES[sum(hours >= time for time in self.times.values())].name

    def cell_count(self, hours: float) -> int:
        return 1 + sum(hours >= time for time in self.divisions)

    def compaction(self, hours: float) -> float:
        """0 for round cells, 1 for a smooth mass. A morula begins at 0.6."""
        knots = (self.compaction_start, self.morula, (self.morula + self.cavity_start) / 2)
        return float(np.interp(hours, knots, (0, 0.6, 1)))

    def cavity_radius(self, hours: float) -> float:
        """As a share of the embryo's radius."""
        knots = (self.cavity_start, self.full, self.expanded, self.hatching)
        return float(np.interp(hours, knots, (0.27, 0.8, 0.88, 0.95), left=0))

    def swelling(self, hours: float) -> float:
        """The embryo's radius as a multiple of the zona's original inner radius."""
        knots = (self.cavity_start, self.full, self.expanded, self.hatching)
        return float(np.interp(hours, knots, (0.9, 1.02, 1.16, 1.5)))

    def expansion_grade(self, hours: float) -> int | None:
        """Gardner's: 1 and 2 part where the cavity is half of the volume."""
        hours = min(hours, self.arrest)
        if hours < self.cavity_start:
            return None
        if hours < self.full:
            return 1 if self.cavity_radius(hours) ** 3 < 0.5 else 2
        return 3 + (hours >= self.expanded) + (hours >= self.hatching)
