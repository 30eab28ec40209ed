"""From files to images, each with all that its name, its content and a person say of it."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.exif import shown_in_exif
from embryonode.exports.frames import frames_of, is_video
from embryonode.exports.manifests.manifest import Manifest, context_of
from embryonode.exports.names import read_name
from embryonode.exports.pdb import read_pdb
from embryonode.exports.sorting import ImageFile, name_files
from embryonode.imaging.packed import PDB_SUFFIX

Refuse = Callable[[ImageFile, str], None]
"""Hears of each image that is left out, and why."""


def images_in(path: Path, under: Path, options: Context) -> list[ImageFile]:
    """A .pdb file's images. Any other file counts as one until it is `unfolded`."""
    if path.suffix.lower() != PDB_SUFFIX:
        return [ImageFile(path, under, read_name(path), options)]
    if not (rows := read_pdb(path)):
        raise EmbryonodeError(f"{path.name} holds no image.")
    return [ImageFile(path, under, naming, options, row) for row, naming in rows.items()]


def described(
    files: Iterable[ImageFile], manifests: Sequence[Manifest], options: Context, refuse: Refuse
) -> list[ImageFile]:
    """With their rows. One that has none keeps `options`, which is then its very context."""
    known: dict[Hashable, Context | str] = {(): options}
    rows_of: dict[Hashable, tuple[object, ...]] = {}
    result = []
    for file in files:
        if (rows := rows_of.get(subject := (file.path, file.naming.well))) is None:
            entries = [it for each in manifests for it in each.entries_for(file.path, file.naming)]
            rows = rows_of[subject] = tuple(entries)
            if rows not in known:
                try:
                    known[rows] = context_of(entries, options)
                except EmbryonodeError as error:
                    known[rows] = str(error)
        if isinstance(context := known[rows], str):
            refuse(file, context)
        else:
            result.append(file if context is file.context else replace(file, context=context))
    return result


def without_spare_videos(files: Sequence[ImageFile], passed_over: Refuse) -> list[ImageFile]:
    """An export often adds a video of the frames. They have the planes, and lost no detail."""
    frames = [
        each.naming for each in files if each.naming.run is not None and not is_video(each.path)
    ]
    places = {(it.folder, it.dish, it.well): it for it in frames}.values()
    wells, folders = {(it.dish_key, it.well) for it in places}, {it.folder for it in places}
    kept = []
    for file in files:
        naming = file.naming
        is_spare = is_video(file.path) and (
            (naming.dish_key, naming.well) in wells if naming.well else naming.folder in folders
        )
        if is_spare and file.path != file.under:
            passed_over(file, "the frames of its recording are there too")
        else:
            kept.append(file)
    return kept


def unfolded(files: Sequence[ImageFile], refuse: Refuse) -> list[ImageFile]:
    """Named in the light of each other, and with a video's frames and a TIFF's pages."""
    result = [file for file in files if file.frame is not None]
    for file in name_files([file for file in files if file.frame is None]):
        try:
            result += frames_of(_with_exif(file))
        except EmbryonodeError as error:
            refuse(file, f"{file.path}: {error}")
    return result


def _with_exif(file: ImageFile) -> ImageFile:
    """Only where nothing else times it, since that opens the file."""
    naming, context = file.naming, file.context
    has_origin = context.inseminated_at or context.start_hours is not None
    if not has_origin or naming.shown or naming.hours is not None or file.is_timed_by_hand:
        return file
    return replace(file, naming=replace(naming, shown=shown_in_exif(file.path)))
