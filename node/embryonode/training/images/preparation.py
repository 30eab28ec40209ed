"""Computes the training images once, on every core, into arrays on disk."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from joblib import Parallel, delayed
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from embryonode.errors import EmbryonodeError
from embryonode.imaging.localisation import Detector, detector_of
from embryonode.imaging.pixels import read_image_file
from embryonode.models.bundle import NETWORK
from embryonode.models.runtime import Network
from embryonode.progress import Progress
from embryonode.sdk import Pixels
from embryonode.training.datasets import Example

Item = TypeVar("Item")
_CHUNK = 100


@dataclass(frozen=True)
class Prepared:
    arrays: NDArray[np.float16]
    """Mapped from disk, so a dataset need not fit in memory."""
    notes: list[Any]
    """What was learnt about each item on the way, as JSON values."""


def prepare(
    folder: Path,
    items: Sequence[Item],
    make: Callable[[Item], tuple[NDArray[Any], Any]],
    shape: tuple[int, ...],
    description: str,
    progress: Progress,
) -> Prepared:
    """An interrupted call goes on from its last whole chunk."""
    if not items:
        return Prepared(np.zeros((0, *shape), np.float16), [])
    folder.mkdir(exist_ok=True)
    path = folder / "arrays.npy"
    chunks = {start: folder / f"{start}.json" for start in range(0, len(items), _CHUNK)}
    waiting = [start for start, notes in chunks.items() if not notes.exists()]
    if len(waiting) == len(chunks):
        open_memmap(path, "w+", np.float16, (len(items), *shape))
    jobs = (delayed(_fill)(path, start, items[start : start + _CHUNK], make) for start in waiting)
    workers = Parallel(-1 if len(waiting) > 4 else 1, return_as="generator")
    for start, notes in zip(waiting, workers(jobs), strict=True):
        partial = chunks[start].with_suffix(".partial")
        partial.write_text(json.dumps(notes))
        partial.replace(chunks[start])
        progress(description, start + len(notes), len(items))
    notes = [note for file in chunks.values() for note in json.loads(file.read_text())]
    return Prepared(np.load(path, mmap_mode="r"), notes)


def _fill(
    path: Path, start: int, items: Sequence[Item], make: Callable[[Item], tuple[NDArray[Any], Any]]
) -> list[Any]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    arrays, notes = open_memmap(path, "r+"), []
    for offset, item in enumerate(items):
        arrays[start + offset], note = make(item)
        notes.append(note)
    cv2.setNumThreads(threads)
    return notes


def planes_of(example: Example) -> list[Pixels]:
    """The planes that can be read; none, if the example is to be skipped."""
    planes = []
    for path in example.planes:
        try:
            planes.append(read_image_file(path))
        except EmbryonodeError:
            continue
    return [plane for plane in planes if plane.shape[:2] == planes[0].shape[:2]]


def stamp(examples: Sequence[Example]) -> list[tuple[str, int, int]]:
    """Changes when any of the files does."""
    files = (path for example in examples for path in example.planes)
    return [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in files]


@cache
def worker_detector(localiser: Path, version: str) -> Detector:
    """Each worker process loads a localiser once, and runs it on one thread."""
    return detector_of(Network(localiser / NETWORK, threads=1))
