"""What embryos can be ordered by. docs/reference/cohort.md gives each criterion's source."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from embryonode.domain import wording
from embryonode.domain.stages import STAGES
from embryonode.ranking.evidence import EARLY, FULL, Evidence
from embryonode.sdk import Finding

SAME_AGE_HOURS = 6
"""Images closer in age than this are of one check."""
PROBABILITY_MARGIN = 0.2
_BEST_STAGE_OF_DAY = {1: "2-cell", 2: "4-cell"}  # Istanbul 2025, table 5.


@dataclass(frozen=True)
class Reading:
    scores: Collection[float]
    """One for each value that is possible. Higher is better."""
    text: str
    span: tuple[float, float] | None = None
    """Of the measurement behind the score. Two that overlap are not told apart."""
    basis: str = ""
    """A difference between readings on different bases means nothing."""
    hours: float | None = None
    steps: Collection[int] = ()
    """How far it may have developed, for the stage."""


def _by_score(one: Reading, other: Reading) -> int | None:
    if len({*one.scores, *other.scores}) == 1:
        return 0
    if one.basis != other.basis:
        return None
    if one.span and other.span and one.span[0] < other.span[1] and other.span[0] < one.span[1]:
        return 0
    return _apart(one.scores, other.scores) or None


def _apart(one: Collection[float], other: Collection[float]) -> int:
    """1 if all of the first exceed all of the second, -1 for the reverse, and else 0."""
    return (min(one) > max(other)) - (max(one) < min(other))


@dataclass(frozen=True)
class Criterion:
    title: str
    read: Callable[[Evidence], Reading | None]
    compare: Callable[[Reading, Reading], int | None] = _by_score
    """1 if the first is better, -1 if it is worse, 0 if they are level, None if unknown."""
    entered: bool = False
    """By the laboratory. An entry alone is nothing to rank an embryo by."""


def _blastocyst(embryo: Evidence) -> Reading | None:
    scores = {each in (EARLY, FULL) for each in embryo.stages}
    return Reading(scores, embryo.stage_text) if scores else None


def _full_blastocyst(embryo: Evidence) -> Reading | None:
    if not embryo.stages or embryo.is_before_blastocyst:
        return None
    return Reading({each == FULL for each in embryo.stages}, embryo.stage_text)


def _graded(code: str, *best_first: int | str) -> Callable[[Evidence], Reading | None]:
    def read(embryo: Evidence) -> Reading | None:
        scores = {-n for n, grade in enumerate(best_first) if grade in embryo.possible(code)}
        return Reading(scores, embryo.text(code)) if scores else None

    return read


def _pronuclei(embryo: Evidence) -> Reading:
    count = embryo.facts.pronuclei
    return Reading({count in (2, None)}, "not checked" if count is None else f"{count}PN")


def _genetic_test(embryo: Evidence) -> Reading:
    result = embryo.facts.genetic_test
    score = {"euploid": 1, "mosaic": -1, "aneuploid": -2}.get(result or "", 0)
    return Reading({score}, (result or "not tested").replace("-", " "))


def _no_grade_c(embryo: Evidence) -> Reading | None:
    codes = {"ICM": "gardner-icm", "TE": "gardner-te"}
    known = {name: code for name, code in codes.items() if embryo.possible(code)}
    text = " and ".join(f"{name} {embryo.text(code)}" for name, code in known.items())
    grades = [embryo.possible(code) for code in codes.values()]
    if any(each and each <= {"C", "D"} for each in grades):
        return Reading({0}, text)
    if all(each and each <= {"A", "B"} for each in grades):
        return Reading({1}, text)
    return None


def _blastulation_day(embryo: Evidence) -> Reading | None:
    """The day on which it was first seen as a full blastocyst or, short of that, an early one."""
    if not embryo.is_blastocyst:
        return None
    basis = "tB" if embryo.stages == (FULL,) else "tSB"
    photographed_once = embryo.sighting and not any(embryo.sighting.evidence)
    first_imaged = embryo.passed_by.get(basis, embryo.hours if photographed_once else None)
    if event := embryo.findings.get(basis):
        hours, span = max(_number(event), event.at_hours or 0), _span(event)
        when = f"{basis} {wording.number(_number(event))} h"
    elif first_imaged is not None:
        hours = first_imaged
        span = (hours - SAME_AGE_HOURS / 2, hours + SAME_AGE_HOURS / 2)
        when = f"first imaged at {wording.number(hours)} h"
    else:
        return None
    day = max(5, math.ceil(hours / 24))
    return Reading({-day}, f"day {day} ({when})", span, basis)


def _time_to_blastocyst(embryo: Evidence) -> Reading | None:
    if (event := embryo.findings.get("tB")) is None:
        return None
    return Reading({-_number(event)}, f"{wording.number(_number(event))} h", _span(event))


def _stage(embryo: Evidence) -> Reading | None:
    if not embryo.stages or embryo.is_blastocyst:
        return None
    steps, day = [STAGES.index(each) for each in embryo.stages], round((embryo.hours or 0) / 24)
    scores = {_score_on(day, step) for step in steps}
    return Reading(scores, embryo.stage_text, basis=str(day), hours=embryo.hours, steps=steps)


def _score_on(day: int, step: int) -> int:
    if best := _BEST_STAGE_OF_DAY.get(day):  # Too many cells is second best, and too few is last.
        top = STAGES.index(best)
        return top + 1 if step == top else min(step, top)
    if day == 3:  # Compaction has often begun, and is no better than eight cells.
        return min(step, STAGES.index("8+-cell"))
    return step


def _at_one_age(one: Reading, other: Reading) -> int | None:
    if one.hours is None or other.hours is None or abs(one.hours - other.hours) > SAME_AGE_HOURS:
        return None
    return _by_score(one, other)


def _by_stage(one: Reading, other: Reading) -> int | None:
    """At different ages, only an embryo that got further, and sooner, is known to be ahead."""
    if one.hours is None or other.hours is None or abs(one.hours - other.hours) <= SAME_AGE_HOURS:
        return _at_one_age(one, other)
    younger = 1 if one.hours < other.hours else -1
    return younger if _apart(one.steps, other.steps) == younger else None


def _probability(embryo: Evidence) -> Reading | None:
    forecast = embryo.findings.get("blastocyst-probability")
    if not (forecast and embryo.is_before_blastocyst):
        return None
    chance, half = _number(forecast), PROBABILITY_MARGIN / 2
    low, high = _span(forecast)
    span = (round(min(low, chance - half), 6), round(max(high, chance + half), 6))
    return Reading({chance}, wording.confidence_text(chance), span, hours=embryo.hours)


def _number(finding: Finding) -> float:
    return float(finding.value or 0)


def _span(finding: Finding) -> tuple[float, float]:
    return finding.interval or (_number(finding), _number(finding))


CRITERIA = {
    "blastocyst": Criterion("blastocyst formation", _blastocyst),
    "pronuclei": Criterion("pronuclei", _pronuclei, entered=True),
    "genetic-test": Criterion("genetic test", _genetic_test, entered=True),
    "full-blastocyst": Criterion("full or early blastocyst", _full_blastocyst),
    "no-grade-c": Criterion("absence of a grade C", _no_grade_c),
    "blastulation-day": Criterion("day of blastulation", _blastulation_day),
    "gardner-te": Criterion("trophectoderm", _graded("gardner-te", *"ABCD")),
    "gardner-icm": Criterion("inner cell mass", _graded("gardner-icm", *"ABCD")),
    "gardner-expansion": Criterion("expansion", _graded("gardner-expansion", 6, 5, 4, 3, 2, 1)),
    "quality": Criterion("blastocyst quality", _graded("quality", "good", "poor")),
    "stage": Criterion("stage for its age", _stage, _by_stage),
    "video-grade": Criterion(
        "grade of development", _graded("video-grade", "good", "fair", "poor")
    ),
    "blastocyst-probability": Criterion("probability of blastulation", _probability, _at_one_age),
    "time-to-blastocyst": Criterion("time to full blastocyst", _time_to_blastocyst),
}
