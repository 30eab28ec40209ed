"""An embryo's TID 1500 content tree: a summary group, then one group for each finding."""

from collections.abc import Iterator, Sequence

import numpy as np
from highdicom import sr

from embryonode.domain import signature_wording, wording
from embryonode.domain.disagreements import disagreements
from embryonode.domain.embryo import Image
from embryonode.domain.results import PluginRun, Report
from embryonode.domain.review import Reviewer
from embryonode.report import codes
from embryonode.report.attachments import attachments_of
from embryonode.report.dicom import sr_items
from embryonode.report.dicom.sr_items import COMMENT, CONTAINS, Group, number, own, text
from embryonode.report.versions import author_of, key_image, key_images, node_of, weighted
from embryonode.sdk import Finding, FindingDefinition
from embryonode.sdk.findings import Value

_SPECIMEN = sr.CodedConcept("121027", "DCM", "Specimen")


def measurement_report(report: Report) -> sr.MeasurementReport:
    specimen = report.specimen
    # No specimen type is given, since CID 8103 has none for an embryo.
    embryo = sr.SubjectContextSpecimen(
        uid=specimen.uid,
        identifier=wording.printable(specimen.identifier) or None,
        container_identifier=wording.printable(specimen.container) or None,
    )
    groups = [_finding_group(report, finding) for finding in report.analysis.findings]
    return sr_items.measurement_report(
        node_of(report),
        [_summary_group(report), *groups],
        sr.SubjectContext(_SPECIMEN, embryo),
        report.review.reviewer if report.review else None,
    )


def _summary_group(report: Report) -> Group:
    analysis = report.analysis
    texts = [
        *((COMMENT, notice) for notice in signature_wording.notices(report)),
        (own(codes.COMMENT), "\r\n".join(signature_wording.comment_lines(report.review))),
        *((own(codes.CHANGE), change) for change in signature_wording.changes(report)),
        (own(codes.ENTRIES), wording.facts_text(report.specimen.facts)),
        (own(codes.RATIONALE), report.rationale.text),
        (own(codes.WRITTEN_BY), report.rationale.written_by),
        *((own(codes.REFERENCE), line) for line in wording.references(report.rationale)),
        *((own(codes.FLAG), flag) for flag in disagreements(analysis)),
        *((COMMENT, problem) for problem in wording.problems(analysis)),
        *((COMMENT, wording.plugin_text(run)) for run in analysis.plugins),
    ]
    items = [sr.TextContentItem(name, words, CONTAINS) for name, words in texts if words]
    attached = map(sr_items.attached, attachments_of(report))
    return _group(report, codes.ASSESSMENT.code, node_of(report), [*items, *attached])


def _finding_group(report: Report, finding: Finding) -> Group:
    items = list(_finding_items(finding, report.analysis.definition(finding)))
    items += _review_items(report, finding)
    items += [_weight(report, index, share) for index, share in weighted(finding)]
    region = _region(report, finding)
    items += [region] if region else []
    # A weight and a region each name their own image.
    images = [] if finding.weights else key_images(report, finding)[1 if region else 0 :]
    sources = map(_reference, images)
    items += [sr.SourceImageForMeasurementGroup(*source) for source in sources if source]
    return _group(report, finding.code, _observer(report, finding), items)


def _observer(report: Report, finding: Finding) -> PluginRun | Reviewer | None:
    review = report.review
    if said := signature_wording.machines_own(review, finding):
        return author_of(report, said)
    is_derived = signature_wording.standing(review, finding) == "derived"
    return review.reviewer if review and not is_derived else None


def _review_items(report: Report, finding: Finding) -> Iterator[sr.ContentItem]:
    if standing := signature_wording.standing(report.review, finding):
        yield sr.CodeContentItem(own(codes.REVIEW), own(codes.STANDINGS[standing]), CONTAINS)
    if said := signature_wording.overruled(report, finding):
        name = own(codes.MACHINE_VALUE)
        if said.value is None:
            yield sr.CodeContentItem(name, sr_items.VALUE_UNKNOWN, CONTAINS)
        else:
            yield _value(name, said.value, report.analysis.definition(finding))


def _finding_items(finding: Finding, definition: FindingDefinition) -> Iterator[sr.ContentItem]:
    name = sr_items.coded(definition.dicom_code, codes.DICOM_SCHEME, definition.meaning)
    if finding.value is None:
        # A code even for a numeric finding: readers fail on a NUM item that has no number.
        yield sr.CodeContentItem(name, sr_items.VALUE_UNKNOWN, CONTAINS)
        yield text(own(codes.WITHHELD), finding.withheld or "")
    else:
        yield _value(name, finding.value, definition)
    if finding.interval:
        yield _value(own(codes.INTERVAL_LOW), finding.interval[0], definition)
        yield _value(own(codes.INTERVAL_HIGH), finding.interval[1], definition)
    if finding.confidence is not None:
        yield number(own(codes.CONFIDENCE), finding.confidence, "1")
    for alternative in finding.alternatives:
        yield _value(own(codes.ALTERNATIVE), alternative, definition)
    if finding.at_hours is not None:
        yield number(own(codes.HOURS), finding.at_hours, "h")
    if finding.note:
        yield text(own(codes.NOTE), finding.note)


def _value(name: sr.CodedConcept, value: Value, definition: FindingDefinition) -> sr.ContentItem:
    if definition.unit:
        return number(name, float(value), definition.unit)
    choice = definition.choice(value)
    coded = sr_items.coded(choice.dicom_code, codes.DICOM_SCHEME, choice.meaning)
    return sr.CodeContentItem(name, coded, CONTAINS)


def _weight(report: Report, index: int, share: float) -> sr.ContentItem:
    """A measurement (TID 300) on the image that had this share."""
    about: list[sr.ContentItem] = []
    if (hours := report.key_stacks[index].hours_post_insemination) is not None:
        about.append(number(own(codes.HOURS), hours, "h", sr.RelationshipTypeValues.INFERRED_FROM))
    if source := _reference(key_image(report, index)):
        about.append(sr.SourceImageForMeasurement(*source))
    item = number(own(codes.WEIGHT), share, "1")
    if about:
        item.ContentSequence = sr.ContentSequence(about)
    return item


def _region(report: Report, finding: Finding) -> sr.ScoordContentItem | None:
    """Not as a TID 1410 group, beside which PixelMed faults every TID 1501 group."""
    source = _reference(key_image(report, finding.evidence[0])) if finding.outline else None
    if source is None:
        return None
    # PS3.3 C.18.6.1.2: the first pixel's centre is at 0.5, and a polygon ends where it began.
    points = np.maximum(np.array([*finding.outline, finding.outline[0]]) + 0.5, 0)
    shape = sr.GraphicTypeValues.POLYLINE
    region = sr.ScoordContentItem(own(codes.OUTLINE), shape, points, relationship_type=CONTAINS)
    region.ContentSequence = sr.ContentSequence([sr.SourceImageForRegion(*source)])
    return region


def _reference(image: Image) -> tuple[str, str, list[int] | None] | None:
    if image.source is None:
        return None
    frames = None if image.frame is None else [image.frame + 1]
    return image.source.sop_class_uid, image.source.sop_instance_uid, frames


def _group(
    report: Report, code: str, author: PluginRun | Reviewer | None, items: Sequence[sr.ContentItem]
) -> Group:
    return sr_items.group(report.specimen.uid, report.specimen.identifier, code, author, items)
