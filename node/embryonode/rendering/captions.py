"""The words under a picture, the same on a sheet and on a page."""

from embryonode.domain import signature_wording, wording
from embryonode.domain.caveats import caveat
from embryonode.domain.results import Report
from embryonode.sdk import Finding

AGAINST_LABEL, FOR_LABEL = "Against the result", "For the result"
MAP_LIMIT = (
    "Colour shows what moved the model more, or less, than the rest of its picture did. "
    "It does not show that the result is right."
)
_VERDICTS = {"left": "left open", "derived": "from signed values"}
_OUTLINES = {"stage": "the embryo", "gardner-icm": "the ICM"}


def name_and_value(report: Report, finding: Finding) -> tuple[str, str]:
    definition = report.analysis.definition(finding)
    value = "withheld" if finding.value is None else wording.value_text(finding.value, definition)
    return definition.meaning, value


def heading(report: Report, finding: Finding) -> str:
    return ": ".join(name_and_value(report, finding))


def doubt(report: Report, finding: Finding) -> str:
    """Empty unless the finding is uncertain."""
    others = wording.alternatives_text(finding, report.analysis.definition(finding))
    return others and f"Uncertain: could also be {others}"


def warning(report: Report, finding: Finding) -> str:
    return joined(caveat(finding), doubt(report, finding))


def verdict(report: Report, finding: Finding) -> str:
    """In a word or two. Empty where nobody has seen the finding."""
    standing = signature_wording.standing(report.review, finding)
    return _VERDICTS.get(standing, standing) if standing else ""


def confidence(finding: Finding) -> str:
    known = finding.confidence is not None
    return f"confidence {wording.confidence_text(finding.confidence or 0)}" if known else ""


def outline(finding: Finding) -> str:
    return f"outline: {_OUTLINES.get(finding.code, 'its region')}" if finding.outline else ""


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
