"""The one phrasing of a signature, of what it did to each finding, and of a withdrawal."""

from typing import Literal

from embryonode.domain import cohort_wording, wording
from embryonode.domain.cohort import Document, Place, Ranking, Summary
from embryonode.domain.embryo import Specimen
from embryonode.domain.results import Report
from embryonode.domain.review import BY_A_PERSON, Review, Reviewer
from embryonode.domain.withdrawal import Cause, Withdrawal
from embryonode.sdk import STANDARD_FINDINGS, Finding, FindingDefinition

Standing = Literal["confirmed", "corrected", "entered", "removed", "left", "derived"]

STANDINGS: dict[Standing, str] = {
    "confirmed": "Confirmed by the signer",
    "corrected": "Corrected by the signer",
    "entered": "Entered by the signer",
    "removed": "Removed by the signer",
    "left": "Left open by the signer",
    "derived": "From values that an embryologist signed",
}
RESEARCH_USE = "The software is for research use."
_CAUSES: dict[Cause, str] = {
    "insemination": "the time of insemination was wrong",
    "reassignment": "it named the wrong patient, cycle or embryo",
    "split": "the images were not grouped into the right embryos",
    "merge": "the images were not grouped into the right embryos",
    "retraction": "it should not have been issued",
}


def name_of(person: Reviewer) -> str:
    return wording.printable(person.name) or wording.printable(person.account) or "unnamed"


def signature_text(review: Review) -> str:
    who = ", ".join(
        filter(None, (name_of(review.reviewer), wording.printable(review.reviewer.organisation)))
    )
    verb = "Amended and signed" if review.amends else "Signed"
    return f"{verb} by {who}, on {review.signed_at:%Y-%m-%d %H:%M %z}."


def notices(document: Document) -> list[str]:
    """What a reader must know before any finding."""
    if isinstance(document, Summary):
        return [_ranking_notice(document.ranking), *wording.notices(document)[1:]]
    return embryo_notices(document.specimen, document.review)


def embryo_notices(specimen: Specimen, review: Review | None) -> list[str]:
    unsigned, *others = wording.notices(specimen)
    return [f"{signature_text(review)} {RESEARCH_USE}" if review else unsigned, *others]


def ranking_notices(ranking: Ranking) -> list[str]:
    return [_ranking_notice(ranking), *wording.notices(ranking)[1:]]


def _ranking_notice(ranking: Ranking) -> str:
    signed, count = sum(place.signed for place in ranking.places), len(ranking.places)
    if ranking.signed:
        return f"Each embryo's report is signed. The order is computed, not signed. {RESEARCH_USE}"
    if signed:
        rest = "The rest, and the order, are machine results for research use, not reviewed."
        return f"Signed: {signed} of {count} embryos. {rest}"
    return wording.NOT_REVIEWED


def place_signature(ranking: Ranking, place: Place) -> str:
    """Empty where no embryo of the cohort is signed, since its notice then says it all."""
    if not place.signed:
        return "Not reviewed." * any(each.signed for each in ranking.places)
    signer = place.report.signed_by if place.report else None
    return wording.sentence(f"Signed by {name_of(signer)}") if signer else "Signed."


def place_text(ranking: Ranking, place: Place) -> str:
    return f"{cohort_wording.place_text(place)} {place_signature(ranking, place)}".rstrip()


def standing(review: Review | None, finding: Finding) -> Standing | None:
    """None for a machine's finding that nobody has seen."""
    match review and review.action(finding.code):
        case "confirmed":
            return "confirmed"
        case "corrected":
            return "corrected"
        case "filled-in":
            return "entered"
        case "removed":  # It is still there, but withheld, since what it rested on was changed.
            return "derived"
    if finding.plugin == BY_A_PERSON:
        return "derived"
    return "left" if review else None


def machines_own(review: Review | None, finding: Finding) -> Finding | None:
    """The finding in which a model gave this value, whoever has confirmed it since."""
    if standing(review, finding) in ("corrected", "entered"):
        return None
    if finding.plugin != BY_A_PERSON or finding.alternatives:  # Only a model leaves doubt.
        return finding
    said = _said(review, finding.code)
    return said if said and said.value == finding.value else None


def overruled(report: Report, finding: Finding) -> Finding | None:
    """What the machine had said, where the signer gave something else."""
    is_theirs = standing(report.review, finding) in ("corrected", "entered")
    return _said(report.review, finding.code) if is_theirs else None


def standing_text(report: Report, finding: Finding) -> str:
    known = standing(report.review, finding)
    if known is None:
        return ""
    if known == "derived" and finding.withheld:
        return "It rested on a value that an embryologist changed."
    said = overruled(report, finding)
    before = _had_said(said, report.analysis.definition(finding)) if said else ""
    return f"{STANDINGS[known]}. {before}".rstrip()


def removals(report: Report) -> dict[str, str]:
    """A statement for each code that the signer took out."""
    review, texts = report.review, {}
    definitions = {each.code: each for each in (*STANDARD_FINDINGS, *report.analysis.definitions)}
    verdicts = review.verdicts if review else ()
    for code in (each.code for each in verdicts if each.action == "removed"):
        if report.analysis.finding(code):
            continue
        said, definition = _said(review, code), definitions.get(code)
        before = _had_said(said, definition) if said and definition else ""
        name = definition.meaning if definition else code
        texts[code] = f"{name}: {STANDINGS['removed'].lower()}. {before}".rstrip()
    return texts


def changes(report: Report) -> list[str]:
    """A statement for each finding in which the signer differs from the machine."""
    statements = []
    for finding in report.analysis.findings:
        if standing(report.review, finding) in ("corrected", "entered"):
            definition = report.analysis.definition(finding)
            result = wording.sentence(wording.result_text(finding, definition))
            statements.append(f"{definition.meaning}: {result} {standing_text(report, finding)}")
    return [*statements, *removals(report).values()]


def comment_lines(review: Review | None) -> list[str]:
    return list(filter(None, map(wording.printable, review.comment.splitlines()))) if review else []


def withdrawal_text(withdrawal: Withdrawal) -> str:
    """Never the person's own reason, which may name another patient."""
    who, when = name_of(withdrawal.by), f"{withdrawal.issued_at:%Y-%m-%d %H:%M %z}"
    why = _CAUSES[withdrawal.cause]
    if isinstance(withdrawal.documents[-1], Summary):
        why = "an embryo in it has been corrected"
    return f"Withdrawn by {who} on {when}, because {why}. Do not use this result."


def _said(review: Review | None, code: str) -> Finding | None:
    """A time that the machine only repeated from an earlier signature is not its own."""
    said = review.machine_finding(code) if review else None
    return said if said and said.plugin != BY_A_PERSON else None


def _had_said(said: Finding, definition: FindingDefinition) -> str:
    if said.value is None:
        return wording.sentence(f"The machine had withheld it: {said.withheld}")
    timeless = said.model_copy(update={"at_hours": None})
    return wording.sentence(f"The machine had said {wording.result_text(timeless, definition)}")
