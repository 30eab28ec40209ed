"""Draws what `attachments_of` promises. The same report and images give the same bytes."""

from collections.abc import Sequence
from functools import cache

from embryonode.domain.attachments import Rendered
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.results import Report
from embryonode.errors import EmbryonodeError
from embryonode.rendering import sheets
from embryonode.rendering.cohort_page import cohort_section, standing
from embryonode.rendering.embryo_page import embryo_section
from embryonode.rendering.embryo_pictures import Pictures
from embryonode.rendering.pages import pdf
from embryonode.rendering.scenes import Scene, SceneOf
from embryonode.report.attachments import (
    FUSED,
    OVERLAY,
    PDF,
    attachments_of,
    explanation_attachment,
)
from embryonode.sdk import Explanation

_LARGE_COHORT = 20
"""Above this, coarser pictures keep the PDF small enough for an EHR."""


def render(document: Document, members: Sequence[Report] = ()) -> list[Rendered]:
    """`members` are the reports that a summary names. Any other is left out."""
    if isinstance(document, Summary):
        [attachment] = attachments_of(document)
        return [Rendered(attachment=attachment, content=_summary_pdf(document, members))]
    makers = {FUSED: sheets.fused_sheet, OVERLAY: sheets.overlay_sheet, PDF: _report_pdf}
    scene_of = cache(Scene.of)
    return [
        Rendered(attachment=each, content=makers[each.name](document, scene_of))
        for each in attachments_of(document)
    ]


def render_explanation(report: Report, explanation: Explanation) -> Rendered:
    """Raises `EmbryonodeError` unless it has regions, and explains a result of this report."""
    finding = report.analysis.finding(explanation.code)
    if explanation.withheld:
        raise EmbryonodeError(f"The explanation is not shown: {explanation.withheld}")
    about = explanation.value, (explanation.time_point,)
    if finding is None or (finding.value, finding.evidence[:1]) != about:
        raise EmbryonodeError(
            f"The explanation of '{explanation.code}' is of another result than this report's."
        )
    content = sheets.explanation_sheet(report, finding, explanation)
    return Rendered(attachment=explanation_attachment(report, explanation), content=content)


def _report_pdf(report: Report, scene_of: SceneOf) -> bytes:
    return pdf("Embryo report", [embryo_section(report, Pictures(report, scene_of))])


def _summary_pdf(summary: Summary, members: Sequence[Report]) -> bytes:
    by_uid = {report.uid: report for report in members}
    sections, thumbnails = [], {}
    compact = len(summary.ranking.reported) > _LARGE_COHORT
    for place in summary.ranking.places:
        if place.report and (report := by_uid.get(place.report.uid)):
            pictures = Pictures(report, cache(Scene.of), compact=compact)
            thumbnails[report.uid] = pictures.thumbnail
            sections.append(embryo_section(report, pictures, standing(summary, place)))
    return pdf("Cohort summary", [cohort_section(summary, thumbnails), *sections])
