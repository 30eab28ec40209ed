"""The TID 1500 content tree: a summary group, then one TID 1501 group for each finding."""

from collections.abc import Iterator, Sequence

from highdicom import sr
from pydicom.sr.coding import Code

from embryonode.domain import wording
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import PluginRun, Report
from embryonode.report import codes
from embryonode.report.versions import author_of, device_uid, key_images, node_of
from embryonode.sdk import Finding, FindingDefinition
from embryonode.sdk.findings import Value

_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_SPECIMEN = sr.CodedConcept("121027", "DCM", "Specimen")
_COMMENT = Code("121106", "DCM", "Comment")
_VALUE_UNKNOWN = Code("114010", "DCM", "Value unknown")
_IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")  # CID 100 has no microscopy.
_CONTAINS = sr.RelationshipTypeValues.CONTAINS


def measurement_report(report: Report) -> sr.MeasurementReport:
    groups = [_finding_group(report, finding) for finding in report.analysis.findings]
    return sr.MeasurementReport(
        observation_context=_context(report),
        procedure_reported=_IMAGING_PROCEDURE,
        imaging_measurements=[_summary_group(report), *groups],
    )


def _context(report: Report) -> sr.ObservationContext:
    node, specimen = node_of(report), report.specimen
    device = sr.DeviceObserverIdentifyingAttributes(uid=device_uid(node), name=node.name)
    # No specimen type is given, since CID 8103 has none for an embryo.
    embryo = sr.SubjectContextSpecimen(
        uid=specimen.uid,
        identifier=wording.printable(specimen.identifier) or None,
        container_identifier=wording.printable(specimen.container) or None,
    )
    return sr.ObservationContext(
        observer_device_context=sr.ObserverContext(_DEVICE, device),
        subject_context=sr.SubjectContext(_SPECIMEN, embryo),
    )


def _summary_group(report: Report) -> sr.MeasurementsAndQualitativeEvaluations:
    analysis = report.analysis
    texts = [
        *((_COMMENT, notice) for notice in wording.notices(report.specimen)),
        (_own(codes.RATIONALE), report.rationale.text),
        *((_own(codes.REFERENCE), line) for line in wording.references(report.rationale)),
        *((_COMMENT, problem) for problem in wording.problems(analysis)),
        *((_COMMENT, wording.plugin_text(run)) for run in analysis.plugins),
    ]
    items = [sr.TextContentItem(name, text, _CONTAINS) for name, text in texts if text]
    return _group(report, codes.ASSESSMENT.code, node_of(report), items)


def _finding_group(report: Report, finding: Finding) -> sr.MeasurementsAndQualitativeEvaluations:
    items = list(_finding_items(finding, report.analysis.definition(finding)))
    items += [
        sr.SourceImageForMeasurementGroup(
            image.dicom.sop_class_uid,
            image.dicom.sop_instance_uid,
            None if image.frame is None else [image.frame + 1],
        )
        for image in key_images(report, finding)
        if image.dicom
    ]
    return _group(report, finding.code, author_of(report, finding), items)


def _finding_items(finding: Finding, definition: FindingDefinition) -> Iterator[sr.ContentItem]:
    name = Code(definition.dicom_code, codes.DICOM_SCHEME, definition.meaning)
    if finding.value is None:
        # A code even for a numeric finding: readers fail on a NUM item that has no number.
        yield sr.CodeContentItem(name, _VALUE_UNKNOWN, _CONTAINS)
        reason = wording.sentence(finding.withheld or "")
        yield sr.TextContentItem(_own(codes.WITHHELD), reason, _CONTAINS)
    else:
        yield _value(name, finding.value, definition)
    if finding.interval:
        yield _value(_own(codes.INTERVAL_LOW), finding.interval[0], definition)
        yield _value(_own(codes.INTERVAL_HIGH), finding.interval[1], definition)
    if finding.confidence is not None:
        yield _number(_own(codes.CONFIDENCE), finding.confidence, "1")
    for alternative in finding.alternatives:
        yield _value(_own(codes.ALTERNATIVE), alternative, definition)
    if finding.at_hours is not None:
        yield _number(_own(codes.HOURS), finding.at_hours, "h")
    if finding.note:
        yield sr.TextContentItem(_own(codes.NOTE), wording.sentence(finding.note), _CONTAINS)


def _value(name: Code, value: Value, definition: FindingDefinition) -> sr.ContentItem:
    if definition.unit:
        return _number(name, float(value), definition.unit)
    choice = definition.choice(value)
    coded = Code(choice.dicom_code, codes.DICOM_SCHEME, choice.meaning)
    return sr.CodeContentItem(name, coded, _CONTAINS)


def _number(name: Code, value: float, unit: str) -> sr.NumContentItem:
    # PS3.16 section 7.2.2: a unit's meaning may repeat its code, except for "1".
    ucum = Code(unit, "UCUM", "no units" if unit == "1" else unit)
    return sr.NumContentItem(name, float(value), ucum, relationship_type=_CONTAINS)


def _group(
    report: Report, code: str, author: PluginRun, items: Sequence[sr.ContentItem]
) -> sr.MeasurementsAndQualitativeEvaluations:
    """Its tracking UID is the same in every version, so that a viewer can follow a finding."""
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(
            uid=derived_uid("tracking", report.specimen.uid, code),
            identifier=wording.printable(f"{report.specimen.identifier} {code}"),
        ),
        algorithm_id=sr.AlgorithmIdentification(
            name=wording.printable(author.name),
            version=wording.printable(author.version) or "unknown",
            parameters=[wording.model_text(model) for model in author.models],
        ),
    )
    # TID 1501 also takes TEXT items, for which highdicom has no argument.
    group[0].ContentSequence.extend(items)
    return group


def _own(concept: codes.Concept) -> Code:
    return Code(concept.code, codes.DICOM_SCHEME, concept.meaning)
