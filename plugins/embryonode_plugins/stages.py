"""The stages of an embryo that is there, and the image that staging judged."""

from embryonode.sdk import PHASES, Embryo, Finding, TimePoint

STAGES = tuple(dict.fromkeys(phase.stage for phase in PHASES))
"""Earliest first."""
EVENTS = tuple(phase.begins for phase in PHASES if phase.begins)
FIRST_WITH_CAVITY = STAGES.index("early-blastocyst")
WITH_CAVITY = STAGES[FIRST_WITH_CAVITY:]


def staged(embryo: Embryo, stage: Finding) -> TimePoint:
    """The last time point that shows an embryo. A vendor's staging may cite none."""
    return embryo.time_points[stage.evidence[0] if stage.evidence else -1]
