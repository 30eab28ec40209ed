"""Decodes a recording as a whole: when each event happened, given the order of development.

The events form a chain whose links are the durations of the phases. Each examined frame votes on
each event, for "already" or "not yet", and forward-backward over a grid of hours gives every
event's distribution. Arrest is a last cell of the grid, after the recording, that absorbs.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from embryonode.sdk import Floats
from embryonode_plugins.stages import EVENTS
from embryonode_plugins.staging.durations import Durations

Doubles = NDArray[np.float64]

INDEPENDENT_AFTER_HOURS = np.array([0.5, 0.5, 0.5, 0.75, 0.75, 1.5, 1.5, 1.5, 1.5])
"""Frames closer than this share one vote. Divisions are sudden; the later events are gradual."""
_SHARPENING = 1.5
"""A frame is calibrated to stand alone, for errors that a recording's other frames partly outvote.

This power makes intervals hold the truth about as often as they claim, on unseen real recordings.
"""
_LOUDEST_VOTE = 5.0
_MOST_GRID_STEPS = 160
_BAND = 500
"""A range of logarithms whose exponentials, times any link, still fit in a double."""
_LEANINGS = np.array([0, -2.56, -1.3, -0.59, 0.59, 1.3, 2.56])
"""The classifier errs alike on all frames of one embryo, so more frames do not average that out.

The recording is therefore also decoded with every vote shifted by these sevenths of the logistic
distribution. An event stays vague for as long as the frames are in doubt about it.
"""


def already(phases: Floats) -> Doubles:
    """From the probabilities of the phases to those that each event has happened."""
    sharp = phases.astype(np.float64) ** _SHARPENING
    return np.asarray(1 - np.cumsum(sharp, axis=-1)[..., :-1] / sharp.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Decoding:
    edges: Doubles
    """Hours that bound the grid's cells. The last is that of the last usable frame."""
    best: Doubles
    """For each event, the probability of each cell, then that it has not happened."""
    cautious: Doubles
    """The same, allowing for the classifier's leaning."""
    watched: Doubles
    """Hours of the frames that are usable, or lie between two that are."""

    def quantile(self, chances: Doubles, share: float) -> float:
        """The hour by which an event had happened with this probability, given that it has."""
        cumulative = np.concatenate([[0], np.cumsum(chances[:-1] + 1e-300)])
        return float(np.interp(share * cumulative[-1], cumulative, self.edges))

    def interval(self, event: int) -> tuple[float, float]:
        """The central 90%, widened to frames: nothing is known of the time between two."""
        best = self.quantile(self.best[event], 0.5)
        early = min(self.quantile(self.cautious[event], 0.05), best)
        late = max(self.quantile(self.cautious[event], 0.95), best)
        before, after = self.watched[self.watched <= early], self.watched[self.watched >= late]
        return float(before[-1] if len(before) else early), float(after[0] if len(after) else late)

    def chance_between(self, event: int, early: float, late: float) -> float:
        cumulative = np.concatenate([[0], np.cumsum(self.cautious[event, :-1])])
        return float(np.ptp(np.interp([early, late], self.edges, cumulative)))

    @property
    def events_reached(self) -> int:
        return int((self.best[:, -1] < 0.5).sum())

    @property
    def last_phase(self) -> Doubles:
        """The probability of each phase at the last usable frame."""
        return np.asarray(np.diff([0, *self.cautious[:, -1], 1]).clip(0))


def decode(
    hours: Doubles, examined: Mapping[int, Floats | None], durations: Durations, *, cautious: bool
) -> Decoding:
    """`examined` holds, by index into `hours`, each frame's phase chances; None if unusable."""
    usable = {i: phases for i, phases in sorted(examined.items()) if phases is not None}
    seen, looked_at = hours[list(usable)], sorted(examined)
    chance = np.clip(already(np.array(list(usable.values()))), 1e-6, 1 - 1e-6)
    votes = np.clip(np.log(chance / (1 - chance)), -_LOUDEST_VOTE, _LOUDEST_VOTE)
    # A frame that was not examined votes as its neighbours do, unless they are unusable.
    votes = np.array([np.interp(hours, seen, vote) for vote in votes.T])
    presence = np.interp(hours, hours[looked_at], [i in usable for i in looked_at])
    # The window is a little off centre, so that its ends miss evenly spaced frames.
    first, last = (
        np.searchsorted(hours, hours + reach * INDEPENDENT_AFTER_HOURS[:, None])
        for reach in (-0.55, 0.45)
    )
    weights = presence / (last - first)

    start = min(0, seen[0] - 1)
    steps = min(int(seen[-1] - start) + 2, _MOST_GRID_STEPS)
    edges = np.union1d(seen, np.linspace(start, seen[-1], steps))
    middles = (edges[:-1] + edges[1:]) / 2
    leanings = _LEANINGS if cautious else _LEANINGS[:1]
    shifted = (votes[:, None] + leanings[:, None]) * weights[:, None]
    shifted[..., hours > seen[-1]] = 0
    from_each_frame = np.cumsum(np.pad(shifted, ((0, 0), (0, 0), (0, 1)))[..., ::-1], -1)[..., ::-1]
    support = from_each_frame[..., [*np.searchsorted(hours, middles), len(hours)]]

    def link(event: int, origins: Doubles) -> Doubles:
        within = durations.reached_within(event, edges - origins[:, None])
        return np.diff(within, append=1)

    links = [link(event, np.append(middles, np.inf)) for event in range(1, len(EVENTS))]
    forward = [_through(np.zeros((1, 1)), link(0, np.array([start]))) + support[0]]
    for step, score in zip(links, support[1:], strict=True):
        forward.append(_through(forward[-1], step) + score)
    backward = [np.zeros_like(forward[0])]
    for step, score in zip(links[::-1], support[:0:-1], strict=True):
        backward.append(_through(backward[-1] + score, step.T))
    joint = np.array(forward) + np.array(backward[::-1])
    chances = np.exp(joint - np.logaddexp.reduce(joint, axis=2, keepdims=True))
    return Decoding(edges, chances[:, 0], chances.mean(axis=1), hours[presence == 1])


def _through(logs: Doubles, link: Doubles) -> Doubles:
    """`log(exp(logs) @ link)`, a band at a time: the unlikeliest hours matter if votes conflict."""
    result, left = np.full((len(logs), link.shape[1]), -np.inf), logs
    while np.isfinite(left).any():
        top = np.nan_to_num(left.max(axis=1, keepdims=True), neginf=0)
        within = left >= top - _BAND
        terms = np.exp(np.where(within, left - top, -np.inf))
        with np.errstate(divide="ignore"):
            # Not `@`: BLAS would leave threads spinning on the cores that examine frames.
            result = np.logaddexp(result, np.log(np.einsum("li,ij->lj", terms, link)) + top)
        left = np.where(within, -np.inf, left)
    return result
