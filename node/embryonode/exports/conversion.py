"""Writes an embryo's image files as DICOM, in the encoding that the `embryonode` profile reads."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydicom import uid
from pydicom.valuerep import format_number_as_ds

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Patient, Specimen
from embryonode.domain.identifiers import derived_uid, file_stem
from embryonode.errors import EmbryonodeError
from embryonode.exports.encoding import (
    CHARACTER_SET,
    Elements,
    code,
    content_item,
    elements,
    joined,
    part10,
)
from embryonode.exports.entries import entries_file
from embryonode.exports.pixel_data import pixel_data
from embryonode.imaging.pixels import UnreadableImageError
from embryonode.intake.entries import SCHEME
from embryonode.intake.headers import CONVERTER, MANUFACTURER, UNKNOWN
from embryonode.progress import Progress, silent
from embryonode.sdk import Facts


def convert(
    record: EmbryoRecord,
    out_dir: Path,
    *,
    accession: str = "",
    problem: Callable[[str], None] | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Write one object for each image, and return their paths in time order.

    The same image and context always give the same bytes. An unreadable image is told to
    `problem` and left out; without one it raises `UnreadableImageError`.
    """
    specimen = record.specimen
    if any(plane.dicom for stack in record.stacks for plane in stack.planes):
        raise EmbryonodeError("It is DICOM already. Send it with `embryonode send`.")
    study_uid, study = _study(specimen, accession)
    shared = study | _series(specimen, study_uid) | _specimen(specimen)
    culture = _culture_context(specimen)
    places = [(stack, plane) for stack in _ordered(record.stacks) for plane in stack.planes]
    out_dir.mkdir(parents=True, exist_ok=True)
    written = []
    for done, (stack, plane) in enumerate(places):
        progress(f"Converting {specimen.identifier}", done, len(places))
        try:
            content = _object(shared | _place(stack, plane, culture), plane)
        except UnreadableImageError as error:
            if problem is None:
                raise
            problem(str(error))
            continue
        path = out_dir / f"{file_stem(specimen)}_{_place_name(stack, plane)}.dcm"
        written.append(_write(path, content))
    return written


def convert_entries(
    specimen: Specimen, out_dir: Path, *, now: datetime, accession: str = ""
) -> list[Path]:
    """Write one object with the laboratory's entries, if there are any."""
    if specimen.facts == Facts():
        return []
    out_dir.mkdir(parents=True, exist_ok=True)
    return [_write(*entries_file(specimen, _study(specimen, accession)[1], out_dir, now))]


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


def names_its_cycle(specimen: Specimen, accession: str) -> bool:
    """Whether its objects will share a study with those of its siblings."""
    return bool(accession or specimen.cycle or specimen.container or specimen.inseminated_at)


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


def _object(attributes: Elements, plane: Image) -> bytes:
    pixels = pixel_data(plane.path)
    dataset = attributes | pixels.elements
    sop_class = uid.VLMicroscopicImageStorage
    if pixels.bits > 8:  # The VL classes hold 8 bits only.
        sop_class = uid.SecondaryCaptureImageStorage
        dataset |= elements(ConversionType="DI")
    # Other content is another object, which a PACS would drop if it came under the same UID.
    sop_instance = derived_uid("image", hashlib.sha256(joined(dataset)).hexdigest())
    return part10(dataset, sop_class, sop_instance, pixels.transfer_syntax)


def _patient(patient: Patient) -> Elements:
    attributes = elements(
        PatientID=patient.id,
        PatientName=patient.name,
        PatientBirthDate=f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
        PatientSex=patient.sex,
    )
    return attributes | elements(IssuerOfPatientID=patient.issuer) if patient.issuer else attributes


def _study(specimen: Specimen, accession: str) -> tuple[str, Elements]:
    """One for a cycle's dish: its UID, and what all of its objects share."""
    if (patient := specimen.patient) is None:
        raise EmbryonodeError("It has no patient. Give --patient-id, or patient_id in a manifest.")
    day = f"{specimen.inseminated_at:%Y%m%d}" if specimen.inseminated_at else ""
    cohort = [accession, specimen.cycle, specimen.container, day]
    scope = cohort if names_its_cycle(specimen, accession) else [specimen.uid]
    study = derived_uid("study", patient.issuer, patient.id, *scope)
    return study, _patient(patient) | elements(
        SpecificCharacterSet=CHARACTER_SET,
        StudyInstanceUID=study,
        StudyDate=day,
        StudyTime="",
        StudyID="",
        StudyDescription="Embryo culture",
        AccessionNumber=accession,
        ReferringPhysicianName="",
        Manufacturer=MANUFACTURER,
        ManufacturerModelName=CONVERTER,
        CodingSchemeIdentificationSequence=[
            elements(CodingSchemeDesignator=SCHEME, CodingSchemeName="embryonode")
        ],
    )


def _series(specimen: Specimen, study_uid: str) -> Elements:
    return elements(
        Modality="GM",
        SeriesInstanceUID=derived_uid("series", study_uid, specimen.uid),
        SeriesNumber=specimen.well if specimen.well.isdigit() else 1,
        SeriesDescription=specimen.identifier,
        ImageType=("ORIGINAL", "PRIMARY"),
        PatientOrientation="",
        ImageLaterality="U",
    )


def _specimen(specimen: Specimen) -> Elements:
    description = elements(
        SpecimenIdentifier=specimen.identifier,
        SpecimenUID=specimen.uid,
        IssuerOfTheSpecimenIdentifierSequence=[],
        SpecimenPreparationSequence=[],
    )
    if specimen.well:
        well = content_item(
            "TEXT", ("DCM", "111718", "Location of Specimen"), TextValue=specimen.well
        )
        description |= elements(SpecimenLocalizationContentItemSequence=[well])
    attributes = elements(
        ContainerIdentifier=specimen.container or UNKNOWN,
        IssuerOfTheContainerIdentifierSequence=[],
        ContainerTypeCodeSequence=[],
        SpecimenDescriptionSequence=[description],
    )
    if specimen.simulated:
        attributes |= elements(ImageComments="Simulated image: this is not a real embryo.")
    return attributes


def _culture_context(specimen: Specimen) -> list[Elements]:
    texts = {
        ("CYCLE", "Treatment cycle"): specimen.cycle,
        ("METHOD", "Insemination method"): (specimen.method or "").upper(),
        ("SIMULATED", "Simulated image"): "YES" if specimen.simulated else "",
    }
    items = [
        content_item("TEXT", (SCHEME, *name), TextValue=text)
        for name, text in texts.items()
        if text
    ]
    if specimen.inseminated_at:
        name = (SCHEME, "INSEMINATED-AT", "Time of insemination")
        items.append(content_item("DATETIME", name, DateTime=_date_time(specimen.inseminated_at)))
    return items


def _place(stack: FocalStack, plane: Image, culture: list[Elements]) -> Elements:
    hours, offset = stack.hours_post_insemination, plane.focal_offset_um
    context = list(culture)
    if hours is not None:
        context.append(_number((SCHEME, "HPI", "Hours post insemination"), hours, "h", "hour"))
    if offset is not None:
        context.append(
            _number(("DCM", "112708", "Focal plane Z offset"), offset, "um", "micrometer")
        )
    # Viewers sort by this number. A count would shift as files arrive; the place does not.
    time_point = stack.run if stack.run is not None else max(0, round((hours or 0) * 60))
    number = time_point * 1000 + 500 + round(offset or 0)
    attributes = elements(AcquisitionContextSequence=context, InstanceNumber=number)
    if stack.run is not None:
        attributes |= elements(AcquisitionNumber=stack.run)
    if stack.acquired_at:
        attributes |= elements(AcquisitionDateTime=_date_time(stack.acquired_at))
    if plane.pixel_size_um:
        attributes |= elements(PixelSpacing=(format_number_as_ds(plane.pixel_size_um / 1000),) * 2)
    return attributes


def _date_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S.%f%z}"


def _number(name: tuple[str, str, str], number: float, unit: str, meaning: str) -> Elements:
    return content_item(
        "NUMERIC",
        name,
        NumericValue=format_number_as_ds(float(number)),
        MeasurementUnitsCodeSequence=code("UCUM", unit, meaning),
    )
