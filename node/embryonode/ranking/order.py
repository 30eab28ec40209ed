"""Compares embryos in pairs, and orders them by how many others beat each.

Where findings are missing, no sort key exists: A may beat B on a grade that C lacks, while C is
level with both. Whatever key stood in for C's grade would be a guess.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from embryonode.ranking.criteria import Criterion, Reading

Readings = Sequence[Reading | None]
"""One embryo's, in the order of the criteria."""


@dataclass(frozen=True)
class Verdict:
    sign: int
    """1 if the first embryo is ahead, -1 if the second is, and 0 if neither."""
    deciding: int | None
    """The index of the criterion that decided."""
    passed_over: tuple[int, ...]
    """Weightier criteria that had something on one of them, but left open which is better."""


def compare(one: Readings, other: Readings, criteria: Sequence[Criterion]) -> Verdict:
    passed_over: list[int] = []
    for index, (criterion, mine, theirs) in enumerate(zip(criteria, one, other, strict=True)):
        sign = criterion.compare(mine, theirs) if mine and theirs else None
        if sign:
            return Verdict(sign, index, tuple(passed_over))
        if sign is None and (mine or theirs):
            passed_over.append(index)
    return Verdict(0, None, tuple(passed_over))


def tiers(embryos: Sequence[Readings], criteria: Sequence[Criterion]) -> list[list[int]]:
    """Their indices, those that the fewest beat first.

    Wins through a third embryo count, or one could stand below an embryo that it beats. Embryos
    that beat one another in a circle do not count against each other, and so share a tier.
    """
    above = [
        {index for index, other in enumerate(embryos) if compare(other, one, criteria).sign > 0}
        for one in embryos
    ]
    for middle, its_betters in enumerate(above):
        for betters in above:
            if middle in betters:
                betters.update(its_betters)
    counts = [sum(one not in above[other] for other in each) for one, each in enumerate(above)]
    return [[i for i, each in enumerate(counts) if each == count] for count in sorted(set(counts))]
