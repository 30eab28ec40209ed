"""Chooses which frames to examine: a coarse pass, then bisection wherever an event may lie."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from embryonode.sdk import Floats
from embryonode_plugins.staging.decoder import Doubles, already, decode
from embryonode_plugins.staging.durations import Durations

Examined = dict[int, Floats | None]
_COARSE_HOURS = 8.5
_SETTLED = 0.05
_WORTH_A_LOOK = 0.003
"""The least chance that a gap holds an event, for it to be halved."""
_FEW_FRAMES = 12
_FINEST_HOURS = 1 / 12
"""No one times a division more closely than five minutes."""


def survey(
    hours: Doubles, examine: Callable[[int], Floats | None], durations: Durations
) -> Examined:
    """`examine` gives a frame's phase probabilities, or None if it shows no embryo to judge."""
    count = len(hours)
    # Strides are powers of two, so a recording that has grown picks the frames that it did before.
    per_stride = (count - 1) * _COARSE_HOURS / max(hours[-1] - hours[0], _COARSE_HOURS)
    stride = 1 << int(np.log2(max(1, min(per_stride, count / _FEW_FRAMES * 2))))
    wanted = set(range(count)) if count <= _FEW_FRAMES else {*range(0, count, stride), count - 1}
    examined: Examined = {}
    while wanted:
        examined |= {index: examine(index) for index in sorted(wanted)}
        wanted = {_between(*gap) for gap in _open_gaps(hours, examined, durations)}
    return examined


def _open_gaps(
    hours: Doubles, examined: Examined, durations: Durations
) -> Iterator[tuple[int, int]]:
    gaps = [
        (early, late)
        for early, late in pairwise(sorted(examined))
        if late - early > 1 and hours[late] - hours[early] > _FINEST_HOURS
    ]
    if not gaps or all(phases is None for phases in examined.values()):
        return
    decoding = decode(hours, examined, durations, cautious=False)
    cumulative = np.pad(np.cumsum(decoding.best[:, :-1], axis=1), ((0, 0), (1, 0)))
    for early, late in gaps:
        before, after = examined[early], examined[late]
        if before is None or after is None:
            if before is not after:  # Where exactly does the embryo vanish, or come back?
                yield early, late
            continue
        first, last = np.searchsorted(decoding.edges, hours[[early, late]])
        ends = np.array([already(before), already(after)])
        in_doubt = (ends.max(axis=0) > _SETTLED) & (ends.min(axis=0) < 1 - _SETTLED)
        may_hold_an_event = (
            in_doubt & (cumulative[:, last] - cumulative[:, first] > _WORTH_A_LOOK)
        ).any()
        runs_backwards = (ends[0] - ends[1]).max() > 0.8
        if may_hold_an_event or runs_backwards:
            yield early, late


def _between(early: int, late: int) -> int:
    """The roundest index, in binary, that lies strictly between two."""
    bit = (early ^ (late - 1)).bit_length() - 1
    return (late - 1) >> bit << bit
