"""The benchmark of Kromp et al. 2023, scored by their protocol."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from embryonode.sdk.training import EmbryonodeError, Example, Table, read_table
from embryonode_plugins.gardner.scale import CRITERIA
from embryonode_plugins.gardner.training.labels import Label
from embryonode_plugins.gardner.training.trials import kappa

Classes = NDArray[np.int64]
"""A row for each image: expansion, ICM and TE, counted from 0."""

SPLIT = "published-split"
NOT_DEFINED = 3
_NOT_ASSESSABLE = -1
_BLANK = (_NOT_ASSESSABLE, NOT_DEFINED, NOT_DEFINED)
_TASKS = ("EXP", "ICM", "TE")
_FIGURES = ("acc", "wprec", "wrec", "wf1", "kappa", "n")
_HEADER = ("Model", "Grade", "Accuracy", "Precision", "Recall", "F1", "Kappa", "Images")
_GOLD = ("test.csv", "Gardner_test_gold_onlyGardnerScores.csv")
_PROTOCOL = (
    'Expansion is scored on every test image, with "not assessable" as a class. ICM and TE skip an '
    'image whose gold or predicted expansion is 1 or 2, and otherwise have the class "not '
    'defined". Precision, recall and F1 are weighted by support; kappa is unweighted.'
)


def figures(gold: Classes, predicted: Classes) -> dict[str, tuple[float, ...]]:
    """For each task: accuracy, precision, recall, F1, kappa and the number of images."""
    full = ~np.isin(gold[:, 0], (0, 1)) & ~np.isin(predicted[:, 0], (0, 1))
    scores = {}
    for column, task in enumerate(_TASKS):
        truth, answer = (each[full | (column == 0), column] for each in (gold, predicted))
        if len(truth):
            *weighted, _ = precision_recall_fscore_support(
                truth, answer, average="weighted", zero_division=0
            )
            agreed = kappa(truth.tolist(), answer.tolist())
            scores[task] = (accuracy_score(truth, answer), *weighted, agreed, len(truth))
    return scores


def table(title: str, gold: Classes, predictions: Mapping[str, Classes]) -> Table:
    rows = [
        (model, task, *_formatted(scores))
        for model, predicted in predictions.items()
        for task, scores in figures(gold, predicted).items()
    ]
    return Table(title, _HEADER, rows, _PROTOCOL)


def classes_of(labels: Iterable[Label]) -> Classes:
    rows = [
        [
            criterion.marks.index(min(marks)) if len(marks) == 1 else blank
            for criterion, blank in zip(CRITERIA, _BLANK, strict=True)
            for marks in [label.admits.get(criterion, frozenset())]
        ]
        for label in labels
    ]
    return np.array(rows, np.int64)


def published(examples: Sequence[Example]) -> Table | None:
    """Scores each file in a folder `predictions` that lies beside Kromp's gold labels."""
    images = (example.planes[0] for example in examples if SPLIT in example.labels)
    tables = (folder / name for image in images for folder in image.parents[:3] for name in _GOLD)
    path = next((each for each in tables if each.is_file()), None)
    if path is None or not (files := sorted(path.parent.glob("predictions/[!.]*.csv"))):
        return None
    columns = [f"{task}_gold" for task in _TASKS]
    rows = read_table(path, ["image", *columns])
    names = [row["image"] for row in rows]
    gold = np.array([_classes([row[each] for each in columns], path, row.line) for row in rows])
    predictions = {file.stem: _predictions(file, names) for file in files}
    scored = table("Published predictions on Kromp's test set", gold, predictions)
    expected = path.with_name("expected-scores.csv")
    return _compared(scored, expected) if expected.is_file() else scored


def _compared(scored: Table, path: Path) -> Table:
    expected = {
        (row["model"], row["task"]): _formatted([row.number(each) or 0 for each in _FIGURES])
        for row in read_table(path, ["model", "task", *_FIGURES])
    }

    def verdict(model: object, task: object, *scores: object) -> str:
        wanted = expected.get((str(model), str(task)))
        return "" if wanted is None else "same" if wanted == scores else "DIFFERS"

    rows = [(*row, verdict(*row)) for row in scored.rows]
    note = f"{scored.note} The last column compares each row with {path.name}."
    return Table(scored.title, (*scored.header, "Expected"), rows, note)


def _predictions(path: Path, names: Sequence[str]) -> Classes:
    """The published files have no header, and so are no table to `read_table`."""
    lines = enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1)
    rows = ((line, text.split(",")) for line, text in lines if text.strip())
    found = {name.strip(): _classes(cells, path, line) for line, (name, *cells) in rows}
    if missing := [name for name in names if name not in found]:
        raise EmbryonodeError(f"{path} lacks {len(missing)} test images, such as {missing[0]}.")
    return np.array([found[name] for name in names])


def _classes(cells: Sequence[str], path: Path, line: int) -> list[int]:
    try:
        return [
            blank if cell.strip() in ("NA", "ND", "-1") else int(cell)
            for cell, blank in zip(cells, _BLANK, strict=True)
        ]
    except ValueError as error:
        raise EmbryonodeError(
            f"{path}, line {line}: it needs an image's name, then EXP, ICM and TE counted from 0."
        ) from error


def _formatted(scores: Sequence[float]) -> tuple[str, ...]:
    return (*(f"{score:.3f}" for score in scores[:-1]), f"{scores[-1]:.0f}")
