"""The Nantes time-lapse dataset (Gomez et al. 2022)."""

import csv
import re
from collections import defaultdict
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.manifests.tables import read_table
from embryonode.sdk import Timeline
from embryonode.training.datasets.examples import Dataset, Example, images_in

IMAGES = "embryo_dataset"
SOURCE = "nantes"
CREDIT = "Gomez et al., Data in Brief 42:108258, 2022 (Zenodo 7912264). CC BY-NC-SA 4.0."


def patient_of(embryo: str) -> str:
    """`DE069-10` is the tenth embryo of the couple `DE069`."""
    return embryo.split("-")[0]


def read_phases(folder: Path) -> dict[str, list[tuple[str, int, int]]]:
    """Each embryo's phases, with their first and last frames."""
    phases = {}
    for path in sorted(folder.glob("[!.]*_phases.csv")):
        rows = [row for row in csv.reader(path.read_text("utf-8-sig").splitlines()) if row]
        try:
            phases[path.name.removesuffix("_phases.csv")] = [
                (p, int(a), int(b)) for p, a, b in rows
            ]
        except ValueError as error:
            raise EmbryonodeError(f"{path}: each row must be phase,first,last. {error}") from error
    return phases


def timelines(phases: dict[str, list[tuple[str, int, int]]]) -> dict[str, Timeline]:
    """Each phase's first frame, and as `end` the last frame that was annotated."""
    return {
        embryo: {p: first for p, first, _ in rows} | {"end": max(last for *_, last in rows)}
        for embryo, rows in phases.items()
        if rows
    }


def read_archive(root: Path) -> Dataset:
    """The central plane in `embryo_dataset`, with any of `embryo_dataset_F-45` and so on."""
    phases = read_phases(root / f"{IMAGES}_annotations")
    stacks: dict[tuple[str, int], list[Path]] = defaultdict(list)
    others = [folder for folder in root.glob(f"{IMAGES}_F*") if folder.is_dir()]
    for folder in sorted([root / IMAGES, *others], key=_focal_offset):
        for image in images_in(folder):
            if run := re.search(r"RUN(\d+)", image.name):
                stacks[image.relative_to(folder).parts[0], int(run[1])].append(image)
    clocks = {embryo: _clock(root, embryo) for embryo in {embryo for embryo, _ in stacks}}
    examples = [
        Example(
            tuple(planes),
            SOURCE,
            embryo,
            patient_of(embryo),
            _labels(phases.get(embryo, []), run),
            clocks[embryo].get(run),
            frame=run,
        )
        for (embryo, run), planes in sorted(stacks.items())
    ]
    return Dataset(examples, timelines(phases), {SOURCE: CREDIT})


def _labels(phases: list[tuple[str, int, int]], run: int) -> dict[str, str]:
    return next(({"stage": name} for name, first, last in phases if first <= run <= last), {})


def _focal_offset(folder: Path) -> int:
    offset = re.search(r"_F([+-]?\d+)$", folder.name)
    return int(offset[1]) if offset else 0


def _clock(root: Path, embryo: str) -> dict[float | None, float | None]:
    path = root / f"{IMAGES}_time_elapsed/{embryo}_timeElapsed.csv"
    rows = read_table(path, ["frame_index", "time"]) if path.is_file() else []
    return {row.number("frame_index"): row.number("time") for row in rows}
