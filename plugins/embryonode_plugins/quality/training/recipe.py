"""`embryonode train quality` and `embryonode evaluate quality`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from embryonode.sdk import UnreadableTimePointError
from embryonode.sdk.training import (
    Bundle,
    BundledModel,
    Dataset,
    EmbryonodeError,
    Evaluation,
    Run,
    SharedWork,
    splits,
    write_bundle,
    write_card,
)
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.quality import task
from embryonode_plugins.quality.training import head, labels, report, stork
from embryonode_plugins.quality.training.cnn_lstm import CnnLstm
from embryonode_plugins.quality.training.comparison import Comparison
from embryonode_plugins.quality.training.material import (
    DERIVED_WEIGHT,
    SIMULATED_WEIGHT,
    Candidate,
    gather,
)
from embryonode_plugins.quality.training.validation import Validation

REVIEWED = {task.NAME: task.CLASSES}
_PAPER, _QUICK = CnnLstm(side=256, steps=None), CnnLstm(side=40, steps=150)
_PAPER_FOLDS, _PAPER_REPEATS = 10, 5
_LIMITS = (
    "No definition of good and poor is standard. Each source's labels are learnt as published, "
    "even where copies of one image disagree.",
    "An image with only a Gardner grade counts as good from 3BB. That is a local default.",
    "A collapsed blastocyst in a single image can be called poor.",
    "Duplicates are found by their pixels. Where a source names no patients, siblings, and one "
    "embryo seen from another side, can still fall into different folds.",
    "The head's layer, pooling and penalty, and the edge of the domain, were chosen on the public "
    "collection, so the figures on it are somewhat optimistic.",
)


def candidates(run: Run) -> list[Candidate]:
    cnn = _PAPER if run.preset == task.PAPER else _QUICK
    cnn = replace(cnn, steps=run.steps or cnn.steps, batch_size=run.batch_size or cnn.batch_size)
    both: list[Candidate] = [head.Head(), cnn]
    usual = head.Head.name if run.from_reviews else None
    wanted = run.architecture or (cnn.name if run.preset == task.PAPER else usual)
    if chosen := [each for each in both if wanted in (None, each.name)]:
        return chosen
    names = " or ".join(each.name for each in both)
    raise EmbryonodeError(f"'{wanted}' is not an architecture of {task.NAME}. Use {names}.")


def train(dataset: Dataset, out: Path, run: Run) -> Evaluation:
    rivals, is_paper = candidates(run), run.preset == task.PAPER
    examples = labels.labelled(dataset.examples)
    folds = run.folds or (_PAPER_FOLDS if is_paper else 5)
    material = gather(examples, run)
    validation = Validation.of(material, folds, run)
    comparison = Comparison(validation, rivals)
    best, tables, rows = comparison.best, comparison.tables(), validation.learnt()
    trained = [examples[row] for row in rows[material.is_real[rows]]]
    stacks = [example for example in trained if example.source == stork.SOURCE]
    if len(stacks) >= folds and all(len(stack.planes) > 1 for stack in stacks):
        plain = [replace(r, augments=False) if isinstance(r, CnnLstm) else r for r in rivals]
        tables.append(stork.protocols(stacks, plain, folds, _PAPER_REPEATS if is_paper else 1, run))

    temperature = validation.temperature(comparison.log_odds[best.name], rows)
    bundle, facts = write_bundle(
        out,
        best.learn(material.images, rows, run),
        best.served_inputs(material.images, rows[:8], run),
        # Images with a fault were not learnt, but their duplicates may have been.
        [examples[row] for row in np.flatnonzero(validation.is_dealt)],
        name=task.NAME,
        architecture=best.name,
        preprocessing=FUSED_CROP,
        backbone_layer=best.backbone_layer,
        domain_layer=head.LAYER,
        classes=task.CLASSES,
        temperature=temperature,
        extras={task.BEATS_CHANCE: comparison.beats_chance},
        stated_limits=comparison.stated_limits,
    )
    validation.domain(rows).save(out)
    merged = len({each.group for each in examples}) - len(set(material.groups[material.is_real]))
    method = (
        f"{folds}-fold cross-validation by patient or embryo, each fold calibrated on the others. "
        f"Duplicates and near-duplicates share a fold, which joined {merged} groups to others. "
        f"Only real images are scored. The bundle holds {best.name}"
        + (", which had the higher AUC." if len(rivals) > 1 else ".")
    )
    curves = report.curves(comparison.truth, comparison.chances)
    evaluation = Evaluation(f"Evaluation of {task.NAME}", method, tables, curves)
    facts |= {each.name: each.description for each in rivals} | {
        "Training": f"{len(trained)} real and {len(rows) - len(trained)} simulated images; one "
        f"labelled by its Gardner grade weighs {DERIVED_WEIGHT}, and a simulated one "
        f"{SIMULATED_WEIGHT}; seed {run.seed}",
        "Temperature": temperature,
        "Weights": f"{(out / 'model.onnx').stat().st_size / 1e3:,.0f} kB",
    }
    used = Dataset(examples, credits=dataset.credits)
    write_card(bundle, evaluation, used, trained, facts, [*comparison.stated_limits, *_LIMITS])
    return evaluation


def evaluate(dataset: Dataset, bundles: Sequence[Bundle], run: Run) -> Evaluation:
    """Score a bundle through the code that serves it."""
    bundle, work = bundles[0], SharedWork(run.models_dir)
    offered, model = labels.labelled(dataset.examples), BundledModel(bundle)
    if not (examples := splits.unseen(offered, bundle.manifest.trained_on)):
        raise EmbryonodeError(
            f"This model learnt the patient or embryo of all {len(offered)} labelled images. Give "
            f"others, or read its cross-validation in {bundle.folder / 'card.md'}."
        )
    chances, withheld = np.full(len(examples), 0.5), np.ones(len(examples), np.bool_)
    for row, example in enumerate(examples):
        run.progress("Scoring", row, len(examples))
        point = work.time_point_of(example.planes)
        try:
            prediction = model.predict(point)
        except UnreadableTimePointError:
            continue
        chances[row] = prediction.probabilities[model.classes.index(task.GOOD)]
        withheld[row] = point.location().fault is not None or prediction.strangeness > 1
    truth = report.Truth(
        np.array([labels.is_good(example.labels) for example in examples], np.bool_),
        np.array(splits.groups_of(examples)),
        report.by_source(examples, len(examples)),
    )
    scores = {bundle.manifest.architecture: chances}
    if None not in (grades := [labels.expansion(example.labels) for example in examples]):
        scores["annotated expansion only"] = np.array(grades, np.float64)
    tables = [
        report.auc_table(truth, scores),
        report.answer_table(truth, chances, withheld, beats_chance=task.beats_chance(model)),
    ]
    method = (
        f"Model {bundle.identity.version} on {len(examples)} images, of which it withholds "
        f"{withheld.sum()}. Another {len(offered) - len(examples)} were left out: it learnt their "
        "patient or embryo."
    )
    return Evaluation(f"Evaluation of {task.NAME}", method, tables, report.curves(truth, chances))
