"""Gardner's three criteria, and where a network's output holds each."""

from dataclasses import dataclass
from pathlib import Path

NAME = "gardner"
BUNDLE = Path(__file__).with_name("model")

Mark = int | str


@dataclass(frozen=True, eq=False)
class Criterion:
    code: str
    name: str
    marks: tuple[Mark, ...]
    outputs: slice
    """Its probabilities. A letter has a fourth, for Kromp et al.'s class "not defined"."""

    @property
    def width(self) -> int:
        return int(self.outputs.stop - self.outputs.start)


EXPANSION = Criterion("gardner-expansion", "expansion", (1, 2, 3, 4, 5, 6), slice(0, 6))
ICM = Criterion("gardner-icm", "ICM", ("A", "B", "C"), slice(6, 10))
TE = Criterion("gardner-te", "TE", ("A", "B", "C"), slice(10, 14))
LETTERS = (ICM, TE)
CRITERIA = (EXPANSION, *LETTERS)

CHANCES = TE.outputs.stop
"""How many outputs are probabilities. Any after them are the ICM's map, row by row."""
MAP_SIDE = 32


def marks_in(code: str, value: object) -> dict[Criterion, int]:
    """The index of each mark that a finding's value names: one, or up to three in "4AB"."""
    named = CRITERIA if code == NAME else [each for each in CRITERIA if each.code == code]
    written = zip(named, str(value), strict=False)
    return {criterion: [*map(str, criterion.marks)].index(mark) for criterion, mark in written}


def has_letters(expansion: Mark) -> bool:
    """ICM and TE are not defined until the cavity fills the embryo."""
    return int(expansion) >= 3
