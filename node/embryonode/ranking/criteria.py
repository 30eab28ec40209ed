"""What embryos can be ordered by. docs/cohort.md gives each criterion's source."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from embryonode.domain import wording
from embryonode.domain.disagreements import BEFORE_BLASTOCYST
from embryonode.ranking.evidence import Evidence
from embryonode.sdk import Finding

SAME_AGE_HOURS = 6
"""Images closer in age than this are of one check."""
PROBABILITY_MARGIN = 0.2
_BEST_STAGE_OF_DAY = {1: "2-cell", 2: "4-cell"}  # Istanbul 2025, table 5.


@dataclass(frozen=True)
class Reading:
    score: float
    """Higher is better."""
    text: str
    span: tuple[float, float] | None = None
    """Of the measurement behind the score. Two that overlap are not told apart."""
    basis: str = ""
    """A difference between readings on different bases means nothing."""
    hours: float | None = None
    step: int = 0
    """How far it has developed, for the stage."""


def _by_score(one: Reading, other: Reading) -> int | None:
    if one.basis != other.basis and one.score != other.score:
        return None
    if one.span and other.span and one.span[0] < other.span[1] and other.span[0] < one.span[1]:
        return 0
    return (one.score > other.score) - (one.score < other.score)


@dataclass(frozen=True)
class Criterion:
    title: str
    read: Callable[[Evidence], Reading | None]
    compare: Callable[[Reading, Reading], int | None] = _by_score
    """1 if the first is better, -1 if it is worse, 0 if they are level, None if unknown."""
    entered: bool = False
    """By the laboratory. An entry alone is nothing to rank an embryo by."""


def _developed(scores: Mapping[str | None, int]) -> Callable[[Evidence], Reading | None]:
    def read(embryo: Evidence) -> Reading | None:
        score = scores.get(embryo.development)
        return None if score is None else Reading(score, embryo.stage_text)

    return read


def _graded(code: str, *best_first: int | str) -> Callable[[Evidence], Reading | None]:
    def read(embryo: Evidence) -> Reading | None:
        value = embryo.value(code)
        return Reading(-best_first.index(value), str(value)) if value in best_first else None

    return read


def _pronuclei(embryo: Evidence) -> Reading:
    count = embryo.facts.pronuclei
    return Reading(count in (2, None), "not checked" if count is None else f"{count}PN")


def _genetic_test(embryo: Evidence) -> Reading:
    result = embryo.facts.genetic_test
    score = {"euploid": 1, "mosaic": -1, "aneuploid": -2}.get(result or "", 0)
    return Reading(score, (result or "not tested").replace("-", " "))


def _no_grade_c(embryo: Evidence) -> Reading | None:
    icm, te = embryo.value("gardner-icm"), embryo.value("gardner-te")
    known = " and ".join(f"{name} {grade}" for name, grade in (("ICM", icm), ("TE", te)) if grade)
    if "C" in (icm, te):
        return Reading(0, known)
    return Reading(1, known) if icm and te else None


def _blastulation_day(embryo: Evidence) -> Reading | None:
    """The day on which it was first seen as a full blastocyst or, short of that, an early one."""
    if embryo.development in (None, "before"):
        return None
    basis = "tB" if embryo.development == "full" else "tSB"
    if event := embryo.findings.get(basis):
        hours, span = max(_number(event), event.at_hours or 0), _span(event)
        when = f"{basis} {wording.number(_number(event))} h"
    elif (seen := embryo.sighting) and seen.at_hours is not None and not any(seen.evidence):
        hours = seen.at_hours  # Of its first image, as where each embryo is photographed once.
        span = (hours - SAME_AGE_HOURS / 2, hours + SAME_AGE_HOURS / 2)
        when = f"first imaged at {wording.number(hours)} h"
    else:
        return None
    day = max(5, math.ceil(hours / 24))
    return Reading(-day, f"day {day} ({when})", span, basis)


def _time_to_blastocyst(embryo: Evidence) -> Reading | None:
    if (event := embryo.findings.get("tB")) is None:
        return None
    return Reading(-_number(event), f"{wording.number(_number(event))} h", _span(event))


def _stage(embryo: Evidence) -> Reading | None:
    stage = embryo.findings.get("stage")
    if stage is None or stage.value not in BEFORE_BLASTOCYST:
        return None
    score = step = BEFORE_BLASTOCYST.index(stage.value)
    day = round((stage.at_hours or 0) / 24)
    if best := _BEST_STAGE_OF_DAY.get(day):  # Too many cells is second best, and too few is last.
        top = BEFORE_BLASTOCYST.index(best)
        score = top + 1 if step == top else min(step, top)
    elif day == 3:  # Compaction has often begun, and is no better than eight cells.
        score = min(step, BEFORE_BLASTOCYST.index("8+-cell"))
    return Reading(score, embryo.stage_text, basis=str(day), hours=stage.at_hours, step=step)


def _at_one_age(one: Reading, other: Reading) -> int | None:
    if one.hours is None or other.hours is None or abs(one.hours - other.hours) > SAME_AGE_HOURS:
        return None
    return _by_score(one, other)


def _by_stage(one: Reading, other: Reading) -> int | None:
    """At different ages, only an embryo that got further, and sooner, is known to be ahead."""
    if one.hours is None or other.hours is None or abs(one.hours - other.hours) <= SAME_AGE_HOURS:
        return _at_one_age(one, other)
    if one.hours > other.hours:
        return -1 if other.step > one.step else None
    return 1 if one.step > other.step else None


def _probability(embryo: Evidence) -> Reading | None:
    forecast, stage = embryo.findings.get("blastocyst-probability"), embryo.findings.get("stage")
    if not (forecast and stage and embryo.development == "before"):
        return None
    chance, half = _number(forecast), PROBABILITY_MARGIN / 2
    low, high = _span(forecast)
    span = (round(min(low, chance - half), 6), round(max(high, chance + half), 6))
    return Reading(chance, wording.confidence_text(chance), span, hours=stage.at_hours)


def _number(finding: Finding) -> float:
    return float(finding.value or 0)


def _span(finding: Finding) -> tuple[float, float]:
    return finding.interval or (_number(finding), _number(finding))


CRITERIA = {
    "blastocyst": Criterion(
        "blastocyst formation", _developed({"before": 0, "begun": 1, "early": 1, "full": 1})
    ),
    "pronuclei": Criterion("pronuclei", _pronuclei, entered=True),
    "genetic-test": Criterion("genetic test", _genetic_test, entered=True),
    "full-blastocyst": Criterion("full or early blastocyst", _developed({"early": 0, "full": 1})),
    "no-grade-c": Criterion("absence of a grade C", _no_grade_c),
    "blastulation-day": Criterion("day of blastulation", _blastulation_day),
    "gardner-te": Criterion("trophectoderm", _graded("gardner-te", *"ABC")),
    "gardner-icm": Criterion("inner cell mass", _graded("gardner-icm", *"ABC")),
    "gardner-expansion": Criterion("expansion", _graded("gardner-expansion", 6, 5, 4, 3, 2, 1)),
    "quality": Criterion("blastocyst quality", _graded("quality", "good", "poor")),
    "stage": Criterion("stage for its age", _stage, _by_stage),
    "video-grade": Criterion(
        "grade of development", _graded("video-grade", "good", "fair", "poor")
    ),
    "blastocyst-probability": Criterion("probability of blastulation", _probability, _at_one_age),
    "time-to-blastocyst": Criterion("time to full blastocyst", _time_to_blastocyst),
}
