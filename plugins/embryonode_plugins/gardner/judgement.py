"""From a reading to grades that are reported, uncertain or withheld. Evaluation runs this too."""

from collections.abc import Mapping
from itertools import product
from math import prod

import numpy as np

from embryonode.sdk import Finding, Floats, Frozen
from embryonode_plugins.alternatives import count_alternatives
from embryonode_plugins.gardner.reading import Reading
from embryonode_plugins.gardner.scale import (
    EXPANSION,
    ICM,
    LETTERS,
    NAME,
    Criterion,
    Mark,
    has_letters,
)

_HIGHEST_CONFIDENCE = 0.95
_STRANGEST = 1.5
"""Between the domain's edge and this, expansion is given only as uncertain."""

_STRANGE = "The image is unlike the blastocysts that the model learnt from. Grade it by eye."
_FOREIGN = (
    "The microscope is unlike those on which the model learnt ICM and TE. Grade them by eye, or "
    "train the model on this laboratory's images."
)
_NO_ICM = "No ICM was found in the image. Check the other focal planes."

Ranked = dict[Mark, float]
"""The marks that cannot be excluded, with their probabilities, the likeliest first."""


class Skill(Frozen):
    """What a model learnt of one criterion."""

    lowest: int
    highest: int
    """Indices of marks. One beyond them had too few examples, and is taken for the nearest."""
    temperature: float = 1
    beats_chance: bool = True

    def chances(self, output: Floats, criterion: Criterion) -> Floats:
        """Calibrated, for each of the criterion's marks."""
        raw, learnt = output[criterion.outputs], slice(self.lowest, self.highest + 1)
        chances = np.zeros(len(criterion.marks), np.float32)
        chances[learnt] = (raw[learnt] + 1e-6) ** (1 / self.temperature)
        return np.asarray(chances / chances.sum(), np.float32)


class Extras(Frozen):
    """A Gardner bundle's part of its manifest."""

    layers: tuple[int, ...]
    skills: dict[str, Skill]
    """By finding code. A criterion that was not learnt is missing."""


def judge(
    reading: Reading, skills: Mapping[str, Skill], *, uncertain: bool = False
) -> dict[str, Finding]:
    """By code. ICM and TE are left out where the expansion does not define them.

    With `uncertain`, each criterion keeps its runner-up however unlikely that is.
    """
    fewest = 2 if uncertain or reading.strangeness > 1 else 1
    expansion = _ranked(reading, EXPANSION, skills, fewest)
    if isinstance(expansion, str):
        return {code: Finding(code=code, withheld=expansion) for code in (NAME, EXPANSION.code)}
    letters = {criterion: _ranked(reading, criterion, skills, fewest) for criterion in LETTERS}
    verdicts = {NAME: _written(expansion, letters), EXPANSION.code: expansion}
    if has_letters(next(iter(expansion))):
        verdicts |= {criterion.code: verdict for criterion, verdict in letters.items()}
    return {code: _finding(code, verdict) for code, verdict in verdicts.items()}


def _ranked(
    reading: Reading, criterion: Criterion, skills: Mapping[str, Skill], fewest: int
) -> Ranked | str:
    """Or why it is withheld."""
    if criterion.code not in skills:
        return f"The model had too few examples to learn {criterion.name}. Grade it by eye."
    if reading.strangeness > _STRANGEST:
        return _STRANGE
    if criterion in LETTERS and reading.foreignness > 1:
        return _FOREIGN
    if criterion is ICM and (outline := reading.icm_outline()) is not None and not len(outline):
        return _NO_ICM
    skill = skills[criterion.code]
    chances = skill.chances(reading.output, criterion)
    order = [i for i in np.argsort(-chances).tolist() if skill.lowest <= i <= skill.highest]
    count = 1 + count_alternatives(chances[order])
    if not skill.beats_chance:
        count = len(order)
    kept = order[: max(count, fewest)]
    return {criterion.marks[i]: float(chances[i]) for i in order if min(kept) <= i <= max(kept)}


def _written(expansion: Ranked, letters: Mapping[Criterion, Ranked | str]) -> Ranked | str:
    """Every grade that the three allow, led by that of their values. They count as independent."""
    known = [verdict for verdict in letters.values() if not isinstance(verdict, str)]
    if len(known) < len(letters) and any(map(has_letters, expansion)):
        reason = next(verdict for verdict in letters.values() if isinstance(verdict, str))
        return f"The expansion is {' or '.join(map(str, sorted(expansion)))}. {reason}"
    grades: Ranked = {}
    for mark, chance in expansion.items():
        for pairs in product(*(each.items() for each in known if has_letters(mark))):
            name = "".join(map(str, (mark, *(letter for letter, _ in pairs))))
            grades[name] = chance * prod(each for _, each in pairs)
    first = next(iter(grades))
    return dict(sorted(grades.items(), key=lambda grade: (grade[0] != first, -grade[1])))


def _finding(code: str, verdict: Ranked | str) -> Finding:
    if isinstance(verdict, str):
        return Finding(code=code, withheld=verdict)
    value, *alternatives = verdict
    confidence = round(min(verdict[value], _HIGHEST_CONFIDENCE), 2)
    return Finding(code=code, value=value, confidence=confidence, alternatives=tuple(alternatives))
