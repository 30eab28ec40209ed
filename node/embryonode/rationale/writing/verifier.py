"""Passes a sentence only if it claims all that the composed one does, and nothing unsupported."""

from collections.abc import Iterator

from embryonode.domain import wording
from embryonode.domain.consensus import CITATION, MEDIANS
from embryonode.domain.results import Analysis
from embryonode.rationale.statements import Statement
from embryonode.rationale.writing.reading import Claim, read
from embryonode.sdk import Finding

_JUDGEMENTS = ("compares as", "is with", "is for")
"""The composer's own, which no finding holds. They must be the same as in its sentence."""


def fault(sentence: str, statement: Statement, analysis: Analysis) -> str | None:
    """Why the sentence cannot stand in for the statement. None if it can."""
    composed = read(statement.text)
    if composed is None or not statement.may_be_reworded:
        return "The statement is not one that may be reworded."
    claims = read(sentence)
    if claims is None:
        return "It has words, or an order of words, that the verifier does not know."
    if len(set(claims)) < len(claims):
        return "It repeats itself."
    supported = set(_supported(statement, analysis))
    for claim in claims:
        if claim.relation not in _JUDGEMENTS and claim not in supported:
            return f"No finding or cited passage says that {' '.join(claim)}."
        if claim not in composed:
            return f"It adds that {' '.join(claim)}."
    for claim in composed:
        if claim not in claims:
            return f"It omits that {' '.join(claim)}."
    return None


def _supported(statement: Statement, analysis: Analysis) -> Iterator[Claim]:
    for finding in statement.findings:
        if finding.value is not None and finding == analysis.finding(finding.code):
            yield from _of_finding(finding, analysis)
    for passage in statement.passages:
        yield Claim("sentence", "cites", passage.citation.id)
        if passage.citation == CITATION:
            for code in MEDIANS.keys() & set(passage.about):
                for hours in (*map(wording.number, MEDIANS[code]), _span(*MEDIANS[code])):
                    yield Claim(code, "has the median", hours)


def _of_finding(finding: Finding, analysis: Analysis) -> Iterator[Claim]:
    code, definition = finding.code, analysis.definition(finding)
    values = [each for each in (finding.value, *finding.alternatives) if each is not None]
    if definition.unit:
        hours = [*map(float, values), *(finding.interval or ())]
        yield Claim(code, "is", wording.number(hours[0]))
        yield Claim(code, "is", _span(*hours))
        return
    value, *others = (
        wording.value_text(each, definition).lower() if code == "stage" else str(each)
        for each in values
    )
    yield Claim(code, "is", value)
    yield from (Claim(code, "could be", other) for other in others)
    if finding.at_hours is not None:
        yield Claim(code, "was seen at", wording.number(finding.at_hours))
    if finding.confidence is not None:
        yield Claim(code, "has the confidence", wording.confidence_text(finding.confidence))


def _span(*hours: float) -> str:
    return f"{wording.number(min(hours))}\N{EN DASH}{wording.number(max(hours))}"
