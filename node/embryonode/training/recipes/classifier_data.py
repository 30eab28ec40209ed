"""The images that a classifier learns from, prepared by the code that serves it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from embryonode.errors import EmbryonodeError
from embryonode.imaging.preprocessing import CROP_SIDE, preprocess
from embryonode.imaging.views import Views
from embryonode.models.bundle import LOCALISER, Bundle
from embryonode.sdk import NOT_AN_EMBRYO, Floats, Location, Preprocessing, Task
from embryonode.training.datasets import Example
from embryonode.training.preparation import planes_of, prepare, stamp, worker_detector
from embryonode.training.run import Run
from embryonode.training.scenes import scene

_SHAPE = (1, CROP_SIDE, CROP_SIDE)


@dataclass(frozen=True)
class Images:
    folder: Path
    inputs: NDArray[np.float16]
    admitted: NDArray[np.bool_]
    """For each image, the classes that its label admits. All of them, where it has none."""
    locations: list[Location]

    @property
    def located(self) -> NDArray[np.bool_]:
        return np.array([location.fault != "no-embryo" for location in self.locations], np.bool_)


def admitted_by(task: Task, example: Example) -> frozenset[str]:
    try:
        return task.read_label(label) if (label := example.labels.get(task.label)) else frozenset()
    except ValueError as error:
        raise EmbryonodeError(f"The label of {example.planes[0]}: {error}") from error


def real_images(task: Task, examples: Sequence[Example], run: Run) -> Images:
    labels = [admitted_by(task, example) for example in examples]
    if not any(labels):
        raise EmbryonodeError(f"No image has a label. A manifest needs the column `{task.label}`.")
    folder, inputs, notes = _prepared(task, examples, stamp(examples), "Cropping", run)
    return Images(folder, inputs, _masks(task, labels), [_location(note) for note in notes])


def simulated_images(task: Task, count: int, run: Run) -> Images:
    folder, inputs, notes = _prepared(task, range(count), count, "Simulating", run)
    texts = [note["labels"].get(task.label) for note in notes]
    labels = [task.read_label(text) if text else frozenset[str]() for text in texts]
    return Images(folder, inputs, _masks(task, labels), [_location(note) for note in notes])


def sampling_shares(
    admitted: NDArray[np.bool_], examples: Sequence[Example]
) -> NDArray[np.float64]:
    """Evens out classes and embryos, though not so far that a handful of images is memorised."""
    keys = [(row.tobytes(), e.source, e.embryo) for row, e in zip(admitted, examples, strict=True)]
    images = Counter(keys)
    shares = np.array(
        [
            images[key] ** -0.7 * (0.25 if e.generated else 1)
            for key, e in zip(keys, examples, strict=True)
        ]
    )
    spread = admitted / admitted.sum(axis=1, keepdims=True)
    shares /= (spread @ (shares @ spread)) ** 0.7
    return np.asarray(shares / shares.sum())


def _prepared(
    task: Task, items: Sequence[Example | int], identity: object, description: str, run: Run
) -> tuple[Path, NDArray[np.float16], list[Any]]:
    localiser = Bundle.open(LOCALISER).identity.version
    folder = run.path_for("crops", identity, task.preprocessing, localiser)
    make = partial(_crop, preprocessing=task.preprocessing, localiser=localiser)
    prepared = prepare(folder, items, make, _SHAPE, description, run.progress)
    return folder, prepared.arrays, prepared.notes


def _crop(item: Example | int, preprocessing: Preprocessing, localiser: str) -> tuple[Floats, Any]:
    made = item if isinstance(item, Example) else scene(item)
    planes = planes_of(made) if isinstance(made, Example) else made.planes
    if not planes:
        return np.zeros(_SHAPE, np.float32), {"fault": "no-embryo", "labels": {}}
    views = Views.of(planes, worker_detector(LOCALISER, localiser))
    note = {"fault": views.location.fault, "labels": made.labels}
    return preprocess(views.crop(preprocessing.view, CROP_SIDE), preprocessing), note


def _location(note: Any) -> Location:
    return Location(np.zeros((0, 2), np.float32), note["fault"])


def _masks(task: Task, labels: Sequence[frozenset[str]]) -> NDArray[np.bool_]:
    unlabelled = frozenset(task.classes) - {NOT_AN_EMBRYO}
    rows = [[name in (label or unlabelled) for name in task.classes] for label in labels]
    return np.array(rows, np.bool_).reshape(-1, len(task.classes))
