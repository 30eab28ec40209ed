"""Sequences of daily images: an embryo's own, or composed along its timeline from others'."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Floats
from embryonode_plugins.blastocyst.days import DAYS, check_hours, day_of, pack
from embryonode_plugins.blastocyst.training.courses import Course
from embryonode_plugins.blastocyst.training.material import SPREAD_HOURS, Material, paper_hours
from embryonode_plugins.stages import FIRST_WITH_CAVITY, STAGES

Photograph = tuple[int, float]
"""A row of the material, and its hour."""
_NEAR_HOURS = 12.0
_PACE_SPREAD = 0.07
"""Timelines are scaled to one t2. Training puts back a spread of pace like that of real embryos."""


@dataclass(frozen=True)
class Shot:
    """One sequence."""

    course: Course
    days: dict[int, Photograph]
    label: bool

    @property
    def hours(self) -> float:
        return max(hours for _, hours in self.days.values())


def packed(shots: Sequence[Shot], descriptors: Floats) -> Floats:
    rows = np.zeros((len(shots), len(DAYS)), np.intp)
    hours = np.full(rows.shape, np.nan)
    for number, shot in enumerate(shots):
        for day, photograph in shot.days.items():
            rows[number, day - 1], hours[number, day - 1] = photograph
    return pack(descriptors[rows], hours)


class Camera:
    """Photographs embryos on one side of a split. It composes from the `lendable` images alone."""

    def __init__(self, material: Material, lendable: NDArray[np.bool_], seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._rows = {example.planes: row for row, example in enumerate(material.examples)}
        self._pools: dict[int, tuple[NDArray[np.intp], NDArray[np.float64]]] = {}
        for stage in range(len(STAGES)):
            if len(rows := np.flatnonzero(lendable & (material.stages == stage))):
                # Each source is as likely as another, and so is each patient within it.
                owners = list(zip(material.sources[rows], material.groups[rows], strict=True))
                images = Counter(owners)
                patients = Counter(source for source, _ in images)
                shares = np.cumsum([1 / (images[each] * patients[each[0]]) for each in owners])
                self._pools[stage] = rows, shares / shares[-1]

    def as_in_the_paper(self, courses: Iterable[Course]) -> list[Shot]:
        """The images fill the first places, and the network is not told their hours."""
        shots = []
        for course in courses:
            hours = paper_hours(course)
            if not course.is_composed:  # Its last image may be missing or unusable.
                hours[-1] = min(course.frames, key=lambda frame: abs(frame[0] - course.end))[0]
            taken = dict.fromkeys(filter(None, (self._at(course, each) for each in hours)))
            days = {day: (row, check_hours(day)) for day, (row, _) in enumerate(taken, start=1)}
            shots += [Shot(course, days, course.paper_label)] if days else []
        return shots

    def until(self, course: Course, last: int, *, gaps: bool, vary: bool = False) -> Shot | None:
        """Nothing if the outcome is censored or the day `last` has no image.

        `gaps` leaves out earlier days at random. `vary` moves the hours, for training.
        """
        if course.outcome is None or not course.clocked:
            return None
        rng, days = self._rng, {}
        pace = rng.lognormal(0, _PACE_SPREAD) if vary and course.is_composed else 1
        kept = rng.random() if gaps else 1
        for day in range(DAYS[0], last + 1):
            hours = check_hours(day) + vary * rng.uniform(-SPREAD_HOURS, SPREAD_HOURS)
            if (day == last or rng.random() < kept) and (taken := self._at(course, hours / pace)):
                days[day] = taken[0], taken[1] * pace
        days = {day: taken for day, taken in days.items() if day_of(taken[1]) == day}
        return Shot(course, days, course.outcome) if last in days else None

    def _at(self, course: Course, hours: float) -> Photograph | None:
        if not course.is_composed:
            near, example = min(course.frames, key=lambda frame: abs(frame[0] - hours))
            return (self._rows[example.planes], near) if abs(near - hours) <= _NEAR_HOURS else None
        # A fold may lack a brief stage. The nearest stands in, but never across blastulation.
        stage = course.stage_at(hours)
        alike = [s for s in self._pools if (s < FIRST_WITH_CAVITY) == (stage < FIRST_WITH_CAVITY)]
        if not alike or not course.start <= hours <= course.end:
            return None
        rows, shares = self._pools[min(alike, key=lambda each: abs(each - stage))]
        return int(rows[np.searchsorted(shares, self._rng.random())]), hours
