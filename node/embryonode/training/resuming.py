"""Work that is kept in a run's folder, so that an interrupted run does not do it again."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap
from numpy.typing import NDArray

from embryonode.training.run import Run


def computed_once(path: Path, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """For an array that fits in memory. Its file is whole or absent."""
    if not path.exists():
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            np.save(file, compute())
        partial.replace(path)
    return np.asarray(np.load(path))


def computed_in_batches(
    folder: Path,
    count: int,
    batch_size: int,
    compute: Callable[[slice], Sequence[NDArray[Any]]],
    description: str,
    run: Run,
) -> list[NDArray[np.float16]]:
    """Arrays of `count` rows, mapped from disk. `compute` gives one batch of each.

    It must seed any randomness by the batch's position, to end where an unbroken call would.
    """
    folder.mkdir(exist_ok=True)
    (tally := folder / "done").touch()  # Its size is the number of rows that are done.
    for start in range(tally.stat().st_size, count, batch_size):
        batch = slice(start, min(start + batch_size, count))
        for number, part in enumerate(compute(batch)):
            path, shape = folder / f"{number}.npy", (count, *part.shape[1:])
            open_memmap(path, "r+" if start else "w+", np.float16, shape)[batch] = part
        os.truncate(tally, batch.stop)
        run.progress(description, batch.stop, count)
    return [np.asarray(np.load(path, mmap_mode="r+")) for path in sorted(folder.glob("*.npy"))]
