"""How long each phase lasts in real embryos: the prior of the decoder."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from embryonode.sdk import Timeline
from embryonode_plugins.stages import EVENTS

_MEDIAN_T2_HOURS = 26.0
"""Timelines count frames, so each is scaled to put its own t2 at the consensus median."""
_QUANTILES = np.linspace(0.025, 0.975, 20)
_FEWEST_TIMELINES = 20
# However an embryo behaves, the prior must leave it enough room for the images to win.
_USUAL, _ANY_PACE = 0.8, 0.12
_ANY_PACE_HOURS = 30.0


def learn_durations(timelines: Sequence[Timeline]) -> dict[str, JsonValue]:
    """Quantiles of the hours from each event to the next. Nothing, from too few timelines.

    Most recordings without a later event were merely stopped, so they say nothing of arrest.
    """
    spans: dict[str, list[float]] = {event: [] for event in EVENTS[1:]}
    for frames in timelines:
        if not frames.get("t2"):
            continue
        if "t4" in frames:  # With no t3, both cells divided between two frames.
            frames = {"t3": frames["t4"] - 0.5, **frames}
        for earlier, event in zip(EVENTS, spans, strict=False):
            if earlier in frames and event in frames and frames[event] > frames[earlier]:
                spans[event].append((frames[event] - frames[earlier]) / frames["t2"])
    if min(map(len, spans.values())) < _FEWEST_TIMELINES:
        return {}
    # That scaling erases the spread of t2 itself, so it is given a broad one.
    durations = {"t2": np.quantile([0.75, 0.92, 1, 1.08, 1.4], _QUANTILES)}
    durations |= {event: np.quantile(values, _QUANTILES) for event, values in spans.items()}
    hours: JsonValue = {e: (q * _MEDIAN_T2_HOURS).round(2).tolist() for e, q in durations.items()}
    return {"duration_quantiles_hours": hours, "timelines": len(timelines)}


class Durations:
    def __init__(self, extras: Mapping[str, Any]) -> None:
        self._quantiles = [np.array(extras["duration_quantiles_hours"][event]) for event in EVENTS]

    def reached_within(self, event: int, hours: NDArray[np.float64]) -> NDArray[np.float64]:
        """The chance that an event follows the one before it within so many hours.

        It stays short of 1: what remains is the chance of arrest.
        """
        quantiles, hours = self._quantiles[event], np.maximum(hours, 0)
        knots = (0.7 * quantiles[0], *quantiles, 1.3 * quantiles[-1])
        usual = np.interp(hours, knots, (0, *_QUANTILES, 1))
        return np.asarray(_USUAL * usual - _ANY_PACE * np.expm1(-hours / _ANY_PACE_HOURS))

    def medians(self) -> dict[str, float]:
        """Each event's hour if no image were looked at."""
        hours = np.cumsum([np.median(quantiles) for quantiles in self._quantiles])
        return dict(zip(EVENTS, hours.tolist(), strict=True))
