"""Lays out scores on unseen images as tables and curves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, roc_curve

from embryonode.sdk.training import Curve, Example, Table, auc, bootstrap, bracketed
from embryonode_plugins.quality.task import GOOD, NAME, SURE_FROM, Answer
from embryonode_plugins.quality.training.material import Doubles, Mask, Rows


@dataclass(frozen=True)
class Truth:
    good: Mask
    groups: NDArray[np.str_]
    sets: Mapping[str, Mask]
    """The images that each row of a table is about, by its title."""

    def auc(self, scores: Doubles, rows: Rows) -> float:
        return auc(self.good[rows], scores[rows])

    def interval(self, scores: Doubles, rows: Rows) -> tuple[float, float] | None:
        if np.isnan(self.auc(scores, rows)):
            return None
        return bootstrap(self.groups[rows].tolist(), lambda drawn: self.auc(scores, rows[drawn]))

    def auc_text(self, scores: Doubles, rows: Rows) -> str:
        if np.isnan(area := self.auc(scores, rows)):
            return "one class only"
        return f"{area:.2f}{bracketed(self.interval(scores, rows), '.2f')}"

    def rows(self) -> Iterator[tuple[str, Rows]]:
        return ((title, np.flatnonzero(each)) for title, each in self.sets.items() if each.any())


def by_source(examples: Sequence[Example], length: int) -> dict[str, Mask]:
    """Masks of `length` rows, of which the examples are the first."""
    titles = [e.source + ("" if NAME in e.labels else ", from Gardner grades") for e in examples]
    padded = np.array(titles + [""] * (length - len(titles)))
    return {title: padded == title for title in dict.fromkeys(titles)}


def auc_table(truth: Truth, scores: Mapping[str, Doubles], note: str = "") -> Table:
    rows = [
        (
            title,
            len(rows),
            truth.good[rows].sum(),
            *(truth.auc_text(s, rows) for s in scores.values()),
        )
        for title, rows in truth.rows()
    ]
    return Table(
        "Area under the ROC curve",
        ("Images", "Count", "Good", *scores),
        rows,
        "Every image counts, withheld or not. Brackets hold 95% bootstrap intervals over patients "
        f"or embryos. {note}".strip(),
    )


def answer_table(truth: Truth, chances: Doubles, withheld: Mask, *, beats_chance: bool) -> Table:
    lines = []
    for title, rows in truth.rows():
        answered = rows[~withheld[rows]]
        answers = [Answer.of(chance, beats_chance=beats_chance) for chance in chances[answered]]
        right = np.array([each.value == GOOD for each in answers]) == truth.good[answered]
        sure = np.array([not each.alternatives for each in answers], np.bool_)
        brier = brier_score_loss(truth.good[answered], chances[answered]) if answers else np.nan
        lines.append(
            (
                title,
                f"{withheld[rows].sum()} of {len(rows)}",
                *(f"{right[kind].sum()} of {kind.sum()}" for kind in (~sure, sure)),
                f"{brier:.3f}" if answers else "",
            )
        )
    return Table(
        "Answers",
        ("Images", "Withheld", "Uncertain: right", "No alternative: right", "Brier score"),
        lines,
        "An image is withheld for a fault or for being unlike the training images. An answer is "
        f"uncertain below a confidence of {SURE_FROM}. Stage and time are not checked here.",
    )


def curves(truth: Truth, chances: Doubles) -> list[Curve]:
    """For the largest set of images."""
    title, rows = max(truth.rows(), key=lambda item: len(item[1]))
    if np.isnan(truth.auc(chances, rows)):
        return []
    good, said = truth.good[rows], chances[rows]
    roc = list(zip(*roc_curve(good, said)[:2], strict=True))
    bands = list(zip(*calibration_curve(good, said, strategy="quantile")[::-1], strict=True))
    return [
        Curve(f"ROC, {title}", "Poor called good", "Good called good", roc, diagonal=True),
        Curve(f"Calibration, {title}", "Chance of good", "Share good", bands, diagonal=True),
    ]
