"""What a bundle holds beside the network. Training writes these, and serving reads them."""

import math
from pathlib import Path

import numpy as np

from embryonode.sdk import Frozen
from embryonode_plugins.blastocyst.days import END_OF_DAY_6_HOURS, day_of

NAME = "blastocyst"
BUNDLE = Path(__file__).with_name("model")
COVERAGE = 0.9
RATE_HOURS = np.arange(0, END_OF_DAY_6_HOURS + 1, 4)
_SUREST = 0.99
Line = tuple[float, ...]
"""A constant, and a coefficient for each hour that is given."""


class Cutoff(Frozen):
    """How far the network is believed when the images end on one day."""

    centre: float = 0
    slope: float = 0
    beats_base_rate: bool = False


class Odds(Frozen):
    base_rates: tuple[float, ...]
    """At each of `RATE_HOURS`: of the embryos with no cavity yet, the share that formed one."""
    cutoffs: dict[int, Cutoff]
    selected: bool
    """Most of its embryos are Nantes's, which were chosen for annotation after they developed."""

    def base_rate(self, hours: float) -> float:
        return float(np.interp(hours, RATE_HOURS, self.base_rates))

    def cutoff(self, hours: float) -> Cutoff:
        return self.cutoffs.get(day_of(hours), Cutoff())

    def probability(self, logit: float, hours: float) -> float:
        """The base rate, moved by as much as the network earned on embryos that it had not seen."""
        rate, cutoff = self.base_rate(hours), self.cutoff(hours)
        log_odds = math.log(rate / (1 - rate)) + cutoff.slope * (logit - cutoff.centre)
        return min(max((1 + math.tanh(log_odds / 2)) / 2, 1 - _SUREST), _SUREST)


class StageTiming(Frozen):
    """The way from one stage to blastulation."""

    usual_hours: tuple[float, float]
    """Hardly any embryo was at this stage earlier or later."""
    from_hour: tuple[Line, Line, Line]
    """The early bound, median and late bound of the logarithm of the hours that remain."""
    from_entry: tuple[Line, Line, Line] | None
    """The same, given also the hour at which the stage began."""

    def expect(self, hours: float, entered: float | None = None) -> tuple[float, float, float]:
        """The early bound, median and late bound of tSB. All lie after `hours`."""
        if entered is None or self.from_entry is None:
            logs = np.array(self.from_hour) @ (1, hours)
        else:
            logs = np.array(self.from_entry) @ (1, hours, entered)
        early, median, late = hours + np.exp(np.sort(logs))
        return float(early), float(median), float(late)


class Learnt(Frozen):
    odds: Odds | None
    """None for a model that reproduces the paper: it was not trained to forecast."""
    timings: dict[str, StageTiming]
    """By stage."""
    backbone: str
