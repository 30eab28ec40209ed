"""Which pictures and pages follow a report, known before any of them is drawn."""

from embryonode.domain.attachments import Attachment
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.embryo import FocalStack
from embryonode.domain.explaining import lead_finding
from embryonode.domain.identifiers import derived_uid
from embryonode.domain.results import Report
from embryonode.sdk import Explanation, Finding

FUSED, OVERLAY, PDF = "fused", "overlay", "report"
MAX_OVERLAYS = 6


def attachments_of(document: Document) -> tuple[Attachment, ...]:
    """At most two pictures, and then the PDF."""
    pdf = Attachment(
        uid=derived_uid("attachment", document.uid, PDF),
        name=PDF,
        title="Cohort summary" if isinstance(document, Summary) else "Embryo report",
        media_type="application/pdf",
    )
    if isinstance(document, Summary):
        return (pdf,)
    pictures = [_picture(document, FUSED, "Assessed image", [assessed_stack(document)])]
    if stacks := [document.key_stacks[each.evidence[0]] for each in overlaid(document)]:
        pictures.append(_picture(document, OVERLAY, "Evidence overlay", stacks))
    return (*pictures, pdf)


def explanation_name(code: str) -> str:
    return f"lime-{code}"


def explanation_attachment(report: Report, explanation: Explanation) -> Attachment:
    name, stacks = explanation_name(explanation.code), [report.key_stacks[explanation.time_point]]
    picture = _picture(report, name, f"Regions that explain {explanation.code}", stacks)
    # A PACS keeps one object for each UID, and another explainer may find other regions.
    uid = derived_uid(picture.uid, explanation.model_dump_json())
    return picture.model_copy(update={"uid": uid})


def assessed_stack(report: Report) -> FocalStack:
    """The one that was staged, which is not the newest once the well has been emptied."""
    stage = report.analysis.finding("stage")
    return report.key_stacks[stage.evidence[0]] if stage and stage.evidence else report.newest_stack


def overlaid(report: Report) -> list[Finding]:
    """The findings that have something to draw. If they are too many, the lead one stays."""
    drawable = [each for each in report.analysis.findings if each.evidence_map or each.outline]
    if any(each.code == "gardner-expansion" for each in drawable):
        drawable = [each for each in drawable if each.code != "gardner"]  # Its parts say more.
    lead = lead_finding(report.analysis)
    kept = sorted(drawable, key=lambda each: (each != lead, not each.evidence_map))[:MAX_OVERLAYS]
    return [each for each in drawable if each in kept]


def _picture(report: Report, name: str, title: str, stacks: list[FocalStack]) -> Attachment:
    return Attachment(
        uid=derived_uid("attachment", report.uid, name),
        name=name,
        title=title,
        media_type="image/png",
        stacks=tuple(dict.fromkeys(stacks)),
    )
