"""Readings of unseen images, and the calibration that they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.metrics import cohen_kappa_score

from embryonode.sdk import Finding
from embryonode.sdk.training import Example, bootstrap, fit_temperature
from embryonode_plugins.gardner.judgement import Skill, judge
from embryonode_plugins.gardner.reading import Reading
from embryonode_plugins.gardner.scale import CRITERIA, Criterion, Mark
from embryonode_plugins.gardner.training.labels import Label, admitted
from embryonode_plugins.gardner.training.skills import within


@dataclass(frozen=True)
class Trial:
    """One image, read by a model that never saw its patient."""

    example: Example
    label: Label
    reading: Reading | None
    """None for an image that is not fit to judge."""
    skills: Mapping[str, Skill]
    icm_dice: float | None = None
    repeat: int = 0
    fold: int = 0

    @cached_property
    def findings(self) -> dict[str, Finding]:
        return judge(self.reading, self.skills) if self.reading else {}

    def truth(self, criterion: Criterion) -> Mark | None:
        """The grade that a person gave, if exactly one."""
        marks = self.label.admits.get(criterion, frozenset())
        return next(iter(marks)) if self.label.kind == "graded" and len(marks) == 1 else None

    def answer(self, code: str) -> Finding | None:
        finding = self.findings.get(code)
        return finding if finding and finding.value is not None else None


def kappa(truths: Sequence[object], answers: Sequence[object]) -> float:
    """Cohen's, unweighted. NaN where all agree on one grade, since chance would too."""
    if len({*truths, *answers}) < 2:
        return float("nan")
    return float(cohen_kappa_score(list(map(str, truths)), list(map(str, answers))))


def calibrated(skills: Mapping[str, Skill], trials: Sequence[Trial]) -> dict[str, Skill]:
    """With the temperatures that these trials call for."""
    fitted = dict(skills)
    for criterion in CRITERIA:
        told = [each for each in trials if each.reading and each.truth(criterion)]
        if told and (skill := skills.get(criterion.code)):
            outputs = np.array([t.reading.output[criterion.outputs] for t in told if t.reading])
            logits = np.log(outputs[:, skill.lowest : skill.highest + 1] + 1e-6)
            right = within(admitted([each.label for each in told], criterion), skill)
            temperature = fit_temperature(logits, right, np.full(len(told), 1 / len(told)))
            fitted[criterion.code] = skill.model_copy(update={"temperature": temperature})
    return fitted


def cross_calibrated(skills: Mapping[str, Skill], trials: Sequence[Trial]) -> list[Trial]:
    """Each fold with the temperatures of its repeat's other folds, where there are any."""
    own = {}
    for repeat, fold in {(trial.repeat, trial.fold) for trial in trials}:
        peers = [each for each in trials if each.repeat == repeat and each.fold >= 0]
        own[repeat, fold] = calibrated(skills, [e for e in peers if e.fold != fold] or peers)
    return [replace(trial, skills=own[trial.repeat, trial.fold]) for trial in trials]


def held_to_chance(skills: Mapping[str, Skill], trials: Sequence[Trial]) -> dict[str, Skill]:
    """A criterion beats chance if the interval of its kappa lies above 0."""
    return {
        criterion.code: skill.model_copy(update={"beats_chance": bool(bounds and bounds[0] > 0)})
        for criterion in CRITERIA
        if (skill := skills.get(criterion.code))
        for _, bounds in [agreement(trials, criterion)]
    }


def agreement(
    trials: Sequence[Trial], criterion: Criterion
) -> tuple[float, tuple[float, float] | None]:
    """Kappa on the graded images that were given a value, and its interval."""
    rows = [
        (str(truth), str(answer.value), trial.example.group)
        for trial in trials
        if (truth := trial.truth(criterion)) and (answer := trial.answer(criterion.code))
    ]
    truths, answers, groups = np.array(rows, str).reshape(-1, 3).T
    overall = kappa(truths.tolist(), answers.tolist())
    if np.isnan(overall):
        return overall, None
    return overall, bootstrap(
        groups.tolist(), lambda r: kappa(truths[r].tolist(), answers[r].tolist())
    )
