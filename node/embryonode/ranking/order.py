"""Compares embryos in pairs, and parts them into tiers only where every pair agrees.

Where findings are missing, no sort key exists: A may beat B on a grade that C lacks, while C is
level with both. Whatever key stood in for C's grade would let a missing finding move a rank.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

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
    """Weightier criteria that had something on one of them, but could not compare the two."""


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
    """Their indices, in as many tiers as leave each embryo ahead of all in the tiers below."""
    lead = [0] * len(embryos)
    for one, other in combinations(range(len(embryos)), 2):
        sign = compare(embryos[one], embryos[other], criteria).sign
        lead[one] += sign
        lead[other] -= sign
    # Contests among the best k cancel, so their leads sum to k(n - k) only if they won all others.
    found: list[list[int]] = [[]]
    total = 0
    for k, index in enumerate(sorted(range(len(embryos)), key=lambda i: -lead[i]), start=1):
        found[-1].append(index)
        total += lead[index]
        if total == k * (len(embryos) - k):
            found.append([])
    return [sorted(tier) for tier in found[:-1]]
