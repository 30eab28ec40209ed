"""Trains any plugin's classifier: on the simulator first, then on real images beside it."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import nn

from embryonode.analysis.bundled_model import BundledModel
from embryonode.analysis.sharing.shared_work import SharedWork
from embryonode.errors import EmbryonodeError
from embryonode.models.bundle import Bundle
from embryonode.sdk import Prediction, Task, UnreadableTimePointError
from embryonode.training import architectures, splits
from embryonode.training.datasets import Dataset, Example
from embryonode.training.evaluation import Evaluation, write_card
from embryonode.training.fit import infer
from embryonode.training.packaging import write_bundle
from embryonode.training.recipes.classifier import data, views
from embryonode.training.recipes.classifier.doubt import Material, domain_of, temperature_of
from embryonode.training.recipes.classifier.lessons import prepare_lessons
from embryonode.training.recipes.classifier.report import classifier_evaluation
from embryonode.training.recipes.classifier.views import Rows
from embryonode.training.run import Run
from embryonode.training.scores import Verdict

_FEWEST_GROUPS = 5
_SIMULATED_IN_DOMAIN = 600
_ALWAYS_LEARNT, _NEVER_LEARNT = -1, -2
"""In place of a fold's number."""


def train(task: Task, dataset: Dataset, out: Path, run: Run) -> Evaluation:
    examples, name = dataset.examples, run.architecture or architectures.DEFAULT
    torch.manual_seed(run.seed)
    start = architectures.build(name, len(task.classes), run.backbone_weights)
    held_out = splits.named(examples, run.hold_out)
    fold = np.where(held_out, _NEVER_LEARNT, _folds(task, examples, held_out, run))
    count = 8000 if run.simulated is None else run.simulated
    steps, size = run.steps or 300, run.batch_size or 40
    run = replace(run, architecture=name, pretraining_steps=run.pretraining_steps or 2 * steps)
    copies = run.distorted or min(7000, 100 * len(examples), steps * size)
    real, simulated = data.real_images(task, examples, run), data.simulated_images(task, count, run)
    inputs, tokens = views.plain(start, real, np.arange(len(examples)), run)
    first = np.arange(min(count, _SIMULATED_IN_DOMAIN))
    kinds = simulated.admitted[first].argmax(axis=1)
    drawn = views.plain(start, simulated, first, run)[1]
    material = Material(task, examples, real, inputs, tokens, drawn, kinds)
    lessons = prepare_lessons(
        task, start, simulated, real, examples, ~held_out, inputs, copies, run
    )
    pretraining_steps = (count and run.pretraining_steps) or 0
    if pretraining_steps:
        lessons.teach(start, first[:0], pretraining_steps, size, "Learning from the simulator")

    logits = np.zeros((len(examples), len(task.classes)), np.float32)
    strangeness = np.zeros(len(examples))
    # Each image is scored by a model that never saw its group. The last model is the one kept.
    rounds = [*range(run.folds), _NEVER_LEARNT] if run.folds else [0]
    for number in rounds:
        learnt = np.flatnonzero((fold != number) & ~held_out)
        scored = np.flatnonzero((fold == number) | (held_out & (number == rounds[-1])))
        network = copy.deepcopy(start)
        what = "the model" if number == rounds[-1] else f"fold {number + 1} of {run.folds}"
        lessons.teach(network, learnt, steps, size, f"Training {what}")
        domain = domain_of(network, material, learnt)
        if len(scored):
            logits[scored] = infer(network.branch, inputs, scored)
            strangeness[scored] = [domain.strangeness(token) for token in tokens[scored]]

    validated = (fold >= 0) if run.folds else (fold == 0)
    temperature = temperature_of(material, logits, validated)
    verdicts = []
    for number in rounds if run.folds else (*rounds, _NEVER_LEARNT):
        others = validated & (fold != number)
        own = temperature_of(material, logits, others) if run.folds else temperature
        for row in np.flatnonzero(fold == number):
            prediction = Prediction(softmax(logits[row] / own), strangeness[row])
            withheld = task.withholds(real.locations[row], prediction) is not None
            admitted = data.admitted_by(task, examples[row])
            verdicts.append(Verdict(examples[row], admitted, prediction.probabilities, withheld))

    trained = [examples[row] for row in learnt]
    with torch.no_grad():
        checked = network.cpu().trunk(torch.from_numpy(real.inputs[learnt[:8]].astype(np.float32)))
    bundle, facts = write_bundle(
        out,
        nn.Sequential(network.merge, network.branch),
        checked,
        trained,
        name=task.name,
        architecture=name,
        preprocessing=task.preprocessing,
        backbone_layer=network.backbone_layer,
        classes=task.classes,
        temperature=temperature,
        extras=_extras(task, dataset, held_out),
    )
    domain.save(out)
    evaluation = classifier_evaluation(task, verdicts, _method(run))
    facts |= {
        "Input": f"the {task.preprocessing.view} image, cropped to the embryo",
        "Training": f"{pretraining_steps} steps on {count} simulated images, then {steps} with "
        f"{copies} distorted copies of real ones; batches of {size}; seed {run.seed}",
        "Temperature": temperature,
    }
    write_card(bundle, evaluation, dataset, trained, facts, task.limits)
    return evaluation


def evaluate(task: Task, dataset: Dataset, bundles: Sequence[Bundle], run: Run) -> Evaluation:
    """Score a bundle through the code that serves it."""
    bundle, work = bundles[0], SharedWork(run.models_dir)
    real = [example for example in dataset.examples if not example.generated]
    examples, model = splits.unseen(real, bundle.manifest.trained_on), BundledModel(bundle)
    labels = [data.admitted_by(task, example) for example in examples]
    verdicts = []
    for done, (example, admitted) in enumerate(zip(examples, labels, strict=True)):
        run.progress("Scoring", done, len(examples))
        point = work.time_point_of(example.planes)
        try:
            prediction = model.predict(point)
            withheld = task.withholds(point.location(), prediction) is not None
        except UnreadableTimePointError:
            prediction, withheld = Prediction(np.zeros(len(task.classes), np.float32), 0), True
        verdicts.append(Verdict(example, admitted, prediction.probabilities, withheld))
    method = (
        f"Model {bundle.identity.version} on {len(examples)} real images. Another "
        f"{len(real) - len(examples)} were left out: it learnt their patient or embryo."
    )
    return classifier_evaluation(task, verdicts, method)


def _folds(task: Task, examples: Sequence[Example], held_out: NDArray[np.bool_], run: Run) -> Rows:
    """Generated images are always learnt and never scored."""
    groups, folds = splits.groups_of(examples), np.full(len(examples), _ALWAYS_LEARNT)
    rows = [row for row, example in enumerate(examples) if not (example.generated or held_out[row])]
    labels = [sorted(data.admitted_by(task, examples[row])) for row in rows]
    labelled = {groups[row] for row, label in zip(rows, labels, strict=True) if label}
    if len(labelled) < (needed := max(_FEWEST_GROUPS, run.folds)):
        raise EmbryonodeError(
            f"Images with a `{task.label}` come from {len(labelled)} patients or embryos. "
            f"Training and scoring on separate ones needs at least {needed}."
        )
    strata = [f"{examples[row].source} {label}" for row, label in zip(rows, labels, strict=True)]
    folds[rows] = splits.assign_folds([groups[r] for r in rows], strata, run.folds or 5, run.seed)
    return folds


def _extras(task: Task, dataset: Dataset, held_out: NDArray[np.bool_]) -> object:
    """Learnt from the timelines or, where the data has too few, kept from the shipped model."""
    if task.learn_extras is None:
        return {}
    secret = {e.embryo for e, held in zip(dataset.examples, held_out, strict=True) if held}
    timelines = [line for embryo, line in dataset.timelines.items() if embryo not in secret]
    return task.learn_extras(timelines) or Bundle.open(task.bundle).manifest.extras


def _method(run: Run) -> str:
    held = f" Never trained on, and scored by the final model: {', '.join(run.hold_out)}."
    split = (
        f"{run.folds}-fold cross-validation by patient or embryo, each calibrated on the others."
        if run.folds
        else "A fifth of the patients or embryos was set aside, to calibrate on and to score."
    )
    return f"{split}{held if run.hold_out else ''} Only real images are scored."
