"""A report as a Comprehensive 3D SR, filed in the study of the newest image."""

from io import BytesIO

from highdicom import ContributingEquipment, sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage
from pydicom.valuerep import DA, TM

from embryonode.domain import wording
from embryonode.domain.embryo import Patient, Study
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import PluginRun, Predecessor, Report
from embryonode.report import codes
from embryonode.report.sr_content import measurement_report
from embryonode.report.versions import device_uid, key_images, study_of

SERIES_NUMBER = 9000
_PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")


def encode(report: Report) -> bytes:
    """A Part 10 file. The same report always gives the same bytes."""
    study, specimen, earlier = study_of(report), report.specimen, report.predecessor
    sources = _sources(report)
    kind = "Simulated embryo" if specimen.simulated else "Embryo"
    document = sr.Comprehensive3DSR(
        # Only a report on plain image files has no source; highdicom wants one for the study.
        evidence=sources or [_instance(study.uid, "", Comprehensive3DSRStorage, report.uid)],
        content=measurement_report(report)[0],
        series_instance_uid=_series_uid(report, study.uid),
        series_number=SERIES_NUMBER,
        series_description=_long_string(f"{kind} report, research use: {specimen.identifier}"),
        sop_instance_uid=report.uid,
        instance_number=report.version,
        manufacturer="embryonode",
        manufacturer_model_name="embryonode",
        software_versions=report.node_version,
        previous_versions=[_predecessor(report, earlier)] if earlier else None,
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
    if report.analysis.plugins:
        document.ContributingEquipmentSequence = list(map(_equipment, report.analysis.plugins))
    _copy_identity(document, specimen.patient or Patient(id=""), study)
    file = BytesIO()
    document.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _sources(report: Report) -> list[Dataset]:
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


def _series_uid(report: Report, study_uid: str) -> str:
    """An embryo's versions in one study share a series."""
    return derived_uid("series", report.specimen.uid, study_uid)


def _predecessor(report: Report, predecessor: Predecessor) -> Dataset:
    series_uid = _series_uid(report, predecessor.study_uid)
    return _instance(predecessor.study_uid, series_uid, Comprehensive3DSRStorage, predecessor.uid)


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
