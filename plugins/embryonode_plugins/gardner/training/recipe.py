"""`embryonode train gardner` and `embryonode evaluate gardner`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from embryonode.sdk import UnreadableTimePointError
from embryonode.sdk.training import (
    Bundle,
    BundledModel,
    Dataset,
    EmbryonodeError,
    Evaluation,
    Example,
    Run,
    SharedWork,
    Table,
    splits,
    write_bundle,
    write_card,
)
from embryonode_plugins.gardner.judgement import Extras
from embryonode_plugins.gardner.reading import MICROSCOPE, read
from embryonode_plugins.gardner.scale import CRITERIA, EXPANSION, NAME
from embryonode_plugins.gardner.training import card, kromp, report
from embryonode_plugins.gardner.training.baselines import BaselineLearner
from embryonode_plugins.gardner.training.domains import new_tokens
from embryonode_plugins.gardner.training.finder import has_polygons
from embryonode_plugins.gardner.training.grader import Grader, RegionLearner
from embryonode_plugins.gardner.training.labels import Label, label_of
from embryonode_plugins.gardner.training.material import Material, blastocysts, require_grades
from embryonode_plugins.gardner.training.overlap import dice
from embryonode_plugins.gardner.training.skills import learnable, stated_limits
from embryonode_plugins.gardner.training.trials import (
    Trial,
    calibrated,
    cross_calibrated,
    held_to_chance,
)
from embryonode_plugins.gardner.training.validation import Learner, deal, validate
from embryonode_plugins.gardner.training.views import LAYERS, views_of
from embryonode_plugins.preprocessing import FUSED_CROP

REVIEWED = {criterion.code: criterion.marks for criterion in CRITERIA}
_TITLE = f"Evaluation of {NAME}"
_REPEATS, _SIMULATED = 3, 400


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    if run.architecture and not run.preset:
        raise EmbryonodeError(f"For {NAME}, --architecture names the weights of a --preset.")
    held = splits.named(dataset.examples, run.hold_out)
    secret = {dataset.examples[row].group for row in np.flatnonzero(held)}
    examples = blastocysts(dataset.examples, graded_only=bool(run.preset))
    groups = splits.groups_of(examples)
    require_grades([e for e in examples if e.group not in secret], run.folds)
    simulate = _SIMULATED if run.simulated is None else run.simulated
    material = Material.of(examples, 0 if run.preset else simulate, run)
    apart = material.is_kind("ungraded")
    apart[: len(examples)] |= [example.group in secret for example in examples]
    if EXPANSION.code not in (skills := learnable(material, ~apart & material.usable)):
        raise EmbryonodeError(
            "Training needs two grades of expansion, each in usable images of five patients or "
            "embryos. Add images, or give the public collection as well."
        )
    repeats = _REPEATS if run.folds and not run.preset else 1
    deals = [deal(material, groups, apart, run.folds or 5, run.seed + n) for n in range(repeats)]
    sides = np.array([example.labels.get(kromp.SPLIT, "") for example in examples])
    as_published = bool(run.preset and not run.folds and set(sides) == {"train", "test"})
    if as_published:
        deals[0][~apart] = sides[~apart] == "train"

    views = views_of(material, run, distort=not run.preset)
    learner: Learner = (
        BaselineLearner(material, skills, run)
        if run.preset
        else RegionLearner(material, views, skills)
    )
    trained, trials = validate(learner, material, views, deals, run)
    skills = held_to_chance(skills, trials)
    tables = report.tables(cross_calibrated(skills, trials))
    if isinstance(learner, BaselineLearner):
        tables.insert(0, _benchmark(learner))
    evaluation = Evaluation(_TITLE, card.method(run, repeats, published_split=as_published), tables)

    skills = calibrated(skills, [trial for trial in trials if trial.fold >= 0])
    rows = np.flatnonzero(trained.learnt & material.is_real)
    seen = [examples[row] for row in rows.tolist()]
    some = rows[:: len(rows) // 8 + 1]
    bundle, facts = write_bundle(
        out,
        trained.network,
        torch.from_numpy(learner.inputs(some)),
        seen,
        parts={MICROSCOPE: (trained.microscopes, new_tokens(views, some))},
        name=NAME,
        architecture=run.preset or card.REGIONAL,
        preprocessing=FUSED_CROP,
        extras=Extras(layers=() if run.preset else LAYERS, skills=skills).model_dump(mode="json"),
        stated_limits=stated_limits(skills),
    )
    trained.domain.save(out)
    limits = [*bundle.manifest.stated_limits, *card.LIMITS]
    if isinstance(trained.network, Grader):
        trained.network.regions.finder.save(out)
        limits += [*card.REGIONAL_LIMITS, *[card.BORROWED_FINDER] * (not has_polygons(material))]
    temperatures = ", ".join(f"{code} {skill.temperature:g}" for code, skill in skills.items())
    facts |= {"Simulated images": len(material) - len(examples), "Temperatures": temperatures}
    used = Dataset(examples, credits=dataset.credits)
    write_card(bundle, evaluation, used, seen, facts | {"Seed": run.seed}, limits)
    return evaluation


def evaluate(dataset: Dataset, bundles: Sequence[Bundle], run: Run) -> Evaluation:
    """Score a bundle through the code that serves it, and any published predictions."""
    bundle, work = bundles[0], SharedWork(run.models_dir)
    labelled = [e for e in dataset.examples if (label := label_of(e)) and label.kind != "morula"]
    examples, model = splits.unseen(labelled, bundle.manifest.trained_on), BundledModel(bundle)
    trials = []
    for done, example in enumerate(examples):
        run.progress("Scoring", done, len(examples))
        trials.append(_trial(example, model, work))
    tables = report.tables(trials)
    if published := kromp.published(dataset.examples):
        only_kromp = all(kromp.SPLIT in example.labels for example in labelled)
        tables.insert(0 if only_kromp else len(tables), published)
    if not tables:
        raise EmbryonodeError(
            f"Of {len(labelled)} images with a grade or a blastocyst's stage, none is new to the "
            f"model. A manifest gives grades like 4AB in the column `{NAME}`."
        )
    method = (
        f"Model {bundle.identity.version} on {len(examples)} real images. Another "
        f"{len(labelled) - len(examples)} were left out: it learnt their patient or embryo."
    )
    return Evaluation(_TITLE, method, tables)


def _trial(example: Example, model: BundledModel, work: SharedWork) -> Trial:
    point, extras = work.time_point_of(example.planes), Extras.model_validate(model.extras)
    label, overlap = label_of(example) or Label("ungraded", {}), None
    try:
        reading = None if point.location().fault else read(model, extras.layers, point)
    except UnreadableTimePointError:
        reading = None
    if reading and example.regions.get("icm") and (outline := reading.icm_outline()) is not None:
        overlap = dice(point.from_crop(outline), example.regions["icm"])
    return Trial(example, label, reading, extras.skills, overlap)


def _benchmark(learner: BaselineLearner) -> Table:
    rows = sorted(learner.averaged)
    gold = kromp.classes_of(learner.material.labels[row] for row in rows)
    ways = {"SWAG": learner.averaged, "SWAG's mean, as served": learner.at_mean}
    predictions = {name: np.array([each[row] for row in rows]) for name, each in ways.items()}
    return kromp.table("By the protocol of Kromp et al.", gold, predictions)
