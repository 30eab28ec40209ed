"""An embryo's report or a cohort's summary as a Comprehensive 3D SR."""

from io import BytesIO

from highdicom import ContributingEquipment, sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage
from pydicom.valuerep import DA, TM

from embryonode.domain import wording
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.embryo import Patient, Study
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import PluginRun, Report
from embryonode.report import codes
from embryonode.report.sr_cohort import cohort_report
from embryonode.report.sr_content import measurement_report
from embryonode.report.versions import device_uid, key_images, study_of

SERIES_NUMBER = 9000
COHORT_SERIES_NUMBER = 9001
_PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")


def encode(report: Document) -> bytes:
    """A Part 10 file. The same report always gives the same bytes."""
    study, earlier = study_of(report), report.predecessor
    if isinstance(report, Summary):
        uid, name = report.ranking.cohort.uid, report.ranking.cohort.name
        kind, number = "cohort summary", COHORT_SERIES_NUMBER
        content, sources, plugins = cohort_report(report), _embryo_reports(report), []
    else:
        uid, name = report.specimen.uid, report.specimen.identifier
        kind, number = "embryo report", SERIES_NUMBER
        content, sources = measurement_report(report), _images(report)
        plugins = list(report.analysis.plugins)
    title = f"{'simulated ' * report.simulated}{kind}".capitalize()
    document = sr.Comprehensive3DSR(
        # A report on plain image files has no source, but highdicom wants one for the study.
        evidence=sources or [_instance(study.uid, "", Comprehensive3DSRStorage, report.uid)],
        content=content[0],
        series_instance_uid=_series_uid(uid, study.uid),
        series_number=number,
        series_description=_long_string(f"{title}, research use: {name}"),
        sop_instance_uid=report.uid,
        instance_number=report.version,
        manufacturer="embryonode",
        manufacturer_model_name="embryonode",
        software_versions=report.node_version,
        previous_versions=[_report(uid, earlier.study_uid, earlier.uid)] if earlier else None,
        coding_schemes=[_coding_scheme()],
        specific_character_set="ISO_IR 192",
    )
    if not sources:
        del document.CurrentRequestedProcedureEvidenceSequence
    # highdicom reads the clock for these, and lists itself as equipment with the time of day.
    # No Timezone Offset From UTC is written, as it would also claim the sender's Study Time.
    document.ContentDate = document.InstanceCreationDate = DA(f"{report.issued_at:%Y%m%d}")
    document.ContentTime = document.InstanceCreationTime = TM(f"{report.issued_at:%H%M%S}")
    # DCMTK takes the valid offset +0000 for a fault. Without it the time is local, which is true.
    document.ObservationDateTime = f"{report.issued_at:%Y%m%d%H%M%S%z}".removesuffix("+0000")
    del document.ContributingEquipmentSequence
    if plugins:
        document.ContributingEquipmentSequence = list(map(_equipment, plugins))
    _copy_identity(document, report.patient or Patient(id=""), study)
    file = BytesIO()
    document.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _embryo_reports(summary: Summary) -> list[Dataset]:
    """Those in its own study first, since highdicom takes the study from the first."""
    reports = [
        _report(place.specimen.uid, place.report.study.uid, place.report.uid)
        for place in summary.ranking.places
        if place.report
    ]
    return sorted(reports, key=lambda each: each.StudyInstanceUID != summary.study.uid)


def _images(report: Report) -> list[Dataset]:
    """The newest image first, since highdicom takes the study from the first."""
    images = [report.newest_stack.central_plane]
    images += [image for each in report.analysis.findings for image in key_images(report, each)]
    return [
        _instance(
            source.study.uid, source.series_uid, source.sop_class_uid, source.sop_instance_uid
        )
        for source in dict.fromkeys(image.dicom for image in images)
        if source
    ]


def _instance(study_uid: str, series_uid: str, sop_class_uid: str, uid: str) -> Dataset:
    instance = Dataset()
    instance.StudyInstanceUID, instance.SeriesInstanceUID = study_uid, series_uid
    instance.SOPClassUID, instance.SOPInstanceUID = sop_class_uid, uid
    # highdicom requires these of its evidence. `_copy_identity` fills them in.
    for keyword in ("PatientID", "PatientName", "PatientBirthDate", "PatientSex"):
        setattr(instance, keyword, None)
    for keyword in ("AccessionNumber", "StudyID", "StudyDate", "StudyTime"):
        setattr(instance, keyword, None)
    return instance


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


def _series_uid(subject_uid: str, study_uid: str) -> str:
    """An embryo's or a cohort's versions in one study share a series."""
    return derived_uid("series", subject_uid, study_uid)


def _report(subject_uid: str, study_uid: str, uid: str) -> Dataset:
    return _instance(study_uid, _series_uid(subject_uid, study_uid), Comprehensive3DSRStorage, uid)


def _equipment(run: PluginRun) -> ContributingEquipment:
    """IHE AI Results lists each algorithm as contributing equipment, with a Device UID."""
    equipment = ContributingEquipment(
        manufacturer=_long_string(run.name),
        purpose_of_reference=_PROCESSING_EQUIPMENT,
        manufacturer_model_name=_long_string(run.name),
        software_versions=_long_string(run.version),
    )
    equipment.DeviceUID = device_uid(run)
    return equipment


def _coding_scheme() -> CodingSchemeIdentificationItem:
    scheme = CodingSchemeIdentificationItem(codes.DICOM_SCHEME, name="embryonode findings")
    scheme.CodingSchemeUID = codes.SCHEME_UID
    return scheme


def _long_string(text: str) -> str:
    """An LO has no backslash and 64 characters, which some readers count in bytes."""
    return wording.printable(text).replace("\\", "/").encode()[:64].decode(errors="ignore")
