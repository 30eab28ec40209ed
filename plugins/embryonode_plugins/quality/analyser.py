"""Judges a blastocyst as it last looked, unless it may merely be young."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import floor
from statistics import fmean, median
from typing import Annotated

import numpy as np
from pydantic import Field

from embryonode.sdk import Embryo, Finding, Floats, Frozen, Pixels, TimePoint
from embryonode_plugins.collapse import COLLAPSED, measure
from embryonode_plugins.doubts import CONTRADICTIONS, contradiction, may_lack_cavity, no_surer_than
from embryonode_plugins.quality.task import BUNDLE, GOOD, NAME, POOR, Answer, beats_chance
from embryonode_plugins.stages import WITH_CAVITY, staged

_FULL = "blastocyst"
_FULL_EXPANSIONS = {3, 4, 5, 6}
_EARLIER_HOURS = 2
_UNFIT = "No recent image of the blastocyst is fit to be judged. Take another."
_UNFAMILIAR = (
    "The image is unlike those that the quality model learnt from, as with another microscope. "
    "Judge it by eye, or train the model on this laboratory's images."
)


class Settings(Frozen):
    assessment_hours: Annotated[float, Field(ge=108, le=168)] = 116
    """Until then, a blastocyst that is not yet full may still become a good one."""


@dataclass(frozen=True)
class Quality:
    settings: Settings
    name: str = NAME
    version: str = "1"
    needs: Sequence[str] = ("stage", "gardner-expansion", *CONTRADICTIONS)
    provides: Sequence[str] = (NAME,)

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        stage = embryo.findings.get("stage")
        if stage and stage.value in WITH_CAVITY:
            yield no_surer_than(stage, self._judge(embryo, stage))

    def predict_batch(self, embryo: Embryo, finding: Finding, crops: Pixels) -> Floats:
        model, point = embryo.model(BUNDLE), embryo.time_points[finding.evidence[0]]
        chances = [model.predict(point.with_crop(crop)).probabilities for crop in crops]
        return np.array(chances)[:, model.classes.index(str(finding.value))]

    def _judge(self, embryo: Embryo, stage: Finding) -> Finding:
        model = embryo.model(BUNDLE)
        last = staged(embryo, stage)
        measured = measure(embryo.time_points[: last.index + 1])
        if not measured.whole:
            return _withheld(_UNFIT, [last])
        points = self._recent([embryo.time_points[index] for index in measured.whole])
        predictions = [model.predict(point) for point in points]
        if median(each.strangeness for each in predictions) > 1:
            return _withheld(_UNFAMILIAR, points)
        good = fmean(each.probabilities[model.classes.index(GOOD)] for each in predictions)
        answer = Answer.of(good, beats_chance=beats_chance(model) and not may_lack_cavity(stage))
        expansion = embryo.findings.get("gardner-expansion")
        if _may_blame_youth(answer, stage, expansion):
            if reason := contradiction(embryo.findings):
                return _withheld(reason, points)
            if not self._is_due(points[0]):
                has_collapsed = self._is_due(last) and measured.collapsed
                return _withheld(COLLAPSED if has_collapsed else self._too_soon(last), points)
        return Finding(
            code=NAME,
            value=answer.value,
            confidence=answer.confidence,
            alternatives=answer.alternatives,
            at_hours=points[0].hours,
            evidence=tuple(point.index for point in points),
            weights=(1 / len(points),) * len(points),
            evidence_map=model.evidence_map(points[0], [answer.value]),
        )

    def _recent(self, whole: Sequence[TimePoint]) -> list[TimePoint]:
        """The last uncollapsed image, and the first of each of the two hours before its own.

        So one image does not decide, and a growing recording keeps those already examined.
        Images from before the assessment time do not count against an embryo that has reached it.
        """
        *earlier, last = whole
        if last.hours is None:
            return [last]
        firsts: dict[int, TimePoint] = {}
        for point in earlier:
            if point.hours is not None and self._is_due(point) == self._is_due(last):
                firsts.setdefault(floor(last.hours) - floor(point.hours), point)
        return [last, *(firsts[ago] for ago in range(1, _EARLIER_HOURS + 1) if ago in firsts)]

    def _is_due(self, point: TimePoint) -> bool:
        return point.hours is not None and point.hours >= self.settings.assessment_hours

    def _too_soon(self, point: TimePoint) -> str:
        doubt = "The blastocyst may still be expanding"
        if point.hours is None:
            return f"{doubt}, and its age is unknown. Give the insemination time or start hour."
        return f"{doubt}. Assess it again from {self.settings.assessment_hours:g} h."


def _may_blame_youth(answer: Answer, stage: Finding, expansion: Finding | None) -> bool:
    """Whether the answer might hold it against a blastocyst that it is early."""
    grades = set() if expansion is None else {expansion.value, *expansion.alternatives} - {None}
    if {stage.value, *stage.alternatives} != {_FULL} or grades - _FULL_EXPANSIONS:
        return POOR in (answer.value, *answer.alternatives)
    # Staging alone is not enough to say poor: expansion 2 often passes for a full blastocyst.
    return answer.value == POOR and not grades


def _withheld(reason: str, points: Sequence[TimePoint]) -> Finding:
    evidence = tuple(point.index for point in points)
    return Finding(code=NAME, withheld=reason, at_hours=points[0].hours, evidence=evidence)
