"""An embryo whose stage and daily model are scripted, to test the rules apart from any weights."""

from dataclasses import dataclass, field
from math import log

import numpy as np

from embryonode.sdk import STANDARD_FINDINGS, Finding, Location, UnreadableTimePointError
from embryonode_plugins.blastocyst import register_findings
from embryonode_plugins.blastocyst.analyser import Blastocyst
from embryonode_plugins.blastocyst.learnt import RATE_HOURS, Cutoff, Learnt, Odds, StageTiming

_DEFINITIONS = {each.code: each for each in (*STANDARD_FINDINGS, *register_findings())}


def _timing(early, late, remaining):
    lines = tuple((log(remaining * share), 0.0) for share in (0.5, 1, 2))
    sharper = tuple((log(remaining * share), 0.0, 0.0) for share in (0.8, 1, 1.25))
    return StageTiming(usual_hours=(early, late), from_hour=lines, from_entry=sharper)


TIMINGS = {
    "1-cell": _timing(0, 34, 80),
    "2-cell": _timing(18, 54, 70),
    "3-cell": _timing(20, 60, 62),
    "4-cell": _timing(22, 76, 56),
    "5-7-cell": _timing(30, 100, 44),
    "8+-cell": _timing(38, 122, 30),
    "morula": _timing(58, 140, 8),
}


def odds(rate=0.6, slope=1.0, beats=(), selected=False):
    cutoffs = {day: Cutoff(slope=slope, beats_base_rate=day in beats) for day in range(1, 7)}
    return Odds(base_rates=(rate,) * len(RATE_HOURS), cutoffs=cutoffs, selected=selected)


@dataclass
class Frame:
    index: int
    hours: float | None
    flaw: str | None = None
    examined: bool = False

    def location(self):
        self.examined = True
        if self.flaw == "unreadable":
            raise UnreadableTimePointError("It is cut short.")
        return Location(np.zeros((0, 2), np.float32), "dark" if self.flaw == "dark" else None)

    def remember(self, key, compute):
        return compute()


@dataclass
class Scripted:
    """The embryo and its model in one. The model attends more to each later day."""

    time_points: list
    findings: dict
    odds: Odds | None = field(default_factory=odds)
    logit: float = 1.0
    fingerprint = "scripted"

    @property
    def extras(self):
        return Learnt(odds=self.odds, timings=TIMINGS, backbone="none").model_dump(mode="json")

    def skim(self, look, points):
        return [look(point) for point in points]

    def model(self, bundle):
        return self

    def strangeness(self, frame):
        return 2 if frame.flaw == "strange" else 0.5

    def input_of(self, frame):
        return np.ones((3, 2), np.float32)

    def run(self, days):
        attention = days[:, 0] * np.arange(1, 8)
        return np.array([self.logit, *attention / attention.sum()])

    def analyse(self):
        found = {finding.code: finding for finding in Blastocyst().analyse(self)}
        for code, finding in found.items():
            _DEFINITIONS[code].check(finding)
        return found


def embryo(hours, stage, *others, alternatives=(), flaws=None, last=-1, **model):
    frames = [Frame(i, hour, (flaws or {}).get(hour)) for i, hour in enumerate(hours)]
    seen = Finding(
        code="stage",
        value=stage,
        confidence=0.6 if alternatives else 0.95,
        alternatives=alternatives,
        at_hours=frames[last].hours,
        evidence=(frames[last].index,),
    )
    return Scripted(frames, {each.code: each for each in (seen, *others)}, **model)


def event(code, early, late):
    return Finding(code=code, value=(early + late) / 2, interval=(early, late))
