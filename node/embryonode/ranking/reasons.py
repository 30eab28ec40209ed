"""Why an embryo stands where it does, in sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from embryonode.ranking.criteria import Criterion
from embryonode.ranking.order import Readings, Verdict, compare

_NAMED = 4
_REASONS = 3


@dataclass(frozen=True)
class Reasons:
    names: Sequence[str]
    readings: Sequence[Readings]
    criteria: Sequence[Criterion]

    def of(self, embryo: int, tier: Sequence[int], next_tier: Sequence[int]) -> str:
        level = [each for each in tier if each != embryo]
        sentences = [*self._tie(embryo, level), *self._ahead("Above", embryo, next_tier)]
        if not sentences:
            return "Below all the others." if len(self.names) > 1 else "The only one ranked."
        return " ".join(sentences)

    def _tie(self, embryo: int, others: Sequence[int]) -> Iterator[str]:
        if not others:
            return
        verdicts = [self._verdict(embryo, other) for other in others]
        if any(verdict.sign for verdict in verdicts):
            yield f"Tied with {self._list(others)}: the certain findings give no one order of them."
        else:
            yield f"Tied with {self._list(others)}: no certain finding sets them apart."
        if unknown := sorted({index for verdict in verdicts for index in verdict.passed_over}):
            yield f"Not compared: {self._titles(unknown)}."
        beaten = [other for other, each in zip(others, verdicts, strict=True) if each.sign > 0]
        yield from self._ahead("Within the tie, ahead of", embryo, beaten)

    def _ahead(self, opening: str, embryo: int, others: Sequence[int]) -> Iterator[str]:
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
            reason += f" (not compared: {self._titles(verdict.passed_over)})"
        return reason

    def _verdict(self, embryo: int, other: int) -> Verdict:
        return compare(self.readings[embryo], self.readings[other], self.criteria)

    def _titles(self, criteria: Sequence[int]) -> str:
        return ", ".join(self.criteria[index].title for index in criteria)

    def _list(self, embryos: Sequence[int]) -> str:
        names = [self.names[each] for each in embryos]
        if len(names) > _NAMED + 1:
            names[_NAMED:] = [f"{len(names) - _NAMED} others"]
        return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
