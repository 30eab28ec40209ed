"""Lays out a classifier's verdicts as an evaluation."""

from collections.abc import Callable, Sequence

import numpy as np

from embryonode.errors import EmbryonodeError
from embryonode.sdk import Task
from embryonode.training.evaluation import Curve, Evaluation, Table
from embryonode.training.scores import WITHHELD, Scores, Verdict, bracketed

_NOTE = (
    "Withheld images count as wrong. Balanced figures weigh each class alike, and each embryo "
    "alike within its class; so does the calibration error, over ten bands of confidence. Brackets "
    "hold 95% bootstrap intervals over patients or embryos."
)


def classifier_evaluation(task: Task, verdicts: Sequence[Verdict], method: str) -> Evaluation:
    scored = {name: Scores.of(verdicts, task.classes, scale) for name, scale in task.scales.items()}
    scored = {name: scores for name, scores in scored.items() if len(scores)}
    if not scored:
        raise EmbryonodeError(f"No unseen, real image has a `{task.label}` to be scored against.")
    header = ("Scale", "Images", "Embryos", "Balanced accuracy", "Accuracy", "Calibration error")
    rows = [
        (
            name,
            len(scores),
            len(set(scores.embryo)),
            _with_interval(scores, Scores.balanced_accuracy, ".1%"),
            _with_interval(scores, Scores.accuracy, ".1%"),
            _with_interval(scores, Scores.calibration_error, ".3f"),
        )
        for name, scores in scored.items()
    ]
    tables = [Table("Results", header, rows, _NOTE), _by_source(verdicts, scored)]
    for name, scores in scored.items():
        classes = list(dict.fromkeys(task.scales[name].values()))
        counts = scores.confusion(classes).tolist()
        matrix = [(label, *row) for label, row in zip(classes, counts, strict=True)]
        title = f"Confusion matrix, {name}"
        tables.append(Table(title, ("Label \\ answer", *classes, WITHHELD), matrix, is_matrix=True))
    name, scores = next(iter(scored.items()))
    reliability = [(said, right) for said, right, _ in scores.reliability()]
    curves = [
        Curve(f"Calibration, {name}", "Confidence", "Accuracy", reliability, diagonal=True),
        Curve(
            f"Coverage, {name}", "Share answered, surest first", "Accuracy", scores.coverage_curve()
        ),
    ]
    return Evaluation(f"Evaluation of {task.name}", method, tables, curves)


def _with_interval(scores: Scores, figure: Callable[[Scores], float], style: str) -> str:
    return f"{figure(scores):{style}}{bracketed(scores.interval(figure), style)}"


def _by_source(verdicts: Sequence[Verdict], scored: dict[str, Scores]) -> Table:
    rows = []
    for source in sorted({verdict.example.source for verdict in verdicts}):
        withheld = [each.withheld for each in verdicts if each.example.source == source]
        parts = [scores[scores.source == source] for scores in scored.values()]
        right = [f"{part.right.sum()} of {len(part)}" if len(part) else "" for part in parts]
        rows.append((source, len(withheld), f"{np.mean(withheld):.1%}", *right))
    header = ("Source", "Images", "Withheld", *(f"Right, {name}" for name in scored))
    return Table(
        "Results by source", header, rows, "An image is scored if its label names one class."
    )
