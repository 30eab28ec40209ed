"""Asks an analyser about altered crops, and names the regions that its answer rests on."""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor
from typing import Annotated

import numpy as np
from pydantic import Field

from embryonode.sdk import Explanation, Finding, Floats, Frozen, Pixels, Region, TimePoint
from embryonode_plugins.explain.superpixels import Shown, Superpixels, segment
from embryonode_plugins.explain.surrogate import (
    Doubles,
    Surrogate,
    fidelity,
    fit,
    nearness,
    perturbations,
)

Predict = Callable[[Pixels], Floats]
_BATCH = 16
_LEAST_WEIGHT = 0.005
_UNMOVED = "No one region changes the result, so there is none to show."


class Settings(Frozen):
    perturbations: Annotated[int, Field(ge=100, le=5000, multiple_of=2)] = 160
    superpixels: Annotated[int, Field(ge=6, le=40)] = 8
    """About how many the cells are divided into. More need more perturbations."""
    kernel_width: Annotated[float, Field(ge=0.1, le=10)] = 0.35
    least_fidelity: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Below this, the regions are withheld. It is a local default."""
    seed: Annotated[int, Field(ge=0)] = 0


@dataclass(frozen=True)
class Fitted:
    superpixels: Superpixels
    surrogate: Surrogate
    effects: Doubles
    fidelity: float


@dataclass(frozen=True)
class Lime:
    settings: Settings
    name: str = "explain"
    version: str = "1"

    def explain(self, time_point: TimePoint, finding: Finding, predict: Predict) -> Explanation:
        if finding.value is None:
            raise ValueError(f"'{finding.code}' is withheld, so there is nothing to explain.")
        fitted = self.fit(time_point.crop(), predict)
        regions, score = _regions(fitted, time_point), floor(fitted.fidelity * 100) / 100
        withheld = None if regions else _UNMOVED
        if regions and score < (least := self.settings.least_fidelity):
            withheld = (
                f"The regions do not account for the result: the fidelity is {score:.2f}, and "
                f"{least:g} is needed. It depends on several of them together."
            )
        return Explanation(
            code=finding.code,
            value=finding.value,
            time_point=time_point.index,
            method=f"LIME, {self.settings.perturbations} perturbations",
            regions=() if withheld else regions,
            fidelity=score,
            withheld=withheld,
        )

    def fit(self, crop: Pixels, predict: Predict) -> Fitted:
        settings = self.settings
        superpixels = segment(crop, settings.superpixels)
        shown = perturbations(settings.perturbations, superpixels.count, settings.seed)
        chances = scores(superpixels, shown, predict)
        weights = nearness(shown, settings.kernel_width)
        surrogate = fit(shown, chances, weights)
        effects = surrogate.effects(shown, weights)
        return Fitted(superpixels, surrogate, effects, fidelity(shown, chances, weights))


def scores(superpixels: Superpixels, shown: Shown, predict: Predict) -> Doubles:
    answers = []
    for batch in np.split(shown, range(_BATCH, len(shown), _BATCH)):
        answer = np.asarray(predict(superpixels.perturbed(batch)), np.float64)
        # The slack is for sums of float32, and NaN fails the comparison.
        if answer.shape != (len(batch),) or not (np.abs(answer - 0.5) <= 0.5001).all():
            raise ValueError("`predict_batch` must give one probability, 0 to 1, for each crop.")
        answers.append(answer)
    return np.concatenate(answers)


def _regions(fitted: Fitted, point: TimePoint) -> tuple[Region, ...]:
    regions = []
    for index in np.argsort(-np.abs(fitted.effects), kind="stable").tolist():
        if abs(weight := float(fitted.effects[index])) >= _LEAST_WEIGHT:
            corners = point.from_crop(fitted.superpixels.outline(index)).tolist()
            outline = tuple((round(x, 1), round(y, 1)) for x, y in corners)
            regions.append(Region(outline=outline, weight=round(weight, 3)))
    return tuple(regions)
