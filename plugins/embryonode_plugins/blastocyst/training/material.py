"""The embryos and the few images of each that training needs, with their descriptors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Floats
from embryonode.sdk.training import Example, Run, splits
from embryonode_plugins.blastocyst.days import DAYS, check_hours
from embryonode_plugins.blastocyst.training.courses import Course, stages_of
from embryonode_plugins.blastocyst.training.descriptors import describe, describe_simulated

UNSTAGED = -1
SPREAD_HOURS = 8.0
"""Photographs are taken this long before and after the check, as well as at it."""
_PER_EMBRYO_AND_STAGE, _PER_SOURCE_AND_STAGE = 6, 120


@dataclass(frozen=True)
class Split:
    known: list[Course]
    aside: list[Course]
    images_aside: NDArray[np.bool_]


@dataclass(frozen=True)
class Material:
    courses: Sequence[Course]
    """Their `frames` hold only the images that were described and are usable."""
    examples: Sequence[Example]
    descriptors: Floats
    """A row for each example, and after those for each simulated image. So for what follows."""
    stages: NDArray[np.intp]
    sources: NDArray[np.str_]
    groups: NDArray[np.str_]
    """Empty for generated and simulated images, which are never set aside."""

    def split(self, folds: int, seed: int) -> list[Split]:
        """One for each fold. A patient's timelines and images are always on the same side."""
        real = np.flatnonzero(self.groups != "")
        groups = [*(course.group for course in self.courses), *self.groups[real]]
        strata = [f"{course.outcome} {course.paper_label}" for course in self.courses]
        strata += [f"{self.sources[row]} {self.stages[row]}" for row in real]
        fold_of = dict(zip(groups, splits.assign_folds(groups, strata, folds, seed), strict=True))
        return [
            Split(
                [course for course in self.courses if fold_of[course.group] != fold],
                [course for course in self.courses if fold_of[course.group] == fold],
                np.array([fold_of.get(group) == fold for group in self.groups]),
            )
            for fold in range(folds)
        ]


def paper_hours(course: Course) -> list[float]:
    """The first frame, one every 24 h for five days, and the last (section 5.1)."""
    daily = [course.start + 24 * day for day in range(len(DAYS) - 1)]
    return [*(hours for hours in daily if hours < course.end), course.end]


def gather(
    courses: Sequence[Course],
    examples: Sequence[Example],
    backbone: str,
    run: Run,
    *,
    cutoffs: bool = True,
    simulated: int = 0,
) -> Material:
    """`examples` lend their images to composed sequences. Without `cutoffs`, fewer are needed."""
    composing = any(course.is_composed for course in courses)
    own = (each for course in courses for each in _needed(course, cutoffs))
    lent = _lent(examples) if composing else []
    picked = list({each.planes: each for each in (*own, *lent)}.values())
    described = describe(picked, backbone, run)
    kept = [each for each, usable in zip(picked, described.usable, strict=True) if usable]
    merged = dict(zip((each.group for each in picked), splits.groups_of(picked), strict=True))
    files, usable_courses = {each.planes for each in kept}, []
    for course in courses:
        frames = [] if course.is_composed else [f for f in course.frames if f[1].planes in files]
        if frames or course.is_composed:
            group = merged.get(course.group, course.group)
            usable_courses.append(replace(course, group=group, frames=frames))
    descriptors, stages = described.values[described.usable], [_stage(each) for each in kept]
    if simulated:
        drawn, drawn_stages = describe_simulated(simulated, run)
        descriptors = np.concatenate([descriptors, drawn.values[drawn.usable]])
        stages += np.array(drawn_stages)[drawn.usable].tolist()
    rest = len(stages) - len(kept)
    return Material(
        usable_courses,
        kept,
        descriptors,
        np.array(stages, np.intp),
        np.array([each.source for each in kept] + ["simulator"] * rest, np.str_),
        np.array(["" if e.generated else merged[e.group] for e in kept] + [""] * rest, np.str_),
    )


def _stage(example: Example) -> int:
    return min(stages) if len(stages := stages_of(example)) == 1 else UNSTAGED


def _needed(course: Course, cutoffs: bool) -> list[Example]:
    if course.is_composed:
        return []
    wanted = paper_hours(course)
    if cutoffs:
        wanted += [check_hours(day) + side * SPREAD_HOURS for day in DAYS for side in (-1, 0, 1)]
    hours = np.array([hours for hours, _ in course.frames])
    return [course.frames[int(np.abs(hours - each).argmin())][1] for each in wanted]


def _lent(examples: Sequence[Example]) -> list[Example]:
    """Neighbouring frames are nearly the same picture, so a few of each embryo are enough."""
    by_embryo: dict[tuple[str, int, str], list[Example]] = defaultdict(list)
    by_source: dict[tuple[str, int], list[Example]] = defaultdict(list)
    for example in examples:
        if (stage := _stage(example)) != UNSTAGED:
            by_embryo[example.source, stage, example.embryo].append(example)
    for (source, stage, _), own in by_embryo.items():
        by_source[source, stage] += _evenly(own, _PER_EMBRYO_AND_STAGE)
    return [each for own in by_source.values() for each in _evenly(own, _PER_SOURCE_AND_STAGE)]


def _evenly(examples: Sequence[Example], most: int) -> Iterable[Example]:
    count = min(most, len(examples))
    return (examples[(2 * step + 1) * len(examples) // (2 * count)] for step in range(count))
