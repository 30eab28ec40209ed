"""Graded recordings, gathered from the rows of a manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from embryonode.sdk.training import (
    Crops,
    EmbryonodeError,
    Example,
    Run,
    crop_examples,
    splits,
)
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.video_grade.costem.sampling import MISSING, Slots, fill_slots
from embryonode_plugins.video_grade.grades import CODE, GRADES, Grade

_FEWEST_FRAMES = 8


@dataclass(frozen=True)
class Recording:
    example: Example
    """Its first frame, which stands for it in splits and scores."""
    grade: Grade
    slots: Slots
    """Positions in a list of frames that all recordings share."""


@dataclass(frozen=True)
class Footage:
    recordings: list[Recording]
    groups: list[str]
    """For each recording, what a split must keep together."""
    crops: Crops
    frames: list[Example]


def gather(examples: Sequence[Example]) -> tuple[list[Recording], list[Example]]:
    """The graded embryos, and the frames that fill their slots. Rows of one hour are a stack."""
    embryos: dict[tuple[str, str], list[Example]] = {}
    for example in examples:
        embryos.setdefault((example.source, example.embryo), []).append(example)
    recordings, frames = [], list[Example]()
    for (_, name), rows in embryos.items():
        if (grade := _grade_of(name, rows)) is None:
            continue
        stacks = _stacks_of(name, rows)
        slots = fill_slots([stack.hours or 0 for stack in stacks])
        filled = slots != MISSING
        chosen = [stacks[position] for position in slots[filled]]
        if len(chosen) < _FEWEST_FRAMES:
            raise EmbryonodeError(
                f"Embryo '{name}' is no recording: it has images for {len(chosen)} of the "
                f"two-hour slots from 16 to 142 h, and needs {_FEWEST_FRAMES}. Check `hours`."
            )
        slots[filled] = len(frames) + np.arange(len(chosen))
        recordings.append(Recording(chosen[0], grade, slots))
        frames += chosen
    if not recordings:
        raise EmbryonodeError(
            f"No recording has a grade. Give a manifest with the columns path, embryo, hours and "
            f"{CODE}."
        )
    return recordings, frames


def filmed(examples: Sequence[Example], run: Run) -> Footage:
    """As when serving, a frame that is unreadable or unfit to be judged leaves its slot empty."""
    recordings, frames = gather(examples)
    crops = crop_examples(frames, FUSED_CROP, run)
    fit = np.array([location.fault is None for location in crops.locations])
    recordings = [
        replace(each, slots=np.where(fit[each.slots], each.slots, MISSING)) for each in recordings
    ]
    for each in recordings:
        if (count := (each.slots != MISSING).sum()) < _FEWEST_FRAMES:
            raise EmbryonodeError(
                f"Only {count} frames of embryo '{each.example.embryo}' can be read and show one "
                f"embryo clearly; {_FEWEST_FRAMES} are needed. Mend or remove its rows."
            )
    return Footage(recordings, splits.groups_of([r.example for r in recordings]), crops, frames)


def _grade_of(name: str, rows: Sequence[Example]) -> Grade | None:
    written = sorted({row.labels[CODE].casefold() for row in rows if CODE in row.labels})
    if unknown := [each for each in written if each not in GRADES]:
        raise EmbryonodeError(
            f"Embryo '{name}' has the {CODE} '{unknown[0]}'. Use one of {', '.join(GRADES)}."
        )
    if len(written) > 1:
        raise EmbryonodeError(
            f"Embryo '{name}' is graded both {written[0]} and {written[1]}. Give it one grade, "
            "and each embryo a name of its own."
        )
    return next((grade for grade in GRADES if grade in written), None)


def _stacks_of(name: str, rows: Sequence[Example]) -> list[Example]:
    if untimed := [row for row in rows if row.hours is None]:
        raise EmbryonodeError(
            f"{untimed[0].planes[0]} of embryo '{name}' has no `hours` post insemination."
        )
    in_order = sorted(rows, key=lambda row: row.hours or 0)
    stacks = ([*stack] for _, stack in groupby(in_order, lambda row: row.hours))
    return [
        replace(stack[0], planes=tuple(plane for row in stack for plane in row.planes))
        for stack in stacks
    ]
