"""The paper's protocol: whole recordings, labelled by whether they ever show a cavity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from embryonode.sdk.training import Run, Table, auc, with_interval
from embryonode_plugins.blastocyst.training.courses import Course
from embryonode_plugins.blastocyst.training.learning import learn, logits_of
from embryonode_plugins.blastocyst.training.material import Material
from embryonode_plugins.blastocyst.training.sequences import Camera, Shot
from embryonode_plugins.blastocyst.training.settings import Settings

WHOLE = "LSTM with attention"
_NETWORKS = {WHOLE: True, "Plain LSTM": False}
_LENGTH = "Recording length alone"
_DRAWS = 8


@dataclass(frozen=True)
class Answer:
    model: str
    shot: Shot
    probability: float


def lessons(
    material: Material, courses: Sequence[Course], lendable: NDArray[np.bool_], seed: int
) -> list[Shot]:
    return Camera(material, lendable, seed).as_in_the_paper([*courses] * _DRAWS)


def cross_validate(material: Material, settings: Settings, run: Run) -> list[Answer]:
    answers, descriptors = [], material.descriptors
    for number in range(settings.runs):
        repeat, fold = divmod(number, settings.folds)
        split = material.split(settings.folds, run.seed + repeat)[fold]
        shots = Camera(material, split.images_aside, run.seed).as_in_the_paper(split.aside)
        if not shots:
            continue
        learnt = lessons(material, split.known, ~split.images_aside, run.seed)
        chances = {}
        for name, attends in _NETWORKS.items():
            description = f"Paper's protocol, {number + 1} of {settings.runs}: {name}"
            network = learn(learnt, descriptors, settings, run, description, attends=attends)
            chances[name] = expit(logits_of(network, shots, descriptors))
        chances[_LENGTH] = _by_length(split.known, [shot.course for shot in shots])
        for name, each in chances.items():
            answers += [Answer(name, *pair) for pair in zip(shots, each, strict=True)]
    return answers


def _by_length(known: Sequence[Course], asked: Sequence[Course]) -> NDArray[np.float64]:
    """The best single threshold on the hours that a recording ran. It sees no image."""
    lengths = [[course.end - course.start] for course in known]
    rule = DecisionTreeClassifier(max_depth=1).fit(lengths, [c.paper_label for c in known])
    return np.asarray(rule.predict_proba([[c.end - c.start] for c in asked]) @ rule.classes_)


def table(answers: Sequence[Answer]) -> Table:
    rows = [
        (kind, model, *_figures(own))
        for kind, composed in (("Composed", True), ("Real", False))
        for model in (*_NETWORKS, _LENGTH)
        if (
            own := [a for a in answers if (a.model, a.shot.course.is_composed) == (model, composed)]
        )
    ]
    header = ("Sequences", "Model", "Embryos", "No cavity", "Accuracy", "F1, cavity or none", "AUC")
    note = (
        "The paper reports 96.4% on 704 real recordings. The last frame is an input, and the label "
        "says whether the recording reached a cavity, so this measures recognition and the length "
        "of the recording. It is no forecast, and the model that serves does not use this label."
    )
    return Table("The paper's protocol", header, rows, note)


def _figures(answers: Sequence[Answer]) -> tuple[object, ...]:
    labels = np.array([answer.shot.label for answer in answers])
    chances = np.array([answer.probability for answer in answers])
    groups = [answer.shot.course.group for answer in answers]
    embryos = {id(answer.shot.course): answer.shot.label for answer in answers}
    right = (chances > 0.5) == labels
    f1 = f1_score(labels, chances > 0.5, labels=[True, False], average=None, zero_division=0)
    return (
        len(embryos),
        sum(not label for label in embryos.values()),
        with_interval(groups, lambda rows: float(right[rows].mean()), ".1%"),
        f"{f1[0]:.2f}, {f1[1]:.2f}",
        with_interval(groups, lambda rows: auc(labels[rows], chances[rows]), ".2f"),
    )
