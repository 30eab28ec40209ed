"""A withdrawal as the Key Object Selection that IHE IOCM calls a rejection note."""

from highdicom import ko
from pydicom import Dataset
from pydicom.sr.coding import Code

from embryonode.domain.identifiers import derived_uid
from embryonode.domain.signature_wording import withdrawal_text
from embryonode.domain.withdrawal import Withdrawal
from embryonode.report.dicom.header import long_string, part_10
from embryonode.report.dicom.people import observer
from embryonode.report.dicom.structured_report import attachment_instance, report_instance
from embryonode.report.versions import subject_of

SERIES_NUMBER = 9005
# Never 113001, "Rejected for Quality Reasons": an archive may go on showing what that names.
_WRONG_ENTRY = Code("113038", "DCM", "Incorrect Modality Worklist Entry")
_PATIENT_SAFETY = Code("113037", "DCM", "Rejected for Patient Safety Reasons")


def encode_rejection(withdrawal: Withdrawal) -> bytes:
    """A Part 10 file that names only what the node made, always with the same bytes."""
    rejected: list[Dataset] = []
    for version in withdrawal.items:
        rejected.append(report_instance(version.document))
        rejected += [attachment_instance(version.document, each) for each in version.attachments]
    content = ko.KeyObjectSelection(
        _WRONG_ENTRY if withdrawal.cause == "reassignment" else _PATIENT_SAFETY,
        rejected,
        observer_person_context=observer(withdrawal.by),
        description=withdrawal_text(withdrawal),
    )
    last = withdrawal.documents[-1]
    note = ko.KeyObjectSelectionDocument(
        evidence=rejected,
        content=content,
        series_instance_uid=derived_uid("series", withdrawal.uid),
        series_number=SERIES_NUMBER,
        sop_instance_uid=withdrawal.uid,
        instance_number=1,
        series_description=long_string(f"Withdrawn results: {subject_of(last).name}"),
        specific_character_set="ISO_IR 192",
    )
    for item in note.ContentSequence:
        if "ReferencedSOPSequence" in item:
            del item.ConceptNameCodeSequence  # TID 2010 allows no purpose of reference.
    del note.ContributingEquipmentSequence  # highdicom lists itself, with the time of day.
    return part_10(note, last, withdrawal)
