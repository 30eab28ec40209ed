"""Where the marks of a chart of monthly shares go. The template draws them."""

from calendar import month_abbr
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from embryonode.learning.figures import Share, Trend

WIDTH, HEIGHT, LEFT, _TOP, _BOTTOM = 360, 150, 38, 10, 128
_APART = 7


@dataclass(frozen=True)
class Mark:
    series: int
    x: float
    y: float
    low: float
    high: float
    title: str


@dataclass(frozen=True)
class Chart:
    marks: Sequence[Mark]
    levels: Sequence[tuple[float, str]]
    months: Sequence[tuple[float, str]]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT


def chart(months: Sequence[str], trends: Mapping[str, Trend]) -> Chart:
    """Each month's share with its interval. A month without cases has no mark."""
    places = [round(LEFT + (WIDTH - LEFT) * (n + 0.5) / len(months), 1) for n in range(len(months))]
    marks = [
        Mark(
            series,
            x + _APART * (series - (len(trends) - 1) / 2),
            _y(share.count / share.of),
            _y(share.interval[0]),
            _y(share.interval[1]),
            f"{name}, {month}: {in_words(share)}",
        )
        for series, (name, trend) in enumerate(trends.items())
        for x, month, share in zip(places, months, trend.monthly, strict=True)
        if share.interval
    ]
    names = [month_abbr[int(month[5:])] for month in months]
    levels = [(_y(level), f"{level:.0%}") for level in (0, 0.5, 1)]
    return Chart(marks, levels, list(zip(places, names, strict=True)))


def in_words(share: Share) -> str:
    if not share.interval:
        return "no cases"
    low, high = share.interval
    return f"{share.count / share.of:.0%} ({low:.0%} to {high:.0%}), {share.count} of {share.of}"


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)
