"""Learns when blastulation follows each stage, and measures how often the interval holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import QuantileRegressor

from embryonode.sdk.training import Table, splits, with_interval
from embryonode_plugins.blastocyst.days import DAYS, END_OF_DAY_6_HOURS, check_hours
from embryonode_plugins.blastocyst.learnt import COVERAGE, Line, StageTiming
from embryonode_plugins.blastocyst.training import censoring
from embryonode_plugins.blastocyst.training.courses import Course
from embryonode_plugins.stages import FIRST_WITH_CAVITY, STAGES

FEWEST_TIMELINES = 100
_QUANTILES = ((1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2)
_LOOKS_HOURS = np.arange(2, END_OF_DAY_6_HOURS, 3)
_FEWEST_LOOKS = 40
_FEWEST_IN_A_ROW = 10
_RARE = 0.025
_SLACK_HOURS = 8.0
_FIRST_FREE_OF_T2 = STAGES.index("5-7-cell")
"""Scaling timelines to one t2 squeezes the earlier stages, so they are given the slack to end."""
_FIRST_WITH_ENTRY = STAGES.index("8+-cell")
"""For the same reason, the start of an earlier stage would not carry over to a true clock."""
Doubles = NDArray[np.float64]
Timings = Mapping[str, StageTiming]


@dataclass(frozen=True)
class Outlook:
    """One forecast of tSB, for an embryo that went on to blastulate."""

    course: Course
    day: int
    knows_entry: bool
    expected: tuple[float, float, float] | None
    """None where it was withheld."""
    weight: float


def timed(courses: Sequence[Course]) -> list[Course]:
    return [course for course in courses if course.timed and course.clocked]


def learn(courses: Sequence[Course]) -> dict[str, StageTiming] | None:
    """Nothing, from too few timelines."""
    if len(courses := timed(courses)) < FEWEST_TIMELINES:
        return None
    looks = np.array(
        [
            (stage := course.stage_at(hours), hours, course.entries.get(stage, 0), cavity, weight)
            for course, weight in zip(courses, censoring.weights(courses), strict=True)
            if (cavity := course.cavity) is not None
            for hours in _LOOKS_HOURS[cavity > _LOOKS_HOURS]
        ]
    ).reshape(-1, 5)
    timings = {}
    for stage, name in enumerate(STAGES[:FIRST_WITH_CAVITY]):
        _, hours, entered, cavity, weights = looks[looks[:, 0] == stage].T
        if len(hours) < _FEWEST_LOOKS:
            return None
        remaining = np.log(cavity - hours)
        timings[name] = StageTiming(
            usual_hours=_usual_hours(courses, stage),
            from_hour=_lines([hours], remaining, weights),
            from_entry=_lines([hours, entered], remaining, weights)
            if stage >= _FIRST_WITH_ENTRY
            else None,
        )
    return timings


def _lines(
    columns: Sequence[Doubles], target: Doubles, weights: Doubles
) -> tuple[Line, Line, Line]:
    fits = (
        QuantileRegressor(quantile=each, alpha=0).fit(np.column_stack(columns), target, weights)
        for each in _QUANTILES
    )
    early, median, late = (tuple(np.round([f.intercept_, *f.coef_], 5).tolist()) for f in fits)
    return early, median, late


def _usual_hours(courses: Sequence[Course], stage: int) -> tuple[float, float]:
    """From the first to reach the stage to the last to pass it, of the embryos that blastulated."""
    formed = [course.entries for course in courses if course.cavity is not None]
    reached = [min(hours for each, hours in own.items() if each >= stage) for own in formed]
    passed = [min(hours for each, hours in own.items() if each > stage) for own in formed]
    early = float(np.quantile(reached, _RARE)) - _SLACK_HOURS if stage else 0
    late = float(np.quantile(passed, 1 - _RARE)) + _SLACK_HOURS * (stage < _FIRST_FREE_OF_T2)
    return round(early, 1), round(late, 1)


def cross_validate(courses: Sequence[Course], folds: int, seed: int) -> list[Outlook]:
    courses = timed(courses)
    dealt = splits.assign_folds([c.group for c in courses], [""] * len(courses), folds, seed)
    outlooks: list[Outlook] = []
    for fold in range(folds):
        if timings := learn([c for c, own in zip(courses, dealt, strict=True) if own != fold]):
            outlooks += score(
                timings, [c for c, own in zip(courses, dealt, strict=True) if own == fold]
            )
    return outlooks


def score(timings: Timings, courses: Sequence[Course]) -> Iterator[Outlook]:
    if not (courses := timed(courses)):
        return
    for course, weight in zip(courses, censoring.weights(courses), strict=True):
        for day in DAYS:
            if course.start <= (hours := check_hours(day)) < (course.cavity or 0):
                timing = timings[STAGES[stage := course.stage_at(hours)]]
                usual = timing.usual_hours[0] <= hours <= timing.usual_hours[1]
                for entered in (None, course.entries[stage]) if timing.from_entry else (None,):
                    expected = timing.expect(hours, entered) if usual else None
                    yield Outlook(course, day, entered is not None, expected, weight)


def table(outlooks: Sequence[Outlook]) -> Table:
    rows = []
    for given, knows_entry in (("Stage", False), ("Stage and its start", True)):
        for day in DAYS:
            own = [each for each in outlooks if (each.day, each.knows_entry) == (day, knows_entry)]
            if len(answered := [each for each in own if each.expected]) >= _FEWEST_IN_A_ROW:
                rows.append((given, day, len(own), len(own) - len(answered), *_figures(answered)))
    header = ("Given", "Day", "Embryos", "Withheld", "Coverage", "Median width", "Median error")
    note = (
        f"Real timelines that reached a cavity, at each check before it. The aim is {COVERAGE:.0%}."
        " Coverage weighs each embryo by the inverse of its chance to be watched for so long. The "
        "stages are the annotated ones, so the errors of staging are not included."
    )
    return Table("Forecast time of blastulation", header, rows, note)


def _figures(outlooks: Sequence[Outlook]) -> tuple[str, str, str]:
    early, median, late = np.array([each.expected for each in outlooks]).T
    truth, weights = np.array([(each.course.cavity, each.weight) for each in outlooks]).T
    held, groups = (early <= truth) & (truth <= late), [each.course.group for each in outlooks]
    return (
        with_interval(groups, lambda rows: np.average(held[rows], weights=weights[rows]), ".1%"),
        f"{np.median(late - early):.1f} h",
        f"{np.median(abs(median - truth)):.1f} h",
    )
