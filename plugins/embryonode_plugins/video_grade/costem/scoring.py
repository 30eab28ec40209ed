"""The figures for CoSTeM's page and card."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sklearn.metrics import f1_score, precision_score, recall_score

from embryonode.sdk import Floats
from embryonode.sdk.training import Curve, Evaluation, Scores, Table, Verdict, bracketed
from embryonode_plugins.video_grade.costem.recordings import Recording
from embryonode_plugins.video_grade.costem.sampling import SLOT_HOURS
from embryonode_plugins.video_grade.grades import GRADES, NAME

_CHANCE = 1 / len(GRADES)


def scores_of(recordings: Sequence[Recording], answers: Sequence[Floats | None]) -> Scores:
    """An answer is the grades' probabilities, or None where the model does not apply."""
    flat = np.full(len(GRADES), _CHANCE, np.float32)
    verdicts = [
        Verdict(each.example, frozenset([each.grade]), flat if said is None else said, said is None)
        for each, said in zip(recordings, answers, strict=True)
    ]
    return Scores.of(verdicts, GRADES, {grade: grade for grade in GRADES})


def _macro(metric: Callable[..., float], scores: Scores) -> float:
    truth, answer = (
        (column[:, None] == np.array(GRADES)).astype(int)
        for column in (scores.truth, scores.answer)
    )
    return float(metric(truth, answer, average="macro", zero_division=0))


macro_f1 = partial(_macro, f1_score)
macro_recall = partial(_macro, recall_score)


def beats_chance(scores: Scores) -> bool:
    """Whatever the grades' shares, guessing recalls a third of each on average."""
    interval = scores.interval(macro_recall)
    return interval is not None and interval[0] > _CHANCE


def evaluation_of(scores: Scores, shares: Sequence[Floats], method: str) -> Evaluation:
    def cell(figure: Callable[[Scores], float]) -> str:
        return f"{figure(scores):.3f}{bracketed(scores.interval(figure), '.3f')}"

    figures: dict[str, Callable[[Scores], float]] = {
        "Macro F1": macro_f1,
        "Accuracy": Scores.accuracy,
        "Macro precision": partial(_macro, precision_score),
        "Macro recall": macro_recall,
    }
    rows = [(name, cell(figure)) for name, figure in figures.items()]
    rows += [("Not answered", f"{1 - len(scores.answered) / len(scores):.1%}")]
    rows += [("Recordings", str(len(scores))), ("Embryos", str(len(set(scores.embryo))))]
    note = "Intervals hold 95%, by resampling patients or embryos. No answer counts as wrong."
    matrix = [(grade, *row) for grade, row in zip(GRADES, scores.confusion(GRADES), strict=True)]
    tables = [
        Table("Results", ("Figure", "Value"), rows, note),
        Table("Confusion", ("Truth", *GRADES, "not answered"), matrix, is_matrix=True),
    ]
    curves = []
    if len(scores.answered):
        mean, days = np.mean(shares, axis=0), (SLOT_HOURS // 24).astype(int)
        spans = [(SLOT_HOURS[days == day], mean[days == day].sum()) for day in np.unique(days)]
        by_day = [(f"{hours[0]:g} to {hours[-1]:g}", f"{share:.1%}") for hours, share in spans]
        tables.append(Table("Frames selected", ("Hours", "Mean share of attention"), by_day))
        bands = [(said, right) for said, right, _ in scores.reliability()]
        curves.append(Curve("Calibration", "Confidence", "Accuracy", bands, diagonal=True))
        curves.append(Curve("Coverage", "Share answered", "Accuracy", scores.coverage_curve()))
    return Evaluation(f"{NAME}: CoSTeM", method, tables, curves)
