"""What every DICOM object of a report says about its patient, its study and its making."""

from datetime import datetime
from io import BytesIO

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, TM

from embryonode.domain import wording
from embryonode.domain.cohort import Document
from embryonode.domain.embryo import Patient, Study
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.versions import study_of, subject_of


def part_10(dataset: Dataset, report: Document, withdrawal: Withdrawal | None = None) -> bytes:
    """No Timezone Offset From UTC is written, as it would also claim the sender's Study Time."""
    made = withdrawal or report
    dataset.ContentDate = dataset.InstanceCreationDate = DA(f"{made.issued_at:%Y%m%d}")
    dataset.ContentTime = dataset.InstanceCreationTime = TM(f"{made.issued_at:%H%M%S}")
    dataset.Manufacturer = dataset.ManufacturerModelName = "embryonode"
    dataset.SoftwareVersions = made.node_version
    _copy_identity(dataset, report.patient or Patient(id=""), study_of(report))
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def date_time(time: datetime) -> str:
    """DCMTK takes the valid offset +0000 for a fault. Without it the time is local, as is true."""
    return f"{time:%Y%m%d%H%M%S%z}".removesuffix("+0000")


def series_description(report: Document, kind: str) -> str:
    title = f"{'simulated ' * report.simulated}{kind}"
    return long_string(f"{title[0].upper()}{title[1:]}, research use: {subject_of(report).name}")


def _copy_identity(document: Dataset, patient: Patient, study: Study) -> None:
    """Repeat the sender's values unchecked: the PACS matches on them, and a warning logs them."""
    values = {
        "PatientID": patient.id,
        "PatientName": patient.name,
        "PatientBirthDate": f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
        "PatientSex": patient.sex,
        "AccessionNumber": study.accession,
        "StudyID": study.id,
        "StudyDate": study.date,
        "StudyTime": study.time,
        "ReferringPhysicianName": study.referring_physician,
    }
    if patient.issuer:
        values["IssuerOfPatientID"] = patient.issuer
    for keyword, value in values.items():
        vr = dictionary_VR(keyword)
        document.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))


def long_string(text: str) -> str:
    """An LO has no backslash and 64 characters, which some readers count in bytes."""
    return wording.printable(text).replace("\\", "/").encode()[:64].decode(errors="ignore")
