"""Grades a blastocyst in a still, or at a recording's assessment time."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from embryonode.sdk import Embryo, Finding, Floats, Frozen, Pixels, TimePoint
from embryonode_plugins.doubts import CONTRADICTIONS, contradiction, may_lack_cavity, no_surer_than
from embryonode_plugins.gardner.frames import Selection, select
from embryonode_plugins.gardner.judgement import Extras, judge
from embryonode_plugins.gardner.reading import Reading, evidence_map, read
from embryonode_plugins.gardner.scale import (
    BUNDLE,
    CRITERIA,
    EXPANSION,
    ICM,
    NAME,
    has_letters,
    marks_in,
)
from embryonode_plugins.stages import WITH_CAVITY, staged

_STALE_AFTER_HOURS = 12
_UNFIT = "No image at the assessment time is fit to grade. Check the focus and the framing."


class Settings(Frozen):
    assessment_hours: tuple[Annotated[float, Field(ge=72, le=200)], ...] = (116, 140, 164)
    """Post insemination. The first is the 2011 Istanbul time; the others are local defaults."""


class Gardner:
    name = NAME
    version = "1"
    needs: Sequence[str] = ("stage", "tB", *CONTRADICTIONS)
    provides: Sequence[str] = (NAME, *(criterion.code for criterion in CRITERIA))

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        stage = embryo.findings.get("stage")
        if stage is None or stage.value not in WITH_CAVITY:
            return
        points = embryo.time_points[: staged(embryo, stage).index + 1]
        findings: dict[str, Finding] = {}
        if (due := self._assessment_time(embryo, points)) is not None:
            findings = _grade(embryo, points, due)
        expansion = findings[EXPANSION.code].value if findings else None
        if expansion is None or not has_letters(int(expansion)):
            findings = _grade(embryo, points, None)
        yield from (no_surer_than(stage, finding) for finding in findings.values())

    def predict_batch(self, embryo: Embryo, finding: Finding, crops: Pixels) -> Floats:
        model, point = embryo.model(BUNDLE), embryo.time_points[finding.evidence[0]]
        extras = Extras.model_validate(model.extras)
        outputs = [read(model, extras.layers, point.with_crop(crop)).output for crop in crops]
        chances = [
            [extras.skills[criterion.code].chances(output, criterion)[mark] for output in outputs]
            for criterion, mark in marks_in(finding.code, finding.value).items()
        ]
        return np.asarray(np.prod(chances, axis=0), np.float32)

    def _assessment_time(self, embryo: Embryo, points: Sequence[TimePoint]) -> float | None:
        """The latest that was reached, unless it is stale or the blastocyst filled only later."""
        last = points[-1].hours
        if len(points) == 1 or last is None or any(point.hours is None for point in points):
            return None
        due = max((hour for hour in self._settings.assessment_hours if hour <= last), default=None)
        if due is None or last - due > _STALE_AFTER_HOURS or contradiction(embryo.findings):
            return None
        full = embryo.findings["tB"].value if "tB" in embryo.findings else None
        return None if isinstance(full, int | float) and full > due else due


def _grade(embryo: Embryo, points: Sequence[TimePoint], due: float | None) -> dict[str, Finding]:
    selection = select(points, due)
    if not selection.frames:
        return {code: Finding(code=code, withheld=_UNFIT) for code in (NAME, EXPANSION.code)}
    model, sharpest = embryo.model(BUNDLE), selection.frames[0]
    extras = Extras.model_validate(model.extras)
    reading = Reading.mean([read(model, extras.layers, frame) for frame in selection.frames])
    source = {"at_hours": sharpest.hours, "evidence": tuple(f.index for f in selection.frames)}
    note = _note(selection, due) if len(points) > 1 else None
    uncertain = may_lack_cavity(embryo.findings["stage"])
    findings = {}
    for code, finding in judge(reading, extras.skills, uncertain=uncertain).items():
        more: dict[str, object] = {"note": note} if code in (NAME, EXPANSION.code) else {}
        if finding.value:
            marks = marks_in(code, finding.value)
            more["evidence_map"] = evidence_map(model, extras.layers, sharpest, marks)
        if code == ICM.code and finding.value and (outline := reading.icm_outline()) is not None:
            corners = sharpest.from_crop(outline).tolist()
            more["outline"] = tuple((round(x, 1), round(y, 1)) for x, y in corners)
        findings[code] = finding.model_copy(update=source | more)
    return findings


def _note(selection: Selection, due: float | None) -> str:
    when = "the last image" if due is None else f"the assessment time of {due:g} h"
    if not selection.collapsed:
        frames = _named(selection.frames)
        return f"Graded on {frames}: in best focus near {when}."
    return (
        f"Graded on {_named(selection.frames)}: uncollapsed and in best focus near {when}. "
        f"The blastocyst had collapsed in {_named(selection.collapsed)}."
    )


def _named(frames: Sequence[TimePoint]) -> str:
    timed = all(frame.hours is not None for frame in frames)
    ordered = sorted(frames, key=lambda frame: frame.index)
    *rest, last = (f"{frame.hours:.1f}" if timed else str(frame.index + 1) for frame in ordered)
    listed, plural = (f"{', '.join(rest)} and {last}", "s") if rest else (last, "")
    return f"the image{plural} at {listed} h" if timed else f"image{plural} {listed}"
