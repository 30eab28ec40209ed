"""Two things measured in turn, and the line of a table that says how they compare."""

from collections.abc import Callable, Sequence
from statistics import median


def spread(values: Sequence[float], unit: str) -> str:
    def spelt(value):
        return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")

    among = f" ({spelt(min(values))} to {spelt(max(values))})" if len(values) > 1 else ""
    return f"{spelt(median(values))}{unit}{among}"


def show(title: str, *cells: str) -> None:
    print(f"| {' | '.join([title, *cells])} |", flush=True)


def interleaved(rounds: int, *measures: Callable[[], float]) -> list[list[float]]:
    """Each one's values. Taking turns spreads a machine's moods over them all."""
    turns = [[measure() for measure in measures] for _ in range(rounds)]
    return [list(values) for values in zip(*turns, strict=True)]


def quicker(title: str, seconds: Sequence[float], theirs: Sequence[float]) -> None:
    ratio = median(theirs) / median(seconds)
    show(title, spread(seconds, " s"), spread(theirs, " s"), f"{ratio:.1f}x as fast")


def slower(title: str, seconds: Sequence[float], theirs: Sequence[float]) -> None:
    ratio = median(seconds) / median(theirs)
    show(title, spread(seconds, " s"), spread(theirs, " s"), f"{ratio:.2f}x its time")


def rates(title: str, ours: Sequence[float], theirs: Sequence[float]) -> None:
    ratio = median(ours) / median(theirs)
    show(title, spread(ours, "/s"), spread(theirs, "/s"), f"{ratio:.2f}x its rate")
