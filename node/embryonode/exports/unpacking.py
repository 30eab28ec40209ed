"""Files that only a plugin's reader can open, as image files that the node can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from embryonode.errors import EmbryonodeError
from embryonode.exports.context import Context
from embryonode.exports.names import Naming
from embryonode.exports.sorting import ImageFile, grouped
from embryonode.exports.text import dicom_label
from embryonode.intake.assembly.shots import CULTURE_HOURS
from embryonode.intake.headers import PIXEL_SIZES_UM
from embryonode.sdk import Capture, Reader
from embryonode.sdk.hosting.errors import words_of


@dataclass(frozen=True)
class Unpacker:
    readers: Mapping[str, Sequence[Reader]]
    """By the name of their plugin."""
    scratch: Path
    """It must last for as long as the embryos are in use."""

    @property
    def suffixes(self) -> set[str]:
        readers = (reader for offered in self.readers.values() for reader in offered)
        return {suffix.lower() for reader in readers for suffix in reader.suffixes}

    def embryos_in(self, file: Path, context: Context) -> list[list[ImageFile]]:
        (plugin, reader), *rivals = [
            (plugin, reader)
            for plugin, offered in self.readers.items()
            for reader in offered
            if file.suffix.lower() in map(str.lower, reader.suffixes)
        ]
        if rivals:
            raise EmbryonodeError(f"'{plugin}' and '{rivals[0][0]}' both read it. Enable one.")
        into = Path(mkdtemp(dir=self.scratch)).resolve()
        try:
            images = [_image(each, file, into, context) for each in reader.unpack(file, into)]
        except Exception as error:
            raise EmbryonodeError(f"'{plugin}' cannot read it. {words_of(error)}") from error
        if not images:
            raise EmbryonodeError(f"'{plugin}' found no image in it.")
        embryos = grouped(images, lambda image: image.naming.label)
        if context.embryo_id and len(embryos) > 1:
            raise EmbryonodeError(f"It holds {len(embryos)} embryos, but is given one name.")
        return embryos


def _image(capture: object, file: Path, into: Path, context: Context) -> ImageFile:
    if not isinstance(capture, Capture):
        raise TypeError("`unpack` must give only Captures.")
    path = (into / capture.file).resolve()
    if not (path.is_relative_to(into) and path.is_file()):
        raise ValueError(f"It did not write {capture.file!r} into the folder that it was given.")
    for what, value, (low, high) in (
        ("hours post insemination", capture.hours, CULTURE_HOURS),
        ("micrometres for a pixel", capture.pixel_size_um, PIXEL_SIZES_UM),
    ):
        if value is not None and not low <= value <= high:
            raise ValueError(f"It gave {value:g} {what}, which is not from {low:g} to {high:g}.")
    naming = Naming(
        folder=file,
        label=capture.embryo,
        dish=dicom_label(file.stem),
        run=capture.run,
        focal_offset_um=capture.focal_offset_um,
        hours=capture.hours,
    )
    scale = {"pixel_size_um": context.pixel_size_um or capture.pixel_size_um}
    return ImageFile(path, file, naming, context.model_copy(update=scale))
