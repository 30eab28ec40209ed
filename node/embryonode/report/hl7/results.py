"""The OBX segments of a report. A value is discrete only where it is not in doubt."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from embryonode.domain import signature_wording, wording
from embryonode.domain.cohort import Document, Summary
from embryonode.domain.results import PluginRun, Report
from embryonode.domain.review import Reviewer
from embryonode.report import codes, statements
from embryonode.report.hl7.encoding import coded, components, formatted, number, text
from embryonode.report.versions import author_of
from embryonode.sdk import STANDARD_FINDINGS, Finding, FindingDefinition

# HL7 table 0085. The first four mean the same for a whole report, in table 0123.
PRELIMINARY, FINAL, CORRECTED, NO_RESULT, DELETED, WRONG = "PFCXDW"
_STANDARD = {each.code: each for each in STANDARD_FINDINGS}


@dataclass(frozen=True)
class Result:
    term: codes.Concept | FindingDefinition
    type: str
    value: str
    """Encoded."""
    status: str
    unit: str | None = None
    is_uncertain: bool = False
    at: datetime | None = None
    signer: Reviewer | None = None
    author: PluginRun | None = None
    note: str | None = None


def status_of(document: Document) -> str:
    """A summary stays preliminary, since nobody signs an order."""
    if isinstance(document, Summary) or document.review is None:
        return PRELIMINARY
    return CORRECTED if document.review.amends else FINAL


def results_of(document: Document, site_codes: codes.SiteCodes) -> list[Result]:
    """A rank is sent only in words: as a bare number it would not say whose it is."""
    words, status = statements.conclusion(document), status_of(document)
    if isinstance(document, Summary):
        return [notice(document), Result(codes.COHORT, "FT", formatted(words), status)]
    words += map(wording.plugin_text, document.analysis.plugins)
    return [
        notice(document),
        *(_finding(document, each, site_codes) for each in document.analysis.findings),
        Result(codes.RATIONALE, "FT", formatted(words), status),
    ]


def notice(document: Document) -> Result:
    """A result of its own, since many receivers drop NTE segments."""
    words = [*statements.preamble(document), f"Version {document.version}."]
    return Result(codes.NOTICE, "TX", text(" ".join(words)), status_of(document))


def pdf(document: Document, content: bytes) -> Result:
    encapsulated = f"^AP^PDF^Base64^{b64encode(content).decode()}"
    return Result(codes.PDF, "ED", encapsulated, status_of(document))


def dropped(report: Report) -> Iterator[Result]:
    """For the findings that the receiver has from earlier versions, and this one lacks."""
    for code in report.predecessor.codes if report.predecessor else ():
        if not report.analysis.finding(code):
            term = _STANDARD.get(code) or codes.Concept(code, code)
            yield Result(term, "TX", text(statements.dropped_text(report, code)), DELETED)


def as_wrong(result: Result, why: str) -> Result:
    return Result(result.term, "TX", text(why), WRONG)


def unit_of(result: Result) -> str:
    return components(result.unit, result.unit, "UCUM") if result.unit else ""


def _finding(report: Report, finding: Finding, site_codes: codes.SiteCodes) -> Result:
    definition = report.analysis.definition(finding)
    said = signature_wording.machines_own(report.review, finding)
    is_theirs = signature_wording.standing(report.review, finding) not in ("left", "derived")
    in_words = Result(
        definition,
        "TX",
        text(wording.sentence(f"NO RESULT, {wording.result_text(finding, definition)}")),
        status_of(report),
        at=statements.assessed_at(report, finding),
        signer=report.review.reviewer if report.review and is_theirs else None,
        author=author_of(report, said) if said else None,
        note=" ".join([*statements.preamble(report), statements.finding_text(report, finding)]),
    )
    if finding.value is None:
        # Only C may replace a result that was final.
        return in_words if in_words.status == CORRECTED else replace(in_words, status=NO_RESULT)
    if finding.alternatives:
        values = (wording.value_text(e, definition) for e in (finding.value, *finding.alternatives))
        return replace(in_words, value=text(f"UNCERTAIN: {' or '.join(values)}"), is_uncertain=True)
    if definition.unit:
        value = number(float(finding.value))
        return replace(in_words, type="NM", value=value, unit=definition.unit)
    choice = codes.value_concept(definition, finding.value)
    return replace(in_words, type="CE", value=coded(choice, site_codes))
