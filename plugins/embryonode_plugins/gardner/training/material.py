"""The images that a Gardner model learns from and is scored on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from embryonode.sdk.training import (
    Crops,
    EmbryonodeError,
    Example,
    Run,
    crop,
    crop_examples,
    splits,
)
from embryonode_plugins.gardner.scale import CRITERIA, NAME, Criterion
from embryonode_plugins.gardner.training.labels import Label, admitted, label_of, read_label
from embryonode_plugins.gardner.training.simulated import Polygon, blastocyst, regions_of
from embryonode_plugins.preprocessing import FUSED_CROP

Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]

REGIONS = ("icm", "te")
SIDE = 224
FRAMES_PER_PHASE = 6
FEWEST_GROUPS = 5
_SIMULATED_WEIGHT = 0.15


@dataclass(frozen=True)
class Material:
    """Its rows are the real examples, and after them the simulated images."""

    examples: Sequence[Example]
    real: Crops
    simulated: Crops

    @classmethod
    def of(cls, examples: Sequence[Example], simulate: int, run: Run) -> "Material":
        made = crop(range(simulate), blastocyst, (NAME, simulate), FUSED_CROP, run)
        return cls(examples, crop_examples(examples, FUSED_CROP, run), made)

    def __len__(self) -> int:
        return len(self.examples) + len(self.simulated.inputs)

    @property
    def identity(self) -> object:
        """Changes with any image or label."""
        marks = [self.admitted[criterion].tobytes() for criterion in CRITERIA]
        return self.real.folder.name, self.simulated.folder.name, marks, self.weights.tobytes()

    @cached_property
    def labels(self) -> list[Label]:
        labels = [*map(label_of, self.examples), *map(read_label, self.simulated.labels)]
        return [label or Label("ungraded", {}) for label in labels]

    @cached_property
    def admitted(self) -> dict[Criterion, Flags]:
        return {criterion: admitted(self.labels, criterion) for criterion in CRITERIA}

    @cached_property
    def usable(self) -> Flags:
        locations = (*self.real.locations, *self.simulated.locations)
        return np.array([location.fault is None for location in locations])

    @cached_property
    def is_real(self) -> Flags:
        return np.arange(len(self)) < len(self.examples)

    def is_kind(self, *kinds: str) -> Flags:
        return np.array([label.kind in kinds for label in self.labels])

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """An embryo's images of one grade or phase count as one."""
        keys = list(map(_sameness, self.examples, self.labels))
        alike = Counter(keys)
        made = [_SIMULATED_WEIGHT] * len(self.simulated.inputs)
        return np.array([1 / alike[key] for key in keys] + made)

    @cached_property
    def regions(self) -> list[Mapping[str, tuple[Polygon, ...]]]:
        made = map(regions_of, self.simulated.labels)
        return [*(example.regions for example in self.examples), *made]

    @cached_property
    def outlined(self) -> Flags:
        """For each row and region, whether it has polygons."""
        return np.array([[bool(each.get(name)) for name in REGIONS] for each in self.regions])

    def picture(self, row: int) -> NDArray[np.float32]:
        """The prepared crop, and then a mask of each region."""
        real = len(self.examples)
        crops, index = (self.real, row) if row < real else (self.simulated, row - real)
        window, masks = crops.windows[index], np.zeros((len(REGIONS), SIDE, SIDE), np.float32)
        for mask, name in zip(masks, REGIONS, strict=True):
            for polygon in self.regions[row].get(name, ()):
                points = (np.array(polygon) - (window.left, window.top)) / max(window.side, 1)
                cv2.fillPoly(mask, [np.rint(points * SIDE).astype(np.int32)], (1,))
        return np.concatenate([crops.inputs[index].astype(np.float32), masks])


def blastocysts(examples: Sequence[Example], *, graded_only: bool = False) -> list[Example]:
    """Those that bear on grading, with only a few frames of each phase of a recording."""
    kept: list[int] = []
    runs: dict[object, list[int]] = {}
    for row, example in enumerate(examples):
        if (label := label_of(example)) and (label.kind == "graded" or not graded_only):
            timed = label.kind in ("phase", "morula")
            (runs.setdefault(_sameness(example, label), []) if timed else kept).append(row)
    for rows in runs.values():
        kept += [
            part[len(part) // 2] for part in np.array_split(rows, FRAMES_PER_PHASE) if len(part)
        ]
    return [examples[row] for row in sorted(kept)]


def require_grades(examples: Sequence[Example], folds: int) -> None:
    labels = zip(splits.groups_of(examples), map(label_of, examples), strict=True)
    graded = {group for group, label in labels if label and label.kind == "graded"}
    if len(graded) < (needed := max(2 * FEWEST_GROUPS, folds)):
        raise EmbryonodeError(
            f"Graded images come from {len(graded)} patients or embryos, and training needs at "
            f"least {needed}. A manifest gives grades like 4AB in the column `{NAME}`."
        )


def _sameness(example: Example, label: Label) -> object:
    return example.source, example.embryo, label.kind, frozenset(label.admits.items())
