"""Sorts image files into embryos, by their names and by what a person said about them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.names import Naming, are_focal_offsets, read_name
from embryonode.exports.text import folded
from embryonode.imaging.packed import TIFF_SUFFIXES, VIDEO_SUFFIXES

T = TypeVar("T")


@dataclass(frozen=True)
class ImageFile:
    path: Path
    under: Path
    naming: Naming
    context: Context
    frame: int | None = None
    """Which of the file's pictures, where it holds many."""

    @property
    def key(self) -> tuple[Path, int | None]:
        return self.path, self.frame

    @property
    def title(self) -> str:
        """For a message."""
        return (
            self.path.name if self.frame is None else f"run {self.naming.run} of {self.path.name}"
        )

    @property
    def is_timed_by_hand(self) -> bool:
        context, naming = self.context, self.naming
        is_placed = not naming.well if naming.run is None else bool(context.interval_minutes)
        return (context.start_hours is not None and is_placed) or context.hours is not None

    @property
    def focal_offset_um(self) -> float | None:
        stated = self.context.focal_offset_um
        return self.naming.focal_offset_um if stated is None else stated


def name_files(found: Sequence[ImageFile]) -> list[ImageFile]:
    """Read the names again, with what a person said and what the other names show."""

    def named(file: ImageFile, *, planes: bool) -> ImageFile:
        # To give an interval is to say that numbered files are a recording.
        numbered = file.context.interval_minutes is not None and not _holds_times(file)
        if planes and (file.naming.run is not None or not numbered):
            return file
        return replace(file, naming=read_name(file.path, numbered=numbered, planes=planes))

    files = []
    for alike in grouped((named(each, planes=True) for each in found), recording_of):
        offsets = {file.naming.focal_offset_um for file in alike}
        stated = {offset for offset in offsets if offset is not None}
        in_recording = alike[0].naming.run is not None or _holds_times(alike[0])
        if not are_focal_offsets(stated, in_recording=in_recording):
            files += [named(file, planes=False) for file in alike]
        elif stated and None in offsets:  # Beside F-15 and F15, the unmarked plane is the centre.
            files += [_at_offset(file, file.naming.focal_offset_um or 0.0) for file in alike]
        else:
            files += alike
    return files


def sort_into_embryos(
    files: Sequence[ImageFile], problem: Callable[[str], None], note: Callable[[str], None]
) -> list[list[ImageFile]]:
    """Leave out, and say so, the images in a folder that nothing shows to be an embryo's."""
    groups = [part for group in grouped(files, _embryo) for part in _without_copies(group)]
    left_out: set[Path] = set()
    for under_one in grouped(groups, lambda group: group[0].under):
        loose = [group[0].path for group in under_one if _is_loose(group)]
        others = sum(map(len, under_one)) - len(loose)
        if len(loose) > 1 or (loose and others):
            left_out.update(loose)
            (problem if len(loose) > others else note)(
                f"{under_one[0][0].under}: left out {len(loose)} of {len(loose) + others} images, "
                f"such as {loose[0].name}, whose names form no recording or focal stack. "
                "If each shows its own embryo, add --each. If they are numbered frames of one, "
                "give --interval-minutes. Otherwise describe them in a --manifest."
            )
    return [group for group in groups if group[0].path not in left_out]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """In order of first appearance."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def agreed(files: Sequence[ImageFile], field: str) -> Any:
    """The one value that the files have for something of the whole embryo."""
    unstated = Context.model_fields[field].default
    stated = {getattr(file.context, field): file.path for file in files}
    stated.pop(unstated, None)
    if len(stated) > 1:
        one, other, *_ = stated.values()
        raise EmbryonodeError(f"{one.name} and {other.name} are one embryo, but differ in {field}.")
    return next(iter(stated), unstated)


def _holds_times(file: ImageFile) -> bool:
    suffix = file.path.suffix.lower()
    return suffix in VIDEO_SUFFIXES or (suffix in TIFF_SUFFIXES and file.context.pages == "times")


def _at_offset(file: ImageFile, offset: float) -> ImageFile:
    return replace(file, naming=replace(file.naming, focal_offset_um=offset))


def recording_of(file: ImageFile) -> tuple[str, str]:
    """Equal for files that their names make one embryo's."""
    naming = file.naming
    if naming.is_unique_worldwide and (naming.run is not None or _holds_times(file)):
        return naming.dish, naming.well
    return folded(str(naming.folder)), folded(naming.label)


def _embryo(file: ImageFile) -> Hashable:
    context, naming = file.context, file.naming
    if context.embryo_id and context.manifest:
        # A recording keeps to its own files: "embryo 1" is in every dish.
        recording = None if naming.run is None else recording_of(file)
        cycle = context.cycle or context.inseminated_at
        return context.issuer, context.patient_id, cycle, context.embryo_id, recording
    if naming.run is None and file.focal_offset_um is None and not (naming.shown and naming.well):
        return file.path
    return recording_of(file)


def _without_copies(group: list[ImageFile]) -> Iterator[list[ImageFile]]:
    """A well's runs may be spread over folders, but folders that repeat runs are read apart."""
    places = {(file.naming.run, file.focal_offset_um) for file in group}
    if group[0].naming.run is None or len(places) == len(group):
        yield group
    else:
        yield from grouped(group, lambda file: file.naming.folder)


def _is_loose(group: list[ImageFile]) -> bool:
    file = group[0]
    described = file.context.embryo_id and file.context.manifest
    identified = file.naming.is_unique_worldwide or described
    return len(group) == 1 and file.path != file.under and not identified
