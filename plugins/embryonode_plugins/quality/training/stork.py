"""The paper's experiment on STORK's single planes, and the same with embryos held out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import accuracy_score, precision_recall_fscore_support
from sklearn.model_selection import StratifiedShuffleSplit

from embryonode.sdk.training import Example, Run, Table, crop_examples, splits
from embryonode_plugins.preprocessing import FUSED_CROP
from embryonode_plugins.quality.training import labels
from embryonode_plugins.quality.training.cnn_lstm import turn_and_reflect
from embryonode_plugins.quality.training.material import Candidate, Images, Mask, Rows

SOURCE = "stork"
COPIES = 15
"""Of each plane, itself included: 98 become 1,470."""
_Splits = Sequence[tuple[Rows, Rows]]


def protocols(
    stacks: Sequence[Example], candidates: Sequence[Candidate], folds: int, repeats: int, run: Run
) -> Table:
    planes = [replace(stack, planes=(plane,)) for stack in stacks for plane in stack.planes]
    good = np.array([labels.is_good(plane.labels) for plane in planes], np.bool_)
    plain = Images(crop_examples(planes, FUSED_CROP, run).inputs, good, np.ones(len(good)))
    copies, embryos = with_copies(plain, run.seed), [plane.group for plane in planes] * COPIES
    trials = (
        ("Planes at random (paper: 90%)", plain, at_random(good, repeats, run.seed)),
        ("Copies at random (paper: 97.7%)", copies, at_random(copies.good, repeats, run.seed)),
        ("Copies, embryos held out", copies, by_embryo(embryos, copies.good, folds, run.seed)),
    )
    is_full = np.array([(labels.expansion(each.labels) or 0) >= labels.FULL for each in planes])
    rows = []
    for title, images, divisions in trials:
        scored = np.concatenate([test for _, test in divisions])
        answers = {each.name: _answers(each, images, divisions, run) for each in candidates}
        answers["annotated expansion only"] = is_full[scored % len(planes)]
        for name, answer in answers.items():
            rows.append((title, name, len(scored), *_figures(images.good[scored], answer)))
    return Table(
        "STORK alone",
        ("Split", "Model", "Images scored", "Accuracy", "Precision", "Recall", "F1"),
        rows,
        f"These models learn only the {len(planes)} planes of {len(stacks)} embryos, or {COPIES} "
        "turned and reflected copies of each. A random split scores a fifth of the images, and "
        "puts every embryo on both sides: it measures recognition, and is here only to compare "
        f"with the paper. Embryos are held out in {folds} folds. The baseline calls an embryo "
        "good from expansion 3, as its publishers graded it. Good is the positive class.",
    )


def with_copies(images: Images, seed: int) -> Images:
    torch.manual_seed(seed)
    crops = torch.from_numpy(images.inputs.astype(np.float32))
    copies = [turn_and_reflect(crops).half().numpy() for _ in range(COPIES - 1)]
    inputs = np.concatenate([images.inputs, *copies])
    return Images(inputs, np.tile(images.good, COPIES), np.tile(images.weights, COPIES))


def at_random(good: Mask, repeats: int, seed: int) -> _Splits:
    return list(StratifiedShuffleSplit(repeats, test_size=0.2, random_state=seed).split(good, good))


def by_embryo(embryos: Sequence[str], good: Mask, folds: int, seed: int) -> _Splits:
    fold = np.array(splits.assign_folds(embryos, list(map(str, good)), folds, seed))
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]


def _answers(candidate: Candidate, images: Images, divisions: _Splits, run: Run) -> Mask:
    def of_each() -> Iterator[Mask]:
        for number, (learnt, scored) in enumerate(divisions):
            network = candidate.learn(images, learnt, replace(run, seed=run.seed + number))
            yield candidate.log_odds(network, images, scored, run) >= 0

    return np.concatenate(list(of_each()))


def _figures(truth: Mask, answer: Mask) -> list[str]:
    rest = precision_recall_fscore_support(truth, answer, average="binary", zero_division=0)[:3]
    return [f"{figure:.1%}" for figure in (accuracy_score(truth, answer), *rest)]
