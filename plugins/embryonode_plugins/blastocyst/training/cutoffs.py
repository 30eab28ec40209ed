"""The forecast proper: images up to a day, against what the embryo did afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from embryonode.sdk.training import Run, Table, auc, bootstrap, nantes, with_interval
from embryonode_plugins.blastocyst.days import DAYS, day_of
from embryonode_plugins.blastocyst.learnt import RATE_HOURS, Cutoff, Odds
from embryonode_plugins.blastocyst.training.censoring import base_rates
from embryonode_plugins.blastocyst.training.courses import LONG_ENOUGH_HOURS, Course
from embryonode_plugins.blastocyst.training.learning import learn, logits_of
from embryonode_plugins.blastocyst.training.material import Material
from embryonode_plugins.blastocyst.training.sequences import Camera, Shot
from embryonode_plugins.blastocyst.training.settings import Settings

FEWEST_OF_EACH_OUTCOME = 20
"""To beat the base rate. A bootstrap over fewer says little."""
_LIKELY_SLOPE = 0.5
"""The deviation of the slope's prior, which keeps a few failures from earning much."""
_FEWEST_FOR_AN_AUC = 3
_DRAWS = 8


@dataclass(frozen=True)
class Forecast:
    shot: Shot
    logit: float
    probability: float
    base_rate: float

    @classmethod
    def of(cls, shot: Shot, logit: float, odds: Odds) -> "Forecast":
        return cls(shot, logit, odds.probability(logit, shot.hours), odds.base_rate(shot.hours))


def lessons(
    material: Material, courses: Sequence[Course], lendable: NDArray[np.bool_], seed: int
) -> list[Shot]:
    """The cut-off is drawn whatever the outcome, so that a short sequence means nothing."""
    camera = Camera(material, lendable, seed)
    return [
        shot
        for course in courses
        for day in DAYS
        for draw in range(_DRAWS)
        if (shot := camera.until(course, day, gaps=draw % 2 == 1, vary=draw > 1))
    ]


def questions(camera: Camera, courses: Sequence[Course]) -> list[Shot]:
    """Each embryo at each check before any cavity, once with all its days and once with gaps."""
    shots = (
        camera.until(c, day, gaps=gaps) for c in courses for day in DAYS for gaps in (False, True)
    )
    return [shot for shot in shots if shot and shot.hours < shot.course.open_until]


def cross_validate(material: Material, settings: Settings, run: Run) -> list[Forecast]:
    """Each fold is scored by a network that did not learn it, calibrated on the other folds."""
    splits, answers = material.split(settings.folds, run.seed), {}
    for fold, split in enumerate(splits):
        shots = questions(Camera(material, split.images_aside, run.seed), split.aside)
        learnt = lessons(material, split.known, ~split.images_aside, run.seed)
        description = f"Cut-offs, fold {fold + 1} of {settings.folds}"
        network = learn(learnt, material.descriptors, settings, run, description)
        answers[fold] = [*zip(shots, logits_of(network, shots, material.descriptors), strict=True)]
    forecasts = []
    for fold, own in answers.items():
        others = [answer for other in answers if other != fold for answer in answers[other]]
        odds = _calibrate(splits[fold].known, others)
        forecasts += [Forecast.of(shot, said, odds) for shot, said in own]
    return forecasts


def earned(courses: Sequence[Course], forecasts: Sequence[Forecast]) -> Odds:
    """The calibration that serves, and on which days the cross-validation beat the base rate."""
    odds = _calibrate(courses, [(each.shot, each.logit) for each in forecasts])
    cutoffs = {
        day: cutoff.model_copy(update={"beats_base_rate": _beats(_on(day, forecasts))})
        for day, cutoff in odds.cutoffs.items()
    }
    return odds.model_copy(update={"cutoffs": cutoffs})


def _calibrate(courses: Sequence[Course], answers: Sequence[tuple[Shot, float]]) -> Odds:
    rates = base_rates(courses)
    cutoffs = {
        day: _cutoff(own, rates)
        for day in DAYS
        if (own := [(shot, said) for shot, said in answers if day_of(shot.hours) == day])
    }
    from_nantes = [course.group.startswith(f"{nantes.SOURCE}/") for course in courses]
    return Odds(base_rates=rates, cutoffs=cutoffs, selected=bool(np.mean(from_nantes) > 0.5))


def _cutoff(answers: Sequence[tuple[Shot, float]], rates: Sequence[float]) -> Cutoff:
    """Undoes the weighted loss. The slope is never negative, and never sharpens the network."""
    shots, said = [shot for shot, _ in answers], np.array([each for _, each in answers])
    if not all(embryos := _outcomes(shots)):
        return Cutoff()
    prior = logit(np.interp([shot.hours for shot in shots], RATE_HOURS, rates))
    labels = np.array([shot.label for shot in shots])
    centre = float(said[labels].mean() + said[~labels].mean()) / 2

    def cost(slope: float) -> float:
        misfit = log_loss(labels, expit(prior + slope * (said - centre))) * sum(embryos)
        return float(misfit + (slope / _LIKELY_SLOPE) ** 2 / 2)

    best = minimize_scalar(cost, bounds=(0, 1))
    return Cutoff(centre=round(centre, 3), slope=round(float(best.x), 3))


def _outcomes(shots: Sequence[Shot]) -> tuple[int, int]:
    """How many embryos blastulated, and how many did not."""
    labels = list({id(shot.course): shot.label for shot in shots}.values())
    return labels.count(True), labels.count(False)


def _on(day: int, forecasts: Sequence[Forecast]) -> list[Forecast]:
    return [each for each in forecasts if day_of(each.shot.hours) == day]


def _gains(forecasts: Sequence[Forecast]) -> NDArray[np.float64]:
    """By how much each forecast's squared error is less than the base rate's."""
    label, said, rate = np.array([(f.shot.label, f.probability, f.base_rate) for f in forecasts]).T
    return np.asarray((rate - label) ** 2 - (said - label) ** 2)


def _beats(forecasts: Sequence[Forecast]) -> bool:
    if min(_outcomes([each.shot for each in forecasts])) < FEWEST_OF_EACH_OUTCOME:
        return False
    gains, groups = _gains(forecasts), [each.shot.course.group for each in forecasts]
    interval = bootstrap(groups, lambda rows: float(gains[rows].mean()))
    return interval is not None and interval[0] > 0


def table(forecasts: Sequence[Forecast], odds: Odds) -> Table:
    rows = []
    for kind, composed in (("Composed", True), ("Real", False)):
        for day in DAYS:
            if own := [f for f in _on(day, forecasts) if f.shot.course.is_composed == composed]:
                sure = odds.cutoffs.get(day, Cutoff()).beats_base_rate
                rows.append((kind, day, *_figures(own), "reported" if sure else "uncertain"))
    header = (
        "Sequences",
        "Day",
        "Embryos",
        "Failed",
        "Rate learnt",
        "AUC",
        "Brier gain",
        "Given as",
    )
    note = (
        "Embryos with no cavity yet, each once with all its days and once with days left out. A "
        f"recording that ends before {LONG_ENOUGH_HOURS:.0f} h with no cavity is censored; one "
        "that ends later with none counts as failed. AUC is the network's; the gain is that of the "
        "calibrated forecast over the base rate. A day's forecast is uncertain unless the gain's "
        f"whole interval is above 0, with at least {FEWEST_OF_EACH_OUTCOME} of each outcome."
    )
    return Table("Forecasts at each cut-off", header, rows, note)


def _figures(forecasts: Sequence[Forecast]) -> tuple[object, ...]:
    shots, gains = [each.shot for each in forecasts], _gains(forecasts)
    labels, said = np.array([s.label for s in shots]), np.array([f.logit for f in forecasts])
    groups, (formed, failed) = [shot.course.group for shot in shots], _outcomes(shots)

    return (
        formed + failed,
        failed,
        f"{np.mean([each.base_rate for each in forecasts]):.1%}",
        with_interval(groups, lambda rows: auc(labels[rows], said[rows]), ".2f")
        if min(formed, failed) >= _FEWEST_FOR_AN_AUC
        else "too few",
        with_interval(groups, lambda rows: float(gains[rows].mean()), "z.3f"),
    )
