"""Finds the image and DICOM files under the paths that a person gave."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from embryonode.domain.attachments import is_own_picture
from embryonode.errors import EmbryonodeError
from embryonode.imaging.packed import PDB_SUFFIX, TIFF_SUFFIXES, VIDEO_SUFFIXES

MAX_FILES = 1_000_000
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", *TIFF_SUFFIXES, *VIDEO_SUFFIXES, PDB_SUFFIX}
UNREAD_SUFFIXES = {".zip", ".wmv", ".mkv", ".heic"}
_SYSTEM_PREFIXES = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE", "#recycle", "~snapshot")


@dataclass(frozen=True)
class Found:
    path: Path
    under: Path
    """The argument that led to it: itself, or a folder."""
    is_dicom: bool
    is_packed: bool = False
    """Whether only a plugin's reader can open it."""


def find_files(
    paths: Sequence[Path],
    problem: Callable[[str], None],
    note: Callable[[str], None],
    packed_suffixes: Collection[str] = (),
) -> list[Found]:
    """Each file once, in a fixed order. Stray files in folders are passed over."""
    found: dict[str, Found] = {}
    for given in dict.fromkeys(paths):
        if not given.exists():
            problem(f"{given} does not exist.")
            continue
        any_here = False
        for path in _walk(given, problem) if given.is_dir() else [given]:
            suffix = path.suffix.lower()
            if suffix == ".png" and is_own_picture(path):
                any_here = True
                note(f"{path} was passed over: it is a picture of a result.")
            elif suffix in packed_suffixes:
                any_here = True
                each = Found(path, given, is_dicom=False, is_packed=True)
                found.setdefault(os.path.abspath(path), each)  # noqa: PTH100
            elif suffix in IMAGE_SUFFIXES or is_dicom_file(path):
                any_here = True
                each = Found(path, given, is_dicom=suffix not in IMAGE_SUFFIXES)
                found.setdefault(os.path.abspath(path), each)  # noqa: PTH100
            elif suffix in UNREAD_SUFFIXES:
                note(f"{path} was passed over: {suffix} files are not read.")
            if len(found) > MAX_FILES:
                raise EmbryonodeError(f"There are over {MAX_FILES:,} files. Give fewer at a time.")
        if not any_here:
            verb = "holds no" if given.is_dir() else "is no"
            problem(f"{given} {verb} DICOM, JPEG, PNG, BMP, TIFF, MP4, AVI or .pdb file.")
    return list(found.values())


def is_hidden(name: str) -> bool:
    """What a system or Excel keeps for itself."""
    return name.startswith(_SYSTEM_PREFIXES)


def is_dicom_file(path: Path) -> bool:
    """A PACS exports files with any suffix, or none. PS3.10 section 7.1 gives the preamble."""
    if path.suffix.lower() == ".dcm":
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _walk(top: Path, problem: Callable[[str], None]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problem(f"Cannot read {error.filename}: {error.strerror}.")

    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=unreadable, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(name))
        yield from (Path(folder, name) for name in sorted(names) if not is_hidden(name))
