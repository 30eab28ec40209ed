"""How well a classifier did on images that it had not seen."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu
from sklearn.metrics import accuracy_score, confusion_matrix

from embryonode.sdk import Floats
from embryonode.training.datasets import Example

WITHHELD = "withheld"
_BINS = 10
_RESAMPLES = 500


@dataclass(frozen=True)
class Verdict:
    example: Example
    admitted: frozenset[str]
    """The classes that its label admits; none if it has no label."""
    probabilities: Floats
    withheld: bool


@dataclass(frozen=True)
class Scores:
    """Verdicts on one scale, for the images whose label names one class of it."""

    truth: NDArray[np.str_]
    answer: NDArray[np.str_]
    confidence: NDArray[np.float64]
    embryo: NDArray[np.str_]
    group: NDArray[np.str_]
    source: NDArray[np.str_]

    @classmethod
    def of(
        cls, verdicts: Sequence[Verdict], classes: Sequence[str], scale: Mapping[str, str]
    ) -> "Scores":
        names = list(dict.fromkeys(scale.values()))
        merge = np.array([[scale.get(each) == name for name in names] for each in classes], float)
        rows = []
        for verdict in verdicts:
            truth, example = {scale.get(each) for each in verdict.admitted}, verdict.example
            if len(truth) == 1 and None not in truth:
                chances = verdict.probabilities @ merge
                answer = WITHHELD if verdict.withheld else names[int(chances.argmax())]
                confidence = chances.max() / max(chances.sum(), 1e-9)
                embryo = f"{example.source}/{example.embryo}"
                rows.append((*truth, answer, confidence, embryo, example.group, example.source))
        return cls(*(np.array([row[column] for row in rows]) for column in range(6)))

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: NDArray[np.bool_ | np.intp]) -> "Scores":
        return Scores(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.asarray(self.truth == self.answer)

    @property
    def answered(self) -> "Scores":
        return self[self.answer != WITHHELD]

    def accuracy(self) -> float:
        """Withheld images count as wrong."""
        return float(np.mean(self.right))

    def balanced_accuracy(self) -> float:
        weights = balanced_weights(self.truth.tolist(), self.embryo.tolist())
        return float(accuracy_score(self.truth, self.answer, sample_weight=weights))

    def reliability(self) -> list[tuple[float, float, float]]:
        """For each band of confidence among the answers: confidence, accuracy and share."""
        answered = self.answered
        weights = balanced_weights(answered.truth.tolist(), answered.embryo.tolist())
        bands = np.minimum((answered.confidence * _BINS).astype(int), _BINS - 1)
        return [
            (
                float(np.average(answered.confidence[rows], weights=weights[rows])),
                float(np.average(answered.right[rows], weights=weights[rows])),
                float(weights[rows].sum()),
            )
            for rows in (bands == band for band in np.unique(bands))
        ]

    def calibration_error(self) -> float:
        return sum(share * abs(said - right) for said, right, share in self.reliability())

    def coverage_curve(self) -> list[tuple[float, float]]:
        """Accuracy when only the most confident share of the images is answered."""
        answered = self.answered
        right = answered.right[np.argsort(-answered.confidence, kind="stable")]
        counts = sorted({len(right) * step // 40 for step in range(1, 41)} - {0})
        return [(count / len(self), float(right[:count].mean())) for count in counts]

    def confusion(self, names: Sequence[str]) -> NDArray[np.int64]:
        matrix = confusion_matrix(self.truth, self.answer, labels=[*names, WITHHELD])
        return np.asarray(matrix[:-1])

    def interval(self, figure: Callable[["Scores"], float]) -> tuple[float, float] | None:
        def of_sample(rows: NDArray[np.intp], draws: NDArray[np.intp]) -> float:
            # An embryo that is drawn twice must weigh twice.
            copies = np.char.add(self.embryo[rows], np.char.add("#", draws.astype(str)))
            return figure(replace(self[rows], embryo=copies))

        return _bootstrap(self.group.tolist(), of_sample)


def bootstrap(
    groups: Sequence[str], figure: Callable[[NDArray[np.intp]], float]
) -> tuple[float, float] | None:
    """The 95% interval of a figure over rows, by resampling whole patients or embryos.

    Fewer than five give no interval. A sample on which the figure is NaN is passed over.
    """
    return _bootstrap(groups, lambda rows, _draws: figure(rows))


def bracketed(interval: tuple[float, float] | None, style: str) -> str:
    """To follow its figure. Nothing, where there is no interval."""
    return f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else ""


def with_interval(
    groups: Sequence[str], figure: Callable[[NDArray[np.intp]], float], style: str
) -> str:
    """A figure over all rows and its `bootstrap`, as a card prints them. "none" if it is NaN."""
    if np.isnan(value := figure(np.arange(len(groups)))):
        return "none"
    return f"{value:{style}}{bracketed(bootstrap(groups, figure), style)}"


def auc(labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """NaN where all have one label. It equals scikit-learn's, and is quicker to bootstrap."""
    if not (pairs := labels.sum() * (~labels).sum()):
        return np.nan
    test = mannwhitneyu(scores[labels], scores[~labels], method="asymptotic")
    return float(test.statistic / pairs)


def _bootstrap(
    groups: Sequence[str], figure: Callable[[NDArray[np.intp], NDArray[np.intp]], float]
) -> tuple[float, float] | None:
    names = np.array(groups)
    members = [np.flatnonzero(names == group) for group in np.unique(names)]
    if len(members) < 5:
        return None
    rng, figures = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        drawn = [members[index] for index in rng.integers(len(members), size=len(members))]
        draws = np.repeat(np.arange(len(drawn)), [len(rows) for rows in drawn])
        figures.append(figure(np.concatenate(drawn), draws))
    low, high = np.nanpercentile(figures, [2.5, 97.5])
    return float(low), float(high)


def balanced_weights(labels: Sequence[object], embryos: Sequence[str]) -> NDArray[np.float64]:
    """Each class weighs the same, and so does each embryo within a class. They add up to 1."""
    images = Counter(zip(labels, embryos, strict=True))
    peers = Counter(label for label, _ in images)
    pairs = zip(labels, embryos, strict=True)
    return np.array([1 / (images[pair] * peers[pair[0]] * len(peers)) for pair in pairs])
