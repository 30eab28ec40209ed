"""What blind mode hides, and what ends it."""

from embryonode.domain.results import Analysis
from embryonode.sdk.standard import GRADES, STANDARD_FINDINGS

_OBSERVATIONS = {each.code for each in STANDARD_FINDINGS if each not in GRADES}


def is_grade(code: str) -> bool:
    """All but the stage, times, sizes and flags. Any finding of a vendor's may be a grade."""
    return code not in _OBSERVATIONS


def without_grades(analysis: Analysis) -> Analysis:
    """Evidence maps go too. The definitions stay, so that the grades can be asked for."""
    findings = tuple(
        each.model_copy(update={"evidence_map": None})
        for each in analysis.findings
        if not is_grade(each.code)
    )
    return analysis.model_copy(update={"findings": findings})
