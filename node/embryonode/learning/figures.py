"""The Quality page's figures, from the monthly totals."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from math import sqrt
from typing import Literal, Self

from embryonode.learning.development import INDICATORS, Indicator
from embryonode.learning.tallying import DIVISIONS, SAME_TIME_HOURS
from embryonode.sdk import STANDARD_FINDINGS, Frozen
from embryonode.store.learnt.tallies import Key

MONTHS, RECENT_MONTHS, FEWEST = 12, 2, 30
_Z_95, _Z_99 = 1.96, 2.576
_NAMES = {each.code: each.meaning for each in STANDARD_FINDINGS} | {
    DIVISIONS: f"Division times, within {SAME_TIME_HOURS} h"
}


class Share(Frozen):
    count: int
    of: int
    interval: tuple[float, float] | None
    """Wilson's, at 95%. It takes embryos to be independent, which siblings are not quite."""

    @classmethod
    def counted(cls, count: int, of: int) -> Self:
        return cls(count=count, of=of, interval=wilson(count, of, _Z_95) if of else None)


class Trend(Frozen):
    overall: Share
    monthly: tuple[Share, ...]


class Agreement(Frozen):
    code: str
    name: str
    blind: Trend
    open: Trend
    """The reviewer saw the machine's value first, and may have been swayed by it."""


class Answers(Frozen):
    code: str
    name: str
    withheld: Trend
    uncertain: Trend


class Drift(Frozen):
    code: str
    name: str
    outcome: str
    before: Share
    recently: Share


class Rate(Frozen):
    name: str
    hours: float
    fertilised: Share
    """Of the embryos that were entered with two pronuclei, and seen at that hour."""
    unseen: int
    """Those with two pronuclei that were not."""
    pronuclei_unstated: Share
    competency: float | None
    verdict: Literal["met", "below", "undecided"] | None


class Figures(Frozen):
    months: tuple[str, ...]
    embryos: int
    simulated: int
    """They are in no figure."""
    uncounted: int
    """Embryos that have changed, and will be counted afresh within moments."""
    reviews: int
    blind_reviews: int
    agreement: tuple[Agreement, ...]
    answers: tuple[Answers, ...]
    watched: tuple[str, ...]
    """The findings that have enough cases in both periods to show a drift."""
    drift: tuple[Drift, ...]
    changed_models: tuple[str, ...]
    """Those of which a version was used recently, and not before."""
    development: tuple[Rate, ...]


def wilson(count: int, of: int, z: float) -> tuple[float, float]:
    middle, spread = count + z**2 / 2, z * sqrt(count * (of - count) / of + z**2 / 4)
    return max((middle - spread) / (of + z**2), 0), min((middle + spread) / (of + z**2), 1)


def shifted(month: str, by: int) -> str:
    year, rest = divmod(int(month[:4]) * 12 + int(month[5:]) - 1 + by, 12)
    return f"{year}-{rest + 1:02}"


def months_until(last: str) -> list[str]:
    return [shifted(last, by) for by in range(1 - MONTHS, 1)]


class _Totals:
    def __init__(self, totals: Counter[Key], months: Sequence[str]) -> None:
        self.months, self._by_subject = months, dict[tuple[str, str], list[tuple[Key, int]]]()
        self.earlier, self.recent = months[:-RECENT_MONTHS], months[-RECENT_MONTHS:]
        for key, count in totals.items():
            self._by_subject.setdefault((key.topic, key.code), []).append((key, count))

    def codes(self, *topics: str) -> list[str]:
        found = {code for topic, code in self._by_subject if topic in topics}
        return [code for code in _NAMES if code in found] + sorted(found - _NAMES.keys())

    def outcomes(self, topic: str, code: str, months: Collection[str] = ()) -> Counter[str]:
        found: Counter[str] = Counter()
        for key, count in self._by_subject.get((topic, code), ()):
            found[key.outcome] += count * (key.month in (months or self.months))
        return +found

    def share(self, topic: str, code: str, outcome: str, months: Collection[str] = ()) -> Share:
        found = self.outcomes(topic, code, months)
        return Share.counted(found[outcome], found.total() - found["unseen"])

    def trend(self, topic: str, code: str, outcome: str) -> Trend:
        monthly = tuple(self.share(topic, code, outcome, [month]) for month in self.months)
        return Trend(overall=self.share(topic, code, outcome), monthly=monthly)


def figures(counted: Counter[Key], months: Sequence[str], uncounted: int) -> Figures:
    totals = _Totals(counted, months)
    embryos, reviews = totals.outcomes("embryos", ""), totals.outcomes("reviews", "")
    watched = [code for code in totals.codes("answers") if _is_watched(totals, "answers", code)]
    return Figures(
        months=tuple(months),
        embryos=embryos["real"],
        simulated=embryos["simulated"],
        uncounted=uncounted,
        reviews=reviews.total(),
        blind_reviews=reviews["blind"],
        agreement=tuple(
            Agreement(
                code=code,
                name=_NAMES.get(code, code),
                blind=totals.trend("blind", code, "yes"),
                open=totals.trend("open", code, "yes"),
            )
            for code in totals.codes("blind", "open")
        ),
        answers=tuple(
            Answers(
                code=code,
                name=_NAMES.get(code, code),
                withheld=totals.trend("answers", code, "withheld"),
                uncertain=totals.trend("answers", code, "uncertain"),
            )
            for code in totals.codes("answers")
        ),
        watched=tuple(watched),
        drift=tuple(each for code in watched for each in _drifts(totals, code)),
        changed_models=tuple(
            name
            for name in totals.codes("models")
            if totals.outcomes("models", name).keys()
            - totals.outcomes("models", name, totals.earlier).keys()
        ),
        development=tuple(_rate(totals, *each) for each in INDICATORS.items()),
    )


def _is_watched(totals: _Totals, topic: str, code: str) -> bool:
    periods = (totals.earlier, totals.recent)
    return all(totals.outcomes(topic, code, each).total() >= FEWEST for each in periods)


def _drifts(totals: _Totals, code: str) -> Iterator[Drift]:
    """Many shares are looked at, so one counts only if its two 99% intervals do not meet."""
    values = sorted(totals.outcomes("values", code)) if _is_watched(totals, "values", code) else []
    looked_at = [("answers", "withheld"), ("answers", "uncertain")]
    for topic, outcome in looked_at + [("values", each) for each in values]:
        before = totals.share(topic, code, outcome, totals.earlier)
        recently = totals.share(topic, code, outcome, totals.recent)
        lower, higher = sorted(wilson(each.count, each.of, _Z_99) for each in (before, recently))
        if lower[1] < higher[0]:
            name = _NAMES.get(code, code)
            yield Drift(code=code, name=name, outcome=outcome, before=before, recently=recently)


def _rate(totals: _Totals, code: str, indicator: Indicator) -> Rate:
    share = totals.share("development-2pn", code, "yes")
    unseen, level = totals.outcomes("development-2pn", code)["unseen"], indicator.competency
    verdict: Literal["met", "below", "undecided"] | None = None
    if level and share.of >= FEWEST:
        # It must hold however the unseen embryos fared.
        low = wilson(share.count, share.of + unseen, _Z_95)[0]
        high = wilson(share.count + unseen, share.of + unseen, _Z_95)[1]
        verdict = "met" if low >= level else "below" if high < level else "undecided"
    return Rate(
        name=indicator.name,
        hours=indicator.hours,
        fertilised=share,
        unseen=unseen,
        pronuclei_unstated=totals.share("development-unstated", code, "yes"),
        competency=level,
        verdict=verdict,
    )
