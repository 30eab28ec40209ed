"""Why an embryo stands where it does, in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from embryonode.domain.wording import listed
from embryonode.ranking.criteria import Criterion
from embryonode.ranking.order import Readings, Verdict, compare

_NAMED = 4
_REASONS = 3


@dataclass(frozen=True)
class Reasons:
    names: Sequence[str]
    readings: Sequence[Readings]
    criteria: Sequence[Criterion]

    def of(self, embryo: int, tiers: Sequence[Sequence[int]]) -> str:
        """A criterion is named only for a pair that it sets apart."""
        own = next(index for index, tier in enumerate(tiers) if embryo in tier)
        higher = [each for tier in tiers[:own] for each in tier]
        beaten_by_all = self._those(embryo, higher, -1) == higher
        sentences = [
            *self._tie(embryo, [each for each in tiers[own] if each != embryo]),
            *(() if beaten_by_all else self._below(embryo, higher, tiers[:own][::-1])),
            *self._apart("Above", embryo, self._nearest(embryo, tiers[own + 1 :], 1)),
        ]
        if not sentences:
            return "Below all the others." if len(self.names) > 1 else "The only one ranked."
        return " ".join(sentences)

    def _tie(self, embryo: int, others: Sequence[int]) -> Iterator[str]:
        if not others:
            return
        verdicts = [self._verdict(embryo, other) for other in others]
        if any(verdict.sign for verdict in verdicts):
            yield f"Tied with {self._list(others)}: the findings give no one order of them."
        else:
            yield f"Tied with {self._list(others)}: no finding sets them apart for certain."
        if unknown := sorted({index for verdict in verdicts for index in verdict.passed_over}):
            yield f"Left open: {self._titles(unknown)}."
        yield from self._apart("Within the tie, ahead of", embryo, self._those(embryo, others, 1))

    def _below(
        self, embryo: int, higher: Sequence[int], nearest_first: Sequence[Sequence[int]]
    ) -> Iterator[str]:
        yield from self._apart("Below", embryo, self._nearest(embryo, nearest_first, -1))
        level = self._list(self._those(embryo, higher, 0))
        yield f"No finding sets it apart from {level}, which fewer embryos beat."

    def _nearest(self, embryo: int, tiers: Sequence[Sequence[int]], sign: int) -> list[int]:
        return next(filter(None, (self._those(embryo, tier, sign) for tier in tiers)), [])

    def _those(self, embryo: int, others: Sequence[int], sign: int) -> list[int]:
        return [other for other in others if self._verdict(embryo, other).sign == sign]

    def _apart(self, opening: str, embryo: int, others: Sequence[int]) -> Iterator[str]:
        by_reason: dict[str, list[int]] = {}
        for other in others:
            by_reason.setdefault(self._why(embryo, other), []).append(other)
        for reason, those in list(by_reason.items())[:_REASONS]:
            yield f"{opening} {self._list(those)} by {reason}."
        if rest := [other for those in list(by_reason.values())[_REASONS:] for other in those]:
            yield f"{opening} {self._list(rest)} too."

    def _why(self, embryo: int, other: int) -> str:
        verdict = self._verdict(embryo, other)
        assert verdict.deciding is not None
        mine, theirs = (self.readings[each][verdict.deciding] for each in (embryo, other))
        assert mine and theirs  # noqa: PT018
        reason = f"{self.criteria[verdict.deciding].title}: {mine.text} against {theirs.text}"
        if verdict.passed_over:
            reason += f" (left open: {self._titles(verdict.passed_over)})"
        return reason

    def _verdict(self, embryo: int, other: int) -> Verdict:
        return compare(self.readings[embryo], self.readings[other], self.criteria)

    def _titles(self, criteria: Sequence[int]) -> str:
        return ", ".join(self.criteria[index].title for index in criteria)

    def _list(self, embryos: Sequence[int]) -> str:
        names = [self.names[each] for each in embryos]
        if len(names) > _NAMED + 1:
            names[_NAMED:] = [f"{len(names) - _NAMED} others"]
        return listed(names, "and")
