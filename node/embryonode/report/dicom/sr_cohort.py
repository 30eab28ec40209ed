"""A cohort's TID 1500 content tree: a summary group, then a group for each embryo, by rank."""

from collections.abc import Iterator

from highdicom import sr
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage

from embryonode.domain import cohort_wording, signature_wording, wording
from embryonode.domain.cohort import Place, Summary
from embryonode.report import codes
from embryonode.report.attachments import attachments_of
from embryonode.report.dicom import sr_items
from embryonode.report.dicom.sr_items import COMMENT, CONTAINS, own, text
from embryonode.report.versions import node_of

_SPECIMEN_UID = Code("121039", "DCM", "Specimen UID")
_SPECIMEN_IDENTIFIER = Code("121041", "DCM", "Specimen Identifier")
_YES_OR_NO = {True: Code("373066001", "SCT", "Yes"), False: Code("373067005", "SCT", "No")}


def cohort_report(summary: Summary) -> sr.MeasurementReport:
    ranking, node = summary.ranking, node_of(summary)
    lines = [
        cohort_wording.heading(ranking),
        *(signature_wording.place_text(ranking, each) for each in ranking.places),
    ]
    overview = [
        *(text(COMMENT, notice) for notice in signature_wording.notices(summary)),
        *(text(own(codes.COHORT), line) for line in lines),
        text(own(codes.ORDER), cohort_wording.order_text(ranking)),
        *map(sr_items.attached, attachments_of(summary)),
    ]
    uid = ranking.cohort.uid
    groups = [sr_items.group(uid, ranking.cohort.name, codes.COHORT.code, node, overview)]
    for place in ranking.reported:
        embryo, items = place.specimen, list(_place_items(place))
        groups.append(sr_items.group(embryo.uid, embryo.identifier, codes.RANK.code, node, items))
    return sr_items.measurement_report(node, groups)


def _place_items(place: Place) -> Iterator[sr.ContentItem]:
    context = sr.RelationshipTypeValues.HAS_OBS_CONTEXT
    yield sr.UIDRefContentItem(_SPECIMEN_UID, place.specimen.uid, context)
    if name := wording.printable(place.specimen.identifier):
        yield sr.TextContentItem(_SPECIMEN_IDENTIFIER, name, context)
    if place.rank is None:
        yield sr.CodeContentItem(own(codes.RANK), sr_items.VALUE_UNKNOWN, CONTAINS)
    else:
        yield sr_items.number(own(codes.RANK), place.rank, "1")
        yield sr.CodeContentItem(own(codes.TIED), _YES_OR_NO[place.tied], CONTAINS)
    yield text(own(codes.RANK_REASON), place.reason)
    yield from (text(own(codes.FLAG), flag) for flag in place.flags)
    if place.report:
        name_of_report = own(codes.ASSESSMENT)
        yield sr.CompositeContentItem(
            name_of_report, Comprehensive3DSRStorage, place.report.uid, CONTAINS
        )
