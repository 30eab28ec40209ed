"""Reads training data in the layouts that laboratories and publishers use."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from embryonode.errors import EmbryonodeError
from embryonode.training.datasets import kromp, laboratory, nantes, public
from embryonode.training.datasets.examples import Dataset, Example

__all__ = ["Dataset", "Example", "read_datasets"]


def read_datasets(paths: Sequence[Path], label: str, work_dir: Path) -> Dataset:
    """`label` is the finding that class folders stand for. Archives are unpacked in `work_dir`."""
    archives = [path for path in paths if path.name.lower().endswith((".zip", ".tar.gz", ".tar"))]
    places = [path for path in paths if path not in archives]
    if archives:
        places += _unpacked(archives, work_dir)
    dataset = sum((_read(place, label) for place in places), Dataset())
    if not dataset.examples:
        raise EmbryonodeError(f"No images were found in {', '.join(map(str, paths))}.")
    return dataset


def _unpacked(archives: list[Path], work_dir: Path) -> list[Path]:
    """Nantes comes as several archives that belong side by side; any other stands alone."""
    folders = {}
    for archive in archives:
        name = archive.name.split(".")[0]
        folder = work_dir / "unpacked" / ("nantes" if name.startswith(nantes.IMAGES) else name)
        done = folder / f".{archive.name}.{archive.stat().st_mtime_ns}"
        if not done.exists():
            safely: dict[str, Any] = {} if archive.suffix.lower() == ".zip" else {"filter": "data"}
            shutil.unpack_archive(archive, folder, **safely)
            done.touch()
        inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
        folders[folder] = inside[0] if len(inside) == 1 and inside[0].is_dir() else folder
    return list(folders.values())


def _read(path: Path, label: str) -> Dataset:
    if path.is_file():
        return laboratory.read_manifest(path)
    if not path.is_dir():
        raise EmbryonodeError(f"{path} does not exist.")
    if (path / nantes.IMAGES).is_dir():
        return nantes.read_archive(path)
    if kromp.label_files(path):
        return kromp.read_archive(path)
    if found := public.read(path):
        return found
    return laboratory.read_class_folders(path, label)
