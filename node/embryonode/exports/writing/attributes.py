"""What a converted object says of its patient, study, embryo and place in the recording."""

from datetime import UTC, datetime
from functools import lru_cache

from pydicom.valuerep import format_number_as_ds

from embryonode.domain.embryo import FocalStack, Image, Patient, Specimen
from embryonode.domain.identifiers import derived_uid
from embryonode.errors import EmbryonodeError
from embryonode.exports.writing.encoding import (
    CHARACTER_SET,
    Elements,
    ascii_elements,
    code,
    content_item,
    elements,
)
from embryonode.intake.entries import SCHEME
from embryonode.intake.headers import CONVERTER, MANUFACTURER, UNKNOWN


def names_its_cycle(specimen: Specimen, accession: str) -> bool:
    """Whether its objects will share a study with those of its siblings."""
    return bool(accession or specimen.cycle or specimen.container or specimen.inseminated_at)


def _patient(patient: Patient) -> Elements:
    attributes = elements(
        PatientID=patient.id,
        PatientName=patient.name,
        PatientBirthDate=f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
        PatientSex=patient.sex,
    )
    return attributes | elements(IssuerOfPatientID=patient.issuer) if patient.issuer else attributes


def study_attributes(specimen: Specimen, accession: str) -> tuple[str, Elements]:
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


def series_attributes(specimen: Specimen, study_uid: str) -> Elements:
    return elements(
        Modality="GM",
        SeriesInstanceUID=derived_uid("series", study_uid, specimen.uid),
        SeriesNumber=specimen.well if specimen.well.isdigit() else 1,
        SeriesDescription=specimen.identifier,
        ImageType=("ORIGINAL", "PRIMARY"),
        PatientOrientation="",
        ImageLaterality="U",
    )


def specimen_attributes(specimen: Specimen) -> Elements:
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


def culture_context(specimen: Specimen) -> list[Elements]:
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


def place_attributes(stack: FocalStack, plane: Image, culture: list[Elements]) -> Elements:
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
    attributes = elements(AcquisitionContextSequence=context) | ascii_elements(
        InstanceNumber=number
    )
    if stack.run is not None:
        attributes |= ascii_elements(AcquisitionNumber=stack.run)
    if stack.acquired_at:
        attributes |= ascii_elements(AcquisitionDateTime=_date_time(stack.acquired_at))
    if plane.pixel_size_um:
        attributes |= elements(PixelSpacing=(format_number_as_ds(plane.pixel_size_um / 1000),) * 2)
    return attributes


def _date_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S.%f%z}"


@lru_cache(maxsize=64)
def _number(name: tuple[str, str, str], number: float, unit: str, meaning: str) -> Elements:
    return content_item(
        "NUMERIC",
        name,
        NumericValue=format_number_as_ds(float(number)),
        MeasurementUnitsCodeSequence=code("UCUM", unit, meaning),
    )
