"""Chooses which frames to examine: a coarse pass, then bisection wherever an event may lie.

It takes the frames nearest to round hours. So a recording that has grown picks the frames that it
did before, and shares them with any plugin that samples every hour or two.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from embryonode.sdk import Floats
from embryonode_plugins.staging.decoder import INDEPENDENT_AFTER_HOURS, Doubles, already, decode
from embryonode_plugins.staging.durations import Durations

Examined = dict[int, Floats | None]
Examine = Callable[[Sequence[int]], Sequence[Floats | None]]
FEW_FRAMES = 12
"""Up to this many are all examined."""
_COARSE_HOURS = 8
_SETTLED = 0.05
_WORTH_A_LOOK = 0.003
"""The least chance that a gap holds an event, for it to be halved."""
_WORTH_A_CLOSE_LOOK = 0.2
_CLOSE_HOURS = 0.4 * INDEPENDENT_AFTER_HOURS
"""For each event. A frame in so narrow a gap shares its vote with both ends, and adds little."""
_WIDE_HOURS = 2.5
"""A wider gap is halved if its ends are in any doubt, since an interval may end there."""
_FINEST_HOURS = 1 / 12
"""No one times a division more closely than five minutes."""
_TICKS_AN_HOUR = 1 << 16


def survey(hours: Doubles, examine: Examine, durations: Durations) -> Examined:
    """`examine` gives each frame's phase probabilities, or None if it shows no embryo to judge."""
    wanted = _coarse(hours)
    examined: Examined = {}
    while wanted:
        examined.update(zip(wanted, examine(wanted), strict=True))
        wanted = [_between(hours, *gap) for gap in _open_gaps(hours, examined, durations)]
    return examined


def _coarse(hours: Doubles) -> list[int]:
    if len(hours) <= FEW_FRAMES:
        return list(range(len(hours)))
    chosen, widest = [0, len(hours) - 1], _COARSE_HOURS + np.median(np.diff(hours))
    while between := [
        _between(hours, early, late)
        for early, late in pairwise(chosen)
        if late - early > 1
        and (hours[late] - hours[early] > widest or late - early > 2 * len(hours) / FEW_FRAMES)
    ]:
        chosen = sorted(chosen + between)
    return chosen


def _open_gaps(
    hours: Doubles, examined: Examined, durations: Durations
) -> Iterator[tuple[int, int]]:
    gaps = [
        (early, late)
        for early, late in pairwise(sorted(examined))
        if late - early > 1 and hours[late] - hours[early] > _FINEST_HOURS
    ]
    usable = {index: phases for index, phases in examined.items() if phases is not None}
    if not (gaps and usable):
        return
    decoding = decode(hours, examined, durations, cautious=False)
    cumulative = np.pad(np.cumsum(decoding.best[:, :-1], axis=1), ((0, 0), (1, 0)))
    happened = dict(zip(usable, already(np.array([*usable.values()])), strict=True))
    for early, late in gaps:
        before, after = happened.get(early), happened.get(late)
        if before is None or after is None:
            if before is not after:  # Where exactly does the embryo vanish, or come back?
                yield early, late
            continue
        first, last = np.searchsorted(decoding.edges, hours[[early, late]])
        width = hours[late] - hours[early]
        enough = np.where(width > _CLOSE_HOURS, _WORTH_A_LOOK, _WORTH_A_CLOSE_LOOK)
        likely = (cumulative[:, last] - cumulative[:, first] > enough) | (width > _WIDE_HOURS)
        in_doubt = (np.maximum(before, after) > _SETTLED) & (
            np.minimum(before, after) < 1 - _SETTLED
        )
        runs_backwards = (before - after).max() > 0.8
        if (likely & in_doubt).any() or runs_backwards:
            yield early, late


def _between(hours: Doubles, early: int, late: int) -> int:
    """Of the frames strictly between two, the nearest to the hour that is roundest in binary."""
    inner = hours[early + 1 : late]
    first, last = (round(max(hour, 0) * _TICKS_AN_HOUR) for hour in (inner[0], inner[-1]))
    if first >= last:
        return (early + late) // 2
    bit = (max(first - 1, 0) ^ last).bit_length() - 1
    return early + 1 + int(np.abs(inner - (last >> bit << bit) / _TICKS_AN_HOUR).argmin())
