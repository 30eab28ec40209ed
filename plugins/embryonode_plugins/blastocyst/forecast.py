"""The answer while no cavity is visible: how likely one is, and when."""

import math
from collections.abc import Mapping

from embryonode.sdk import Finding
from embryonode_plugins.blastocyst.daily import Reading
from embryonode_plugins.blastocyst.days import day_of
from embryonode_plugins.blastocyst.findings import EXPECTED_TSB, PROBABILITY
from embryonode_plugins.blastocyst.learnt import COVERAGE, Odds, StageTiming
from embryonode_plugins.blastocyst.sighting import Sighting

VERDICTS = {True: "beats the base rate", False: "does not beat the base rate"}
"""The rationale looks for the second in the note."""
_SELECTED = "Those were a selected group: in a laboratory, even odds cannot be excluded."


def probability(sighting: Sighting, hours: float, reading: Reading, odds: Odds) -> Finding:
    value, rate = round(odds.probability(reading.logit, hours), 2), odds.base_rate(hours)
    earned = odds.cutoff(hours).beats_base_rate
    alternatives = [] if earned else _not_excluded(value, rate, odds.selected)
    notes = [
        f"On day {day_of(hours)} this model {VERDICTS[earned]} of {rate:.1%} among the embryos "
        "that it learnt from.",
        _SELECTED if odds.selected else "",
        "The images do not move the forecast from that rate." if abs(value - rate) < 0.01 else "",
        reading.in_words,
    ]
    if sighting.is_doubtful:
        alternatives.append(1.0)
        notes.insert(0, "A cavity may already be visible.")
    days = sorted(reading.days, key=lambda day: -reading.attention[day])
    return Finding(
        code=PROBABILITY,
        value=value,
        at_hours=hours,
        alternatives=tuple(alternatives),
        evidence=tuple(reading.days[day] for day in days),
        weights=tuple(round(reading.attention[day], 3) for day in days),
        note=" ".join(filter(None, notes)),
    )


def _not_excluded(value: float, rate: float, selected: bool) -> list[float]:
    """The base rate and, if that is a selected group's, even odds.

    An alternative cannot equal the value, but without any the forecast would pass as sure.
    """
    others = dict.fromkeys((round(rate, 2), 0.5) if selected else (round(rate, 2),))
    return [each for each in others if each != value] or [round(value - 0.01, 2)]


def expected_tsb(sighting: Sighting, hours: float, timings: Mapping[str, StageTiming]) -> Finding:
    """The interval spans every stage, and every hour of entering it, that staging leaves open."""
    stage, forecasts = str(sighting.stage.value), []
    for each in sighting.stages_before_cavity:
        early, late = timings[each].usual_hours
        if early <= hours <= late:
            entry = sighting.entry(each) if each == stage else None
            bounds = (float(entry.value or 0), *(entry.interval or ())) if entry else (None,)
            forecasts += [timings[each].expect(hours, entered) for entered in bounds]
    note = f"If it blastulates. From the {stage} stage at {hours:.0f} h"
    if entry := sighting.entry(stage):
        note += f" and {entry.code}"
    earliest = hours if sighting.is_doubtful else min(early for early, _, _ in forecasts)
    latest = max(late for *_, late in forecasts)
    return Finding(
        code=EXPECTED_TSB.code,
        value=round(forecasts[0][1], 1),
        at_hours=hours,
        interval=(math.floor(earliest * 10) / 10, math.ceil(latest * 10) / 10),
        confidence=None if sighting.is_doubtful else COVERAGE,
        evidence=sighting.stage.evidence,
        note=f"{note}. It may have begun already." if sighting.is_doubtful else f"{note}.",
    )
