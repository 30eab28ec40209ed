"""The parts of a TID 1500 tree that an embryo's report and a cohort's summary share."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from embryonode.domain import wording
from embryonode.domain.attachments import Attachment
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import PluginRun
from embryonode.domain.review import Reviewer
from embryonode.report import codes
from embryonode.report.dicom.attachments import sop_class_of
from embryonode.report.dicom.people import observer
from embryonode.report.versions import device_uid

Group = sr.MeasurementsAndQualitativeEvaluations

COMMENT = sr.CodedConcept("121106", "DCM", "Comment")
VALUE_UNKNOWN = sr.CodedConcept("114010", "DCM", "Value unknown")
CONTAINS = sr.RelationshipTypeValues.CONTAINS
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_VISUAL_EXPLANATION = Code("130401", "DCM", "Visual explanation")
_IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")  # CID 100 has no microscopy.


def measurement_report(
    node: PluginRun,
    groups: Sequence[Group],
    subject: sr.SubjectContext | None = None,
    signer: Reviewer | None = None,
) -> sr.MeasurementReport:
    """Without a `subject`, it is the patient."""
    device = sr.DeviceObserverIdentifyingAttributes(uid=device_uid(node), name=node.name)
    return sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_person_context=observer(signer) if signer else None,
            observer_device_context=sr.ObserverContext(_DEVICE, device),
            subject_context=subject,
        ),
        procedure_reported=_IMAGING_PROCEDURE,
        imaging_measurements=groups,
    )


def group(
    subject_uid: str,
    subject_name: str,
    code: str,
    author: PluginRun | Reviewer | None,
    items: Sequence[sr.ContentItem],
) -> Group:
    """Its tracking UID is the same in every version, so that a viewer can follow a finding.

    The `author` is None for a person whom this version does not name.
    """
    tracking = sr.TrackingIdentifier(
        uid=derived_uid("tracking", subject_uid, code),
        identifier=wording.printable(f"{subject_name} {code}"),
    )
    made = Group(tracking)
    context: Iterable[Dataset] = ()
    if isinstance(author, PluginRun):
        context = _algorithm(author)
    elif author:
        context = observer(author)  # It replaces the root's (PS3.3 C.17.5).
    # TID 1501 also takes TEXT and SCOORD items, for which highdicom has no argument. Its own
    # sequences index every item by name, which takes longer than making the item.
    made[0].add_new("ContentSequence", "SQ", [*tracking, *context, *items])
    return made


@lru_cache(maxsize=64)
def _algorithm(run: PluginRun) -> sr.AlgorithmIdentification:
    return sr.AlgorithmIdentification(
        name=wording.printable(run.name),
        version=wording.printable(run.version) or "unknown",
        parameters=[wording.model_text(model) for model in run.models],
    )


def number(
    name: sr.CodedConcept,
    value: float,
    unit: str,
    relationship: sr.RelationshipTypeValues = CONTAINS,
) -> sr.NumContentItem:
    # PS3.16 section 7.2.2: a unit's meaning may repeat its code, except for "1".
    ucum = coded(unit, "UCUM", "no units" if unit == "1" else unit)
    return sr.NumContentItem(name, float(value), ucum, relationship_type=relationship)


def attached(attachment: Attachment) -> sr.ContentItem:
    """It names an object that is stored after the report."""
    target = sop_class_of(attachment), attachment.uid
    if attachment.is_picture:
        return sr.ImageContentItem(_VISUAL_EXPLANATION, *target, relationship_type=CONTAINS)
    return sr.CompositeContentItem(own(codes.PDF), *target, CONTAINS)


def text(name: sr.CodedConcept, words: str) -> sr.TextContentItem:
    return sr.TextContentItem(name, wording.sentence(words), CONTAINS)


def own(concept: codes.Concept) -> sr.CodedConcept:
    return coded(concept.code, codes.DICOM_SCHEME, concept.meaning)


@lru_cache(maxsize=1024)
def coded(value: str, scheme: str, meaning: str) -> sr.CodedConcept:
    """Shared between trees, so nothing may change it."""
    return sr.CodedConcept(value, scheme, meaning)
