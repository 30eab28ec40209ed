"""Which of an embryo's findings is worth the cost of an explanation."""

from embryonode.domain.results import Analysis
from embryonode.sdk import Finding

_BY_INTEREST = ("quality", "gardner-icm", "gardner-te", "gardner-expansion", "stage")


def lead_finding(analysis: Analysis) -> Finding | None:
    """The most specific that is uncertain or, if none is, the most specific of all."""
    findings = filter(None, map(analysis.finding, _BY_INTEREST))
    answered = [each for each in findings if each.value is not None and each.evidence]
    return min(answered, key=lambda each: not each.alternatives, default=None)
