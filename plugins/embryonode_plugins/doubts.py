"""What staging's doubts mean for the plugins that build on it."""

from collections.abc import Mapping

from embryonode.sdk import Finding
from embryonode_plugins.stages import WITH_CAVITY

ENDS_OTHERWISE = "The last images disagree with those before: a collapse, or another embryo."
"""Staging puts this in the stage's note."""
CONTRADICTIONS = {
    "stage-reversal": (
        "The stage runs backwards. Check the images' order, and that they show one embryo."
    ),
    "implausible-timing": (
        "Development is too fast to be true. Check the insemination time, and that the images "
        "show one embryo."
    ),
}
"""The flags after which the hours cannot be trusted, each with the reason to give."""
_NOT_YET = "It may not be a blastocyst yet: staging cannot exclude an earlier stage."


def contradiction(findings: Mapping[str, Finding]) -> str | None:
    """Why whatever depends on the hours must be withheld, if it must."""
    return next((reason for code, reason in CONTRADICTIONS.items() if code in findings), None)


def may_lack_cavity(stage: Finding) -> bool:
    return any(each not in WITH_CAVITY for each in (stage.value, *stage.alternatives))


def no_surer_than(stage: Finding, grade: Finding) -> Finding:
    """A blastocyst's grade holds only if it is a blastocyst.

    Where that is in doubt, a grade that names no alternative would pass as certain: it is withheld.
    """
    if grade.withheld or not may_lack_cavity(stage):
        return grade
    if not grade.alternatives:
        return Finding(code=grade.code, withheld=_NOT_YET, at_hours=grade.at_hours)
    own, ceiling = grade.confidence, stage.confidence
    confidence = None if own is None or ceiling is None else min(own, ceiling)
    note = " ".join(filter(None, [_NOT_YET, grade.note]))
    return grade.model_copy(update={"confidence": confidence, "note": note})
