"""Which object this is and whose, as images and the laboratory's entries both state it."""

import re
from contextlib import suppress
from datetime import date

from embryonode.domain.embryo import DicomReference, Patient, Study
from embryonode.domain.identifiers import derived_uuid
from embryonode.domain.instance import Evidence
from embryonode.imaging.dicom.elements import ILLEGIBLE
from embryonode.intake.refusals import UnreadableObjectError
from embryonode.intake.sources import Header

UID_PATTERN = re.compile(r"[0-9.]{1,64}")


def embryo_key(evidence: Evidence, *scope: str) -> str:
    return derived_uuid("embryo", evidence, *scope).hex


def required_uid(header: Header, keyword: str) -> str:
    if not UID_PATTERN.fullmatch(uid := header.text(keyword)):
        raise UnreadableObjectError(f"Its {keyword} is missing or is not a UID.")
    return uid


def legible(text: str, what: str) -> str:
    """For what tells patients or embryos apart: two illegible names could read as one."""
    if ILLEGIBLE in text:
        raise UnreadableObjectError(f"Its {what} is damaged, or not in its character set.")
    return text


def read_reference(header: Header) -> DicomReference:
    return DicomReference(
        study=Study(
            uid=required_uid(header, "StudyInstanceUID"),
            id=header.text("StudyID"),
            accession=header.text("AccessionNumber"),
            date=header.text("StudyDate"),
            time=header.text("StudyTime"),
            referring_physician=header.text("ReferringPhysicianName"),
        ),
        series_uid=required_uid(header, "SeriesInstanceUID"),
        sop_class_uid=header.text("SOPClassUID"),
        sop_instance_uid=required_uid(header, "SOPInstanceUID"),
        modality=header.text("Modality"),
    )


def read_patient(header: Header) -> Patient | None:
    if not (patient_id := header.text("PatientID")):
        return None
    birth_date = None
    with suppress(ValueError):  # Old senders write 1990.01.31.
        birth_date = date.fromisoformat(header.text("PatientBirthDate").replace(".", ""))
    return Patient(
        id=legible(patient_id, "Patient ID"),
        issuer=header.text("IssuerOfPatientID"),
        name=header.text("PatientName"),
        birth_date=birth_date,
        sex=header.text("PatientSex"),
    )
