"""Whether an embryo had reached each stage by which laboratories are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from embryonode.domain.embryo import Timed
from embryonode.domain.following import hours_of
from embryonode.domain.results import Analysis
from embryonode.domain.stages import BLASTOCYSTS, STAGES
from embryonode.sdk import PHASES, Finding

WITHIN_HOURS = 4
"""A local default: the furthest that an image may lie from an indicator's hour."""


@dataclass(frozen=True)
class Indicator:
    name: str
    hours: float
    """The observation time of the 2011 Istanbul consensus."""
    stages: Sequence[str]
    competency: float | None = None
    """The Vienna consensus's level. Only those are given that could be checked, at second hand."""


INDICATORS = {
    "cleaved": Indicator("Cleaved on day 2", 44, STAGES[1:], 0.95),
    "4-cell": Indicator("4 cells on day 2", 44, ("4-cell",)),
    "8-cell": Indicator("8 cells or more on day 3", 68, STAGES[STAGES.index("8+-cell") :], 0.45),
    "blastocyst": Indicator("Blastocyst on day 5", 116, BLASTOCYSTS),
}


def has_reached(
    indicator: Indicator, analyses: Sequence[Analysis], stacks: Callable[[], Sequence[Timed]]
) -> bool | None:
    """None unless it was seen at that hour. The most trusted of `analyses` comes last.

    An embryo that was first seen later counts neither way, even if it has plainly arrested:
    counting those alone would lower the rate.
    """
    for analysis in reversed(analyses):
        stage = analysis.finding("stage")
        if stage and stage.value in STAGES and _is_near(stage.at_hours, indicator):
            return stage.value in indicator.stages
    stage = analyses[-1].finding("stage")
    if not (stage and stage.value in STAGES and (stage.at_hours or 0) > indicator.hours):
        return None
    if not any(_is_near(stack.hours_post_insemination, indicator) for stack in stacks()):
        return None
    findings = {each.code: each for each in analyses[-1].findings}
    verdicts = {each in indicator.stages for each in _possible(findings, indicator.hours)}
    return verdicts.pop() if len(verdicts) == 1 else None


def _is_near(hours: float | None, indicator: Indicator) -> bool:
    return hours is not None and abs(hours - indicator.hours) <= WITHIN_HOURS


def _possible(findings: dict[str, Finding], hours: float) -> list[str]:
    """The stages between the last division before that hour and the first after it."""
    times = {n: hours_of(findings, phase.begins or "") for n, phase in enumerate(PHASES)}
    first = max((n for n, at in times.items() if at is not None and at <= hours), default=0)
    end = min((n for n, at in times.items() if at is not None and at > hours), default=len(PHASES))
    furthest = STAGES.index(str(findings["stage"].value))
    return [each.stage for each in PHASES[first:end] if STAGES.index(each.stage) <= furthest]
