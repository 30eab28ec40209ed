"""`embryonode train blastocyst` and `embryonode evaluate blastocyst`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit

from embryonode.sdk.training import (
    Bundle,
    Dataset,
    DomainCheck,
    EmbryonodeError,
    Evaluation,
    Run,
    dinov2,
    fit_domain,
    splits,
    write_bundle,
    write_card,
)
from embryonode_plugins.blastocyst.learnt import BUNDLE, NAME, Learnt, Odds
from embryonode_plugins.blastocyst.training import card, cutoffs, protocol, timing
from embryonode_plugins.blastocyst.training.courses import OUTCOME, Course, courses_of
from embryonode_plugins.blastocyst.training.learning import learn
from embryonode_plugins.blastocyst.training.material import Material, gather
from embryonode_plugins.blastocyst.training.sequences import Camera, Shot, packed
from embryonode_plugins.blastocyst.training.settings import Settings, settings_of
from embryonode_plugins.preprocessing import FUSED_CROP

_TITLE = "Evaluation of blastocyst"
_SIMULATED = 400


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    settings, held = settings_of(run), splits.named(dataset.examples, run.hold_out)
    secret = {dataset.examples[row].group for row in np.flatnonzero(held)}
    every_course = courses_of(dataset)
    material = _material(dataset, [c for c in every_course if c.group not in secret], secret, run)
    evaluation, odds = _cross_validate(material, settings, run)

    courses, everything = material.courses, np.ones(len(material.groups), np.bool_)
    shots = (cutoffs if odds else protocol).lessons(material, courses, everything, run.seed)
    network = learn(shots, material.descriptors, settings, run, "Training the model")
    timings = timing.learn(courses)
    learnt = Learnt(
        odds=odds,
        timings=timings or Learnt.model_validate(Bundle.open(BUNDLE).manifest.extras).timings,
        backbone=settings.backbone,
    )
    bundle, facts = write_bundle(
        out,
        network,
        torch.from_numpy(packed(shots[:: len(shots) // 32 + 1], material.descriptors)),
        material.examples,
        other_groups=(course.group for course in courses),
        name=NAME,
        architecture=f"{settings.backbone}, LSTM and multi-head attention",
        preprocessing=FUSED_CROP if odds else None,
        backbone_layer=12 if odds else None,
        extras=learnt.model_dump(mode="json"),
    )
    if odds:
        _domain(material, run).save(out)
    if unseen := [c for c in every_course if c.group in secret and not c.is_composed]:
        held_out = _score(bundle, unseen, run).tables
        evaluation.tables.extend(replace(t, title=f"{t.title}: held out") for t in held_out)
    facts |= card.facts(courses, settings, run.seed)
    limits = card.limits(courses, learnt, own_timings=timings is not None)
    used = replace(dataset, examples=list(material.examples))
    write_card(bundle, evaluation, used, material.examples, facts, limits)
    return evaluation


def evaluate(dataset: Dataset, bundles: Sequence[Bundle], run: Run) -> Evaluation:
    """Scores the bundle on real sequences. If it learnt them all, cross-validates its recipe."""
    bundle, courses = bundles[0], courses_of(dataset)
    real = [course for course in courses if not course.is_composed]
    images = [example for course in real for _, example in course.frames]
    new = {example.group for example in splits.unseen(images, bundle.manifest.trained_on)}
    if unseen := [course for course in real if course.group in new]:
        if not (scored := _score(bundle, unseen, run)).tables:
            raise EmbryonodeError(
                f"{scored.method} Nothing is left to score: that takes an embryo with a known "
                "outcome and a usable image from before any cavity."
            )
        left_out = f"Another {len(real) - len(unseen)} were left out: it learnt their patient."
        return replace(scored, method=f"{scored.method} {left_out}")
    if (learnt := Learnt.model_validate(bundle.manifest.extras)).odds is None:
        run = replace(run, preset="paper", architecture=learnt.backbone)
    evaluation, _ = _cross_validate(_material(dataset, courses, set(), run), settings_of(run), run)
    why = (
        f"No real sequence here is new to model {bundle.identity.version}, so it was trained anew."
    )
    return replace(evaluation, method=f"{why} {evaluation.method}")


def _material(dataset: Dataset, courses: Sequence[Course], secret: set[str], run: Run) -> Material:
    settings, forecasts = settings_of(run), run.preset is None
    labels = [c.outcome if forecasts else c.paper_label for c in courses if c.clocked]
    if len({c.group for c in courses}) < settings.folds or not {True, False} <= set(labels):
        raise EmbryonodeError(
            f"{labels.count(True)} embryos are known to blastulate and {labels.count(False)} not "
            f"to, of {len({c.group for c in courses})} patients. Training needs both, and at least "
            f"{settings.folds} patients. A manifest needs `hours`, and `{OUTCOME}` (yes or no) or "
            "a `stage` for each image."
        )
    examples = [example for example in dataset.examples if example.group not in secret]
    simulated = (_SIMULATED if run.simulated is None else run.simulated) * forecasts
    return gather(courses, examples, settings.backbone, run, cutoffs=forecasts, simulated=simulated)


def _cross_validate(
    material: Material, settings: Settings, run: Run
) -> tuple[Evaluation, Odds | None]:
    tables, odds = [protocol.table(protocol.cross_validate(material, settings, run))], None
    if run.preset is None:
        forecasts = cutoffs.cross_validate(material, settings, run)
        odds = cutoffs.earned(material.courses, forecasts)
        tables.insert(0, cutoffs.table(forecasts, odds))
    run.progress("Forecasting times", 0, 0)
    if outlooks := timing.cross_validate(material.courses, settings.folds, run.seed):
        tables.append(timing.table(outlooks))
    return Evaluation(_TITLE, card.method(material.courses, settings), tables), odds


def _score(bundle: Bundle, courses: Sequence[Course], run: Run) -> Evaluation:
    """With the bundle's own network and calibration, on the images that it would accept."""
    learnt = Learnt.model_validate(bundle.manifest.extras)
    odds = learnt.odds
    material = gather(courses, [], learnt.backbone, run, cutoffs=bool(odds))
    camera = Camera(material, np.zeros(len(material.groups), np.bool_), run.seed)
    method = f"Model {bundle.identity.version} on {len(material.courses)} real sequences."

    def logit(shot: Shot) -> float:
        return float(bundle.network(packed([shot], material.descriptors)[0])[0])

    if odds is None:
        shots = camera.as_in_the_paper(material.courses)
        table = protocol.table([protocol.Answer(protocol.WHOLE, s, expit(logit(s))) for s in shots])
    else:
        known = [bundle.domain.strangeness(d[: dinov2.WIDTH]) <= 1 for d in material.descriptors]
        asked = cutoffs.questions(camera, material.courses)
        shots = [
            replace(shot, days={day: taken for day, taken in shot.days.items() if known[taken[0]]})
            for shot in asked
            if known[shot.days[max(shot.days)][0]]
        ]
        table = cutoffs.table([cutoffs.Forecast.of(s, logit(s), odds) for s in shots], odds)
        method += (
            f" {len(asked) - len(shots)} of {len(asked)} forecasts were withheld, as their last "
            "image is unlike those that it learnt."
        )
    times = timing.table(list(timing.score(learnt.timings, courses)))
    return Evaluation(_TITLE, method, [each for each in (table, times) if each.rows])


def _domain(material: Material, run: Run) -> DomainCheck:
    """Its edge is set by leaving out each source or, where they are few, each third of patients."""
    thirds = np.argmax([split.images_aside for split in material.split(3, run.seed)], axis=0)
    real = material.groups != ""
    origins = material.sources if len(set(material.sources[real])) >= 3 else thirds.astype(str)
    return fit_domain(
        material.descriptors[:, : dinov2.WIDTH],
        material.stages.astype(str).tolist(),
        [str(origin) if is_real else None for origin, is_real in zip(origins, real, strict=True)],
    )
