"""Simulated embryos whose grade depends on both when they develop and how they look.

Drawing and encoding frames is the main cost. So for training, an embryo is drawn in ten poses, and
many recordings are composed from those by timing them anew. For `evaluate`, every frame is drawn.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from embryonode.sdk.training import Development, Example, Optics, Picture, Run, Simulation, crop
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.video_grade.costem.recordings import Footage, Recording
from embryonode_plugins.video_grade.costem.sampling import MISSING, SLOT_HOURS
from embryonode_plugins.video_grade.grades import CODE, GRADES, Grade

SOURCE = "simulator"
POSES = 10
TIMINGS = 20
OPTICS = Optics(side_px=340, pixel_size_um=0.85)
"""About as fine as the crop that the backbone sees."""
_LATE_HOURS = 112
_FIRST_UNSEEN_SEED = 1 << 30
DEFINITION = (
    f"A simulated embryo is good if it is a full blastocyst by {_LATE_HOURS} h and its inner cell "
    "mass is A or B, fair if one of the two holds, and poor if neither does. None reaches tB "
    "within 2 h of that limit. Start, end and an outage are drawn apart from the grade."
)


def grade_of(growth: Development) -> Grade:
    return GRADES[int(growth.full > _LATE_HOURS) + (growth.icm_grade == "C")]


def simulation_of(seed: int) -> Simulation:
    rng = np.random.default_rng([seed, 1])
    icm = str(rng.choice(["A", "B", "C"], p=[0.25, 0.25, 0.5]))
    return Simulation(
        seed, optics=OPTICS, development=replace(Development.draw(rng), icm_grade=icm)
    )


def retimed(growth: Development, rng: np.random.Generator) -> Development:
    """The same looks on another timeline, which is as often early as late."""
    other = Development.draw(rng)
    pace = (_LATE_HOURS + rng.choice([-1, 1]) * rng.uniform(2, 12)) / other.full
    return replace(
        growth,
        divisions=tuple(pace * hours for hours in other.divisions),
        compaction_start=pace * other.compaction_start,
        morula=pace * other.morula,
        cavity_start=pace * other.cavity_start,
        full=pace * other.full,
        expanded=pace * other.expanded,
        hatching=pace * other.hatching,
    )


def photographed(rng: np.random.Generator) -> NDArray[np.bool_]:
    """The slots of a recording that starts, ends and is interrupted at random."""
    start, end, outage = rng.uniform(15, 30), rng.uniform(128, 143), rng.uniform(30, 80)
    lost = (outage <= SLOT_HOURS) & (outage + rng.uniform(0, 20) > SLOT_HOURS)
    return np.asarray((start <= SLOT_HOURS) & (end >= SLOT_HOURS) & ~lost)


def milestones(growth: Development) -> NDArray[np.float64]:
    """The hours that part one pose from the next."""
    cleavages = [growth.times[code] for code in ("t2", "t3", "t5", "t8")]
    later = [growth.compaction_start, growth.cavity_start, growth.full, growth.expanded]
    return np.maximum.accumulate([*cleavages, *later, growth.hatching])


def pose(item: tuple[int, int]) -> Picture:
    """An embryo at a random moment between two milestones."""
    seed, number = item
    simulation = simulation_of(seed)
    edges = milestones(simulation.development)
    early, late = [16, *edges, edges[-1] + 12][number : number + 2]
    hours = np.random.default_rng([seed, 2, number]).uniform(min(early, late), late)
    return simulation.expose(hours, [None]).planes, {}


def composed(embryos: int, run: Run) -> Footage:
    items = [(seed, number) for seed in range(embryos) for number in range(POSES)]
    crops = crop(items, pose, ("poses", OPTICS, items), FUSED_CROP, run)
    frames = [Example((), SOURCE, str(seed), generated=True) for seed, _ in items]
    recordings = []
    for seed in range(embryos):
        looks, rng = simulation_of(seed).development, np.random.default_rng([seed, 3])
        for growth in [retimed(looks, rng) for _ in range(TIMINGS)]:
            shown = POSES * seed + np.searchsorted(milestones(growth), SLOT_HOURS, side="right")
            slots = np.where(photographed(rng), shown, MISSING)
            recordings.append(Recording(frames[POSES * seed], grade_of(growth), slots))
    return Footage(recordings, [each.example.group for each in recordings], crops, frames)


def drawn_in_full(embryos: int, run: Run) -> Iterator[Example]:
    """Embryos that no training run draws, saved as a laboratory's images would be."""
    folder = run.path_for("recordings", OPTICS, DEFINITION, run.seed)
    folder.mkdir(exist_ok=True)
    for number in range(embryos):
        seed = _FIRST_UNSEEN_SEED * (1 + run.seed) + number
        rng = np.random.default_rng([seed, 3])
        growth = retimed(simulation_of(seed).development, rng)
        simulation, labels = Simulation(seed, optics=OPTICS, development=growth), grade_of(growth)
        for hours in SLOT_HOURS[photographed(rng)].tolist():
            path, partial = folder / f"{number}-{hours:g}.png", folder / "partial.png"
            if not path.exists():
                cv2.imwrite(str(partial), simulation.expose(hours, [None]).planes[0])
                partial.replace(path)
            yield Example((path,), SOURCE, str(seed), labels={CODE: labels}, hours=hours)
        run.progress("Simulating", number + 1, embryos)
