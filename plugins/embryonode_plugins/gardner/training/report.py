"""Lays out trials as an evaluation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from embryonode.sdk import Finding
from embryonode.sdk.training import Table, bootstrap, bracketed
from embryonode_plugins.gardner.scale import CRITERIA, EXPANSION, LETTERS, Criterion, Mark
from embryonode_plugins.gardner.training.trials import Trial, agreement

_NO_VALUE = "no value"
_RESULT_COLUMNS = ("Grade", "Images", "Kappa", "Has a value", "No alternative", "Of those, right")
_CONFIDENCE_COLUMNS = (
    *("Grade", "Mean confidence", "Right"),
    *("Right, or among the alternatives", "Wrong with no alternative"),
)
_GRADES = (
    "Kappa is Cohen's, unweighted, on the images that were given a value. A letter has none when "
    "it is withheld or the expansion is read as 1 or 2. Brackets hold 95% bootstrap intervals over "
    "patients or embryos."
)
_SOURCES = (
    "Shares of each source's blastocyst images: reported with no alternative, uncertain, and "
    "withheld. What is left of a letter's share was not defined, at expansion 1 or 2."
)
_PHASES = (
    "These frames have a phase but no grade. From tSB a blastocyst can be 1 or 2, from tB 2 or 3, "
    "and from tEB 3 or more. Frames in which it had collapsed are among them."
)


def tables(trials: Sequence[Trial]) -> list[Table]:
    """Those for which there are trials."""
    matrices = (_confusion(trials, criterion) for criterion in CRITERIA)
    made = (*_grades(trials), _outlines(trials), _sources(trials), _phases(trials), *matrices)
    return [table for table in made if table.rows]


def _grades(trials: Sequence[Trial]) -> tuple[Table, Table]:
    results, confidences = [], []
    for criterion in CRITERIA:
        told = [trial for trial in trials if trial.truth(criterion)]
        given = list(_answers(told, criterion))
        sure = [truth == answer.value for truth, answer in given if not answer.alternatives]
        if told:
            kappa = _with_interval(*agreement(told, criterion))
            shares = [_share(len(some), len(told)) for some in (given, sure)]
            results.append(
                (criterion.name, _images(told), kappa, *shares, _share(sum(sure), len(sure)))
            )
        if given:
            right = sum(truth == answer.value for truth, answer in given)
            held = sum(truth in (answer.value, *answer.alternatives) for truth, answer in given)
            said = np.mean([answer.confidence or 0 for _, answer in given])
            shares = [_share(count, len(given)) for count in (right, held, sure.count(False))]
            confidences.append((criterion.name, f"{said:.0%}", *shares))
    return (
        Table("Results", _RESULT_COLUMNS, results, _GRADES),
        Table("Confidence", _CONFIDENCE_COLUMNS, confidences, "Of the images given a value."),
    )


def _outlines(trials: Sequence[Trial]) -> Table:
    told = [trial for trial in trials if trial.icm_dice is not None]
    dices, rows = np.array([trial.icm_dice for trial in told], float), []
    if told:
        bounds = bootstrap([each.example.group for each in told], lambda r: float(dices[r].mean()))
        poor = _share(int((dices < 0.5).sum()), len(told))
        rows.append(("ICM", _images(told), _with_interval(float(dices.mean()), bounds), poor))
    note = "The model's outline against the published polygon, at any expansion."
    return Table("Outline", ("Region", "Images", "Mean Dice", "Dice under 0.5"), rows, note)


def _sources(trials: Sequence[Trial]) -> Table:
    rows = []
    for source in sorted({trial.example.source for trial in trials}):
        own = [trial for trial in trials if trial.example.source == source]
        states = [Counter(_state(trial, criterion) for trial in own) for criterion in CRITERIA]
        kinds = ("reported", "uncertain", "withheld")
        cells = (" / ".join(_share(each[kind], len(own)) for kind in kinds) for each in states)
        rows.append((source, _images(own), *cells))
    header = ("Source", "Images", "Expansion", *(criterion.name for criterion in LETTERS))
    return Table("Reported / uncertain / withheld", header, rows, _SOURCES)


def _phases(trials: Sequence[Trial]) -> Table:
    timed = [trial for trial in trials if trial.label.kind == "phase"]
    rows = []
    for source in sorted({trial.example.source for trial in timed}):
        own = [trial for trial in timed if trial.example.source == source]
        fits = [
            answer.value in trial.label.admits[EXPANSION]
            for trial in own
            if (answer := trial.answer(EXPANSION.code))
        ]
        rows.append(
            (source, _images(own), _share(len(fits), len(own)), _share(sum(fits), len(fits)))
        )
    header = ("Source", "Images", "Given a value", "Of those, fits the phase")
    return Table("Expansion in recordings", header, rows, _PHASES)


def _confusion(trials: Sequence[Trial], criterion: Criterion) -> Table:
    pairs = Counter(
        (truth, answer.value if (answer := trial.answer(criterion.code)) else _NO_VALUE)
        for trial in trials
        if trial.repeat == 0 and (truth := trial.truth(criterion))
    )
    seen = {each for pair in pairs for each in pair}
    columns = [*(mark for mark in criterion.marks if mark in seen), _NO_VALUE]
    truths = sorted({truth for truth, _ in pairs}, key=str)
    rows = [(truth, *(pairs[truth, answer] for answer in columns)) for truth in truths]
    first = " (first seed)" if any(trial.repeat for trial in trials) else ""
    title, header = f"Confusion matrix, {criterion.name}{first}", map(str, columns)
    return Table(title, ("Label \\ answer", *header), rows, is_matrix=True)


def _answers(trials: Iterable[Trial], criterion: Criterion) -> Iterator[tuple[Mark, Finding]]:
    for trial in trials:
        if (truth := trial.truth(criterion)) and (answer := trial.answer(criterion.code)):
            yield truth, answer


def _state(trial: Trial, criterion: Criterion) -> str:
    if answer := trial.answer(criterion.code):
        return "uncertain" if answer.alternatives else "reported"
    defined = criterion.code in trial.findings or not trial.answer(EXPANSION.code)
    return "withheld" if defined else "not defined"


def _images(trials: Iterable[Trial]) -> int:
    return len({trial.example.planes for trial in trials})


def _share(count: int, total: int) -> str:
    return f"{count / total:.0%}" if total else ""


def _with_interval(figure: float, bounds: tuple[float, float] | None) -> str:
    return "" if np.isnan(figure) else f"{figure:.3f}{bracketed(bounds, '.2f')}"
