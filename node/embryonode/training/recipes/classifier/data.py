"""The images that a classifier learns from, prepared by the code that serves it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from embryonode.errors import EmbryonodeError
from embryonode.sdk import NOT_AN_EMBRYO, Task
from embryonode.training.datasets import Example
from embryonode.training.images.crops import Crops, Picture, crop, crop_examples
from embryonode.training.images.scenes import scene
from embryonode.training.run import Run


@dataclass(frozen=True)
class Images(Crops):
    admitted: NDArray[np.bool_]
    """For each image, the classes that its label admits. All of them, where it has none."""

    @property
    def located(self) -> NDArray[np.bool_]:
        return np.array([location.fault != "no-embryo" for location in self.locations], np.bool_)


def admitted_by(task: Task, example: Example) -> frozenset[str]:
    return example.read_labels(partial(_admitted, task))


def real_images(task: Task, examples: Sequence[Example], run: Run) -> Images:
    labels = [admitted_by(task, example) for example in examples]
    if not any(labels):
        raise EmbryonodeError(f"No image has a label. A manifest needs the column `{task.label}`.")
    crops = crop_examples(examples, task.preprocessing, run)
    return Images(crops.folder, crops.inputs, crops.notes, _masks(task, labels))


def simulated_images(task: Task, count: int, run: Run) -> Images:
    crops = crop(range(count), _scene, count, task.preprocessing, run)
    labels = [_admitted(task, each) for each in crops.labels]
    return Images(crops.folder, crops.inputs, crops.notes, _masks(task, labels))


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


def _admitted(task: Task, labels: Mapping[str, str]) -> frozenset[str]:
    return task.read_label(label) if (label := labels.get(task.label)) else frozenset()


def _scene(number: int) -> Picture:
    made = scene(number)
    return made.planes, made.labels


def _masks(task: Task, labels: Sequence[frozenset[str]]) -> NDArray[np.bool_]:
    unlabelled = frozenset(task.classes) - {NOT_AN_EMBRYO}
    rows = [[name in (label or unlabelled) for name in task.classes] for label in labels]
    return np.array(rows, np.bool_).reshape(-1, len(task.classes))
