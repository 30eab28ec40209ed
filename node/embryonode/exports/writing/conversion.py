"""Writes an embryo's image files as DICOM, in the encoding that the `embryonode` profile reads."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import datetime
from io import BytesIO
from pathlib import Path

from pydicom import dcmread, uid

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.domain.identifiers import derived_uid, file_stem
from embryonode.errors import EmbryonodeError
from embryonode.exports.writing.attributes import (
    culture_context,
    place_attributes,
    series_attributes,
    specimen_attributes,
    study_attributes,
)
from embryonode.exports.writing.encoding import (
    elements,
    joined,
    part10,
)
from embryonode.exports.writing.entries import entries_file
from embryonode.exports.writing.pixel_data import pixel_data
from embryonode.imaging.pixels import UnreadableImageError
from embryonode.progress import Progress, silent
from embryonode.sdk import Facts


class Objects:
    """Makes the DICOM objects of one embryo's images."""

    def __init__(self, specimen: Specimen, accession: str = "") -> None:
        study_uid, self.study = study_attributes(specimen, accession)
        series = series_attributes(specimen, study_uid)
        self._shared = self.study | series | specimen_attributes(specimen)
        self._culture = culture_context(specimen)

    def of(self, stack: FocalStack, plane: Image) -> bytes:
        """Raises `UnreadableImageError`."""
        pixels = pixel_data(plane)
        dataset = self._shared | place_attributes(stack, plane, self._culture) | pixels.elements
        sop_class = uid.VLMicroscopicImageStorage
        if pixels.bits > 8:  # The VL classes hold 8 bits only.
            sop_class = uid.SecondaryCaptureImageStorage
            dataset |= elements(ConversionType="DI")
        # Other content is another object, which a PACS would drop if it came under the same UID.
        sop_instance = derived_uid("image", hashlib.sha256(joined(dataset)).hexdigest())
        return part10(dataset, sop_class, sop_instance, pixels.transfer_syntax)


def convert(
    record: EmbryoRecord,
    out_dir: Path,
    *,
    accession: str = "",
    problem: Callable[[str], None] | None = None,
    displaced: Callable[[Path], None] | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Write one object for each image, and return their paths in time order.

    The same image and context always give the same bytes. An unreadable image is told to
    `problem` and left out; without one it raises `UnreadableImageError`. `displaced` hears of
    each file that held another picture.
    """
    if any(plane.dicom for stack in record.stacks for plane in stack.planes):
        raise EmbryonodeError("It is DICOM already. Send it with `embryonode send`.")
    objects = Objects(record.specimen, accession)
    places = [(stack, plane) for stack in _ordered(record.stacks) for plane in stack.planes]
    out_dir.mkdir(parents=True, exist_ok=True)
    stem, written = file_stem(record.specimen), []
    for done, (stack, plane) in enumerate(places):
        progress(f"Converting {record.specimen.identifier}", done, len(places))
        try:
            content = objects.of(stack, plane)
        except UnreadableImageError as error:
            if problem is None:
                raise
            problem(str(error))
        else:
            path = out_dir / f"{stem}_{_place_name(stack, plane)}.dcm"
            if displaced and _holds_another_picture(path, content):
                displaced(path)
            written.append(_write(path, content))
    return written


def convert_entries(
    specimen: Specimen, out_dir: Path, *, now: datetime, accession: str = ""
) -> list[Path]:
    """Write one object with the laboratory's entries, if there are any."""
    if specimen.facts == Facts():
        return []
    out_dir.mkdir(parents=True, exist_ok=True)
    return [_write(*entries_file(specimen, study_attributes(specimen, accession)[1], out_dir, now))]


def _holds_another_picture(path: Path, content: bytes) -> bool:
    try:
        before = path.read_bytes()
    except FileNotFoundError:
        return False
    return before != content and dcmread(BytesIO(content)).PixelData not in before


def _write(path: Path, content: bytes) -> Path:
    partial = path.with_name(f".{path.name}")  # So that nobody sends half a file.
    partial.write_bytes(content)
    return partial.replace(path)


def check_whose(specimens: Sequence[Specimen], patient_id: str) -> None:
    """Refuse input that would put one patient's embryo in another's chart, or merge two."""
    under_option = [each for each in specimens if each.patient and each.patient.id == patient_id]
    dishes = sorted({each.container for each in under_option} - {""})
    wells = [each.well for each in under_option if each.identifier == f"well {each.well}"]
    if len(dishes) > 1 or (not dishes and len(set(wells)) < len(wells)):
        raise EmbryonodeError(
            f"The input comes from several dishes ({', '.join(dishes[:3]) or 'wells repeat'}), "
            "which may be different patients'. Convert each dish with its own --patient-id, "
            "or give patient_id in a --manifest instead."
        )
    seen = set()
    for specimen in specimens:
        if specimen.uid in seen:
            raise EmbryonodeError(
                f"Two sets of files both claim to be the embryo '{specimen.identifier}'. "
                "Remove the copy, or give them different names in a --manifest."
            )
        seen.add(specimen.uid)


def _ordered(stacks: Sequence[FocalStack]) -> Sequence[FocalStack]:
    """Number the time points where nothing else would keep their order."""
    if len(stacks) == 1 or all(
        stack.run is not None or stack.hours_post_insemination is not None or stack.acquired_at
        for stack in stacks
    ):
        return stacks
    return [stack.model_copy(update={"run": run}) for run, stack in enumerate(stacks, start=1)]


def _place_name(stack: FocalStack, plane: Image) -> str:
    """By place, so that converting again with corrected options replaces the files."""
    if stack.run is not None:
        time = f"run{stack.run:04}"
    elif stack.hours_post_insemination is not None:
        time = f"{stack.hours_post_insemination:08.4f}h"
    else:
        time = hashlib.sha256(plane.fingerprint.encode()).hexdigest()[:10]
    if plane.focal_offset_um is not None:
        return f"{time}_F{plane.focal_offset_um:g}"
    return f"{time}_{stack.planes.index(plane)}" if len(stack.planes) > 1 else time
