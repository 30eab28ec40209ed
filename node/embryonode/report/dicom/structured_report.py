"""An embryo's report or a cohort's summary as a Comprehensive 3D SR."""

import threading

from highdicom import ContributingEquipment, sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import PluginRun, Report
from embryonode.report import codes
from embryonode.report.attachments import attachments_of
from embryonode.report.dicom.attachments import series_of, sop_class_of
from embryonode.report.dicom.header import date_time, long_string, part_10, series_description
from embryonode.report.dicom.people import verifying_observer
from embryonode.report.dicom.sr_cohort import cohort_report
from embryonode.report.dicom.sr_content import measurement_report
from embryonode.report.dicom.sr_encoding import CHARACTER_SET, set_content
from embryonode.report.versions import device_uid, key_images, study_of, subject_of

SERIES_NUMBER = 9000
COHORT_SERIES_NUMBER = 9001
_PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
_one_at_a_time = threading.Lock()
_last: list[tuple[Document, bytes]] = []


def encode(report: Document) -> bytes:
    """A Part 10 file. The same report always gives the same bytes."""
    with _one_at_a_time:  # Every destination asks for a new report at the same moment.
        if not (_last and _last[0][0] == report):
            _last[:] = [(report, _encode(report))]
        return _last[0][1]


def _encode(report: Document) -> bytes:
    study, earlier, uid = study_of(report), report.predecessor, subject_of(report).uid
    if isinstance(report, Summary):
        kind, number = "cohort summary", COHORT_SERIES_NUMBER
        content, sources, plugins = cohort_report(report), _embryo_reports(report), []
    else:
        kind, number = "embryo report", SERIES_NUMBER
        content, sources = measurement_report(report), _images(report)
        plugins = list(report.analysis.plugins)
    # First, since highdicom takes the study from the first.
    sources[:0] = [attachment_instance(report, each) for each in attachments_of(report)]
    # highdicom would copy and parse the whole tree again, which takes longer than building it.
    items, content[0].ContentSequence = content[0].ContentSequence, []
    document = sr.Comprehensive3DSR(
        evidence=sources,
        content=content[0],
        series_instance_uid=_series_uid(uid, study.uid),
        series_number=number,
        series_description=series_description(report, kind),
        sop_instance_uid=report.uid,
        instance_number=report.version,
        previous_versions=[_report(uid, earlier.study_uid, earlier.uid)] if earlier else None,
        coding_schemes=[_coding_scheme()],
        specific_character_set=CHARACTER_SET,
    )
    set_content(document, items)
    document.ObservationDateTime = date_time(report.issued_at)
    if isinstance(report, Report) and report.review:
        document.CompletionFlag, document.PreliminaryFlag = "COMPLETE", "FINAL"
        document.VerificationFlag = "VERIFIED"
        document.VerifyingObserverSequence = [verifying_observer(report.review)]
    del document.ContributingEquipmentSequence  # highdicom lists itself, with the time of day.
    if plugins:
        document.ContributingEquipmentSequence = list(map(_equipment, plugins))
    return part_10(document, report)


def _embryo_reports(summary: Summary) -> list[Dataset]:
    return [
        _report(place.specimen.uid, place.report.study.uid, place.report.uid)
        for place in summary.ranking.places
        if place.report
    ]


def _images(report: Report) -> list[Dataset]:
    images = [report.newest_stack.central_plane]
    images += [image for each in report.analysis.findings for image in key_images(report, each)]
    return [
        _instance(
            source.study.uid, source.series_uid, source.sop_class_uid, source.sop_instance_uid
        )
        for source in dict.fromkeys(image.source for image in images)
        if source
    ]


def report_instance(report: Document) -> Dataset:
    """As much of the object as a reference to it needs."""
    return _report(subject_of(report).uid, study_of(report).uid, report.uid)


def attachment_instance(report: Document, attachment: Attachment) -> Dataset:
    series = series_of(report, attachment)
    instance = _instance(study_of(report).uid, series, sop_class_of(attachment), attachment.uid)
    if attachment.is_picture:
        instance.Rows = instance.Columns = None  # By these, highdicom knows an image.
    return instance


def _instance(study_uid: str, series_uid: str, sop_class_uid: str, uid: str) -> Dataset:
    instance = Dataset()
    instance.StudyInstanceUID, instance.SeriesInstanceUID = study_uid, series_uid
    instance.SOPClassUID, instance.SOPInstanceUID = sop_class_uid, uid
    # highdicom requires these of its evidence. `part_10` fills them in.
    for keyword in ("PatientID", "PatientName", "PatientBirthDate", "PatientSex"):
        setattr(instance, keyword, None)
    for keyword in ("AccessionNumber", "StudyID", "StudyDate", "StudyTime"):
        setattr(instance, keyword, None)
    return instance


def _series_uid(subject_uid: str, study_uid: str) -> str:
    """An embryo's or a cohort's versions in one study share a series."""
    return derived_uid("series", subject_uid, study_uid)


def _report(subject_uid: str, study_uid: str, uid: str) -> Dataset:
    return _instance(study_uid, _series_uid(subject_uid, study_uid), Comprehensive3DSRStorage, uid)


def _equipment(run: PluginRun) -> ContributingEquipment:
    """IHE AI Results lists each algorithm as contributing equipment, with a Device UID."""
    equipment = ContributingEquipment(
        manufacturer=long_string(run.name),
        purpose_of_reference=_PROCESSING_EQUIPMENT,
        manufacturer_model_name=long_string(run.name),
        software_versions=long_string(run.version),
    )
    equipment.DeviceUID = device_uid(run)
    return equipment


def _coding_scheme() -> CodingSchemeIdentificationItem:
    scheme = CodingSchemeIdentificationItem(codes.DICOM_SCHEME, name="embryonode findings")
    scheme.CodingSchemeUID = codes.SCHEME_UID
    return scheme
