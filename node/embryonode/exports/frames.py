"""A video's frames and a TIFF's pages, each as an image of its own."""

import re
from dataclasses import replace
from pathlib import Path

import PIL.Image

from embryonode.errors import EmbryonodeError
from embryonode.exports.sorting import ImageFile
from embryonode.imaging.packed import TIFF_SUFFIXES, VIDEO_SUFFIXES, count_frames
from embryonode.imaging.pixels import UnreadableImageError, check_size, reading

MAX_PAGES = 10_000
_SUBFILE_TYPE, _DESCRIPTION = 254, 270
_THUMBNAIL = 1
# The axes that ImageJ and OME-TIFF declare. ImageJ calls the pages of any plain stack slices.
_AXIS = re.compile(r'\b(channels|slices|frames|Size[CZT])="?(\d+)')


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def frames_of(file: ImageFile) -> list[ImageFile]:
    """The file itself, if it holds one picture."""
    if is_video(file.path):
        with reading(file.path.name):
            return _as_times(file, range(count_frames(file.path)))
    if file.path.suffix.lower() not in TIFF_SUFFIXES:
        return [file]
    try:
        pages, axes = _pages(file.path)
    except UnreadableImageError:  # Whatever decodes it says why.
        return [file]
    if len(pages) == 1 and (file.context.pages != "times" or file.naming.run is not None):
        return [replace(file, frame=pages[0])] if axes is not None else [file]
    if len(pages) > MAX_PAGES:
        raise EmbryonodeError(f"It has over {MAX_PAGES:,} pages.")
    if axes and (len(axes) > 1 or axes & {"channels", "SizeC"}):
        raise EmbryonodeError(
            f"Its pages run over {' and '.join(sorted(axes))}. "
            "Save one channel, and each focal plane or each time, as a file of its own."
        )
    if file.context.pages == "times":
        return _as_times(file, pages)
    if file.context.pages == "planes":
        return _as_planes(file, pages)
    raise EmbryonodeError(
        f"Its {len(pages)} pages may be focal planes or times. "
        "Say which with --pages planes or --pages times, or in a column `pages`."
    )


def _pages(path: Path) -> tuple[list[int], set[str] | None]:
    """Those that are no thumbnails; and the axes that it declares, or None for a lone page."""
    with reading(path.name), PIL.Image.open(path, formats=("TIFF",)) as tiff:
        tags = tiff.tag_v2  # type: ignore[attr-defined]
        declared = _AXIS.findall(str(tags.get(_DESCRIPTION, "")))
        pages = []
        for page in range(2 * MAX_PAGES + 2):
            try:
                tiff.seek(page)
            except EOFError:
                break
            check_size(tiff.height, tiff.width)
            if not tags.get(_SUBFILE_TYPE, 0) & _THUMBNAIL:
                pages.append(page)
    return pages or [0], {axis for axis, size in declared if int(size) > 1} if page > 1 else None


def _as_times(file: ImageFile, frames: range | list[int]) -> list[ImageFile]:
    """Only its place times a frame: a playback rate is not the rate of capture."""
    if file.naming.run is not None and not is_video(file.path):
        raise EmbryonodeError("Its name gives it one run, so its pages cannot be times.")
    naming = replace(file.naming, hours=None, shown=None)
    return [
        replace(file, frame=frame, naming=replace(naming, run=run))
        for run, frame in enumerate(frames, start=1)
    ]


def _as_planes(file: ImageFile, pages: list[int]) -> list[ImageFile]:
    if not (step := file.context.plane_step_um):
        raise EmbryonodeError("Give the distance between its focal planes with --plane-step-um.")
    middle = len(pages) // 2
    if middle * step >= 500:
        raise EmbryonodeError(f"{len(pages)} planes {step:g} µm apart are no stack of an embryo.")
    return [
        replace(file, frame=page, naming=replace(file.naming, focal_offset_um=step * (at - middle)))
        for at, page in enumerate(pages)
    ]
