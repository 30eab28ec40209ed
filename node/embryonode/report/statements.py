"""What FHIR and HL7 v2 both say of a result."""

from datetime import UTC, datetime, timedelta

from embryonode.domain import cohort_wording, signature_wording, wording
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.disagreements import disagreements
from embryonode.domain.results import Report
from embryonode.report import codes
from embryonode.sdk import Finding


def preamble(document: Document) -> list[str]:
    """Said in words as well, as some EHRs drop the specimen and the labels without an error."""
    if isinstance(document, Summary):
        subject = cohort_wording.heading(document.ranking)
    else:
        subject = f"Embryo {document.specimen.identifier}"
    return [wording.sentence(subject), *signature_wording.notices(document)]


def conclusion(document: Document) -> list[str]:
    """Some of its paragraphs may be empty."""
    if isinstance(document, Summary):
        ranking = document.ranking
        places = (signature_wording.place_text(ranking, each) for each in ranking.places)
        return [*preamble(document), *places, cohort_wording.order_text(ranking)]
    comment = "\n".join(signature_wording.comment_lines(document.review))
    return [
        *preamble(document),
        comment and f"{codes.COMMENT.meaning}: {comment}",
        *signature_wording.changes(document),
        wording.facts_text(document.specimen.facts),
        document.rationale.text,
        document.rationale.written_by,
        *wording.references(document.rationale),
        *disagreements(document.analysis),
        *wording.problems(document.analysis),
    ]


def finding_text(report: Report, finding: Finding) -> str:
    statement = wording.statement(finding, report.analysis.definition(finding))
    return f"{statement} {signature_wording.standing_text(report, finding)}".rstrip()


def dropped_text(report: Report, code: str) -> str:
    return f"Withdrawn: version {report.version} of the report has no finding {code}."


def assessed_at(report: Report, finding: Finding) -> datetime | None:
    inseminated_at = report.specimen.inseminated_at
    if finding.at_hours is None:
        return report.key_stacks[finding.evidence[0]].acquired_at if finding.evidence else None
    for stack in (*report.key_stacks.values(), report.newest_stack):
        if stack.acquired_at and stack.hours_post_insemination == finding.at_hours:
            return stack.acquired_at
    if inseminated_at is None:
        return None
    # In UTC, because Python adds wall-clock hours within a zone that has summer time.
    return inseminated_at.astimezone(UTC) + timedelta(seconds=round(finding.at_hours * 3600))
