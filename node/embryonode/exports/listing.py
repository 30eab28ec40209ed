"""The images in the files that a person gave, under the options and the one manifest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.describing import described, images_in, without_spare_videos
from embryonode.exports.folders import Found
from embryonode.exports.manifests.manifest import COLUMNS, Manifest
from embryonode.exports.names import read_name
from embryonode.exports.sorting import ImageFile
from embryonode.imaging.packed import PDB_SUFFIX

Tell = Callable[[str], None]


def listed_images(
    found: Sequence[Found], options: Context, problem: Tell, note: Tell
) -> list[ImageFile]:
    files = []
    for each in found:
        try:
            if each.is_dicom or each.is_packed:
                files.append(ImageFile(each.path, each.under, read_name(each.path), options))
            else:
                files += images_in(each.path, each.under, options)
        except EmbryonodeError as error:
            problem(f"{each.path}: {error}")
    files = without_spare_videos(files, lambda it, why: note(f"{it.path} was passed over: {why}."))
    if options.manifest is None or not files:
        return files
    manifest = Manifest(options.manifest, [(file.path, file.naming) for file in files])
    if not manifest.columns:
        raise EmbryonodeError(f"{manifest.path} has no rows below its header.")
    if unknown := [name for name in manifest.columns if name not in COLUMNS]:
        note(f"{manifest.path}: ignored {', '.join(unknown)}. Columns: {', '.join(COLUMNS)}.")
    tell_once = cache(problem)
    files = described(files, [manifest], options, lambda _, why: tell_once(why))
    manifest.tell_unused(note)
    if unlisted := [file for file in files if file.context is options]:
        such_as = source_of(unlisted[0])
        note(f"{manifest.path} has no row for {len(unlisted)} images, such as {such_as}.")
    if "patient_id" not in manifest.columns:
        return files
    # Where rows name patients, an image without a row may be anybody's.
    nobody = options.model_copy(update={"patient_id": ""})
    return [replace(it, context=nobody) if it.context is options else it for it in files]


def source_of(file: ImageFile) -> Path:
    """A well of a .pdb file is named as if it were in a folder."""
    is_well_of_a_file = file.path.suffix.lower() == PDB_SUFFIX
    return file.path / file.naming.label if is_well_of_a_file else file.path
