"""Turns a decoded recording into times, durations and flags."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from embryonode.sdk import Finding, Floats
from embryonode_plugins.evidence import frames_of
from embryonode_plugins.stages import EVENTS
from embryonode_plugins.staging.decoder import Decoding, Doubles, already

HIGHEST_CONFIDENCE = 0.99
_RAPID_HOURS = 5.0
"""Rubio et al. 2012 call t3 - t2 under five hours direct cleavage."""
_DURATIONS = {"cc2": ("t2", "t3"), "s2": ("t3", "t4")}
_HIGHEST_COVERAGE = 0.9
"""On unseen real recordings, intervals have not held the truth more often than this."""
_LONG_GAP_HOURS = 3.0
TOO_SOON = (
    "Four cells seem to follow two within 5 h. Check the images for large fragments, or for "
    "direct cleavage."
)
_FRAGMENTS = "Large fragments can pass for cells, so check the images."


@dataclass(frozen=True)
class Recording:
    """The examined frames that show an embryo, in order."""

    indices: list[int]
    hours: Doubles
    phases: Floats

    def frames_around(self, early: float, late: float) -> tuple[int, int]:
        """Positions of the nearest frames outside a span of hours."""
        first = int(np.searchsorted(self.hours, early, side="right")) - 1
        return max(first, 0), min(int(np.searchsorted(self.hours, late)), len(self.hours) - 1)


def event_times(recording: Recording, decoding: Decoding) -> dict[str, Finding]:
    """An event that was not reached has no finding."""
    times = {}
    for event, code in enumerate(EVENTS[: decoding.events_reached]):
        hour = decoding.quantile(decoding.best[event], 0.5)
        if hour <= recording.hours[0]:
            reason = f"It happened before the first usable image, at {recording.hours[0]:.1f} h."
            times[code] = Finding(code=code, withheld=reason, at_hours=float(recording.hours[0]))
            continue
        early, late = decoding.interval(event)
        before, after = recording.frames_around(hour, hour)
        confidence = min(decoding.chance_between(event, early, late), _HIGHEST_COVERAGE)
        times[code] = Finding(
            code=code,
            value=round(hour, 1),
            at_hours=float(recording.hours[after]),
            interval=_outwards(early, late),
            confidence=round(confidence, 2),
            evidence=frames_of([recording.indices[after], recording.indices[before]]),
            note=_gap_note(recording.hours[before], recording.hours[after], decoding),
        )
    if four_cells_too_soon(decoding) and not times["t4"].withheld:
        times |= {code: Finding(code=code, withheld=TOO_SOON) for code in ("t3", "t4")}
    return times


def four_cells_too_soon(decoding: Decoding) -> bool:
    """Two cells with large fragments look like four, and are commoner than two rounds at once."""
    t2, t4 = (decoding.quantile(decoding.best[event], 0.5) for event in (0, 2))
    return decoding.events_reached > 2 and t2 > decoding.watched[0] and t4 - t2 < _RAPID_HOURS


def _gap_note(before: float, after: float, decoding: Decoding) -> str | None:
    watched = decoding.watched[(before <= decoding.watched) & (decoding.watched <= after)]
    if np.diff(watched).max(initial=0) <= _LONG_GAP_HOURS:
        return None
    return "No image is near it: the interval is measured, and the value is the usual pace."


def durations_between(times: Mapping[str, Finding]) -> Iterator[Finding]:
    for code, (opens, closes) in _DURATIONS.items():
        if opens not in times or closes not in times:
            continue
        start, end = times[opens], times[closes]
        if not (start.interval and end.interval):
            yield Finding(code=code, withheld=f"It needs both {opens} and {closes}.")
            continue
        if start.note and end.note:
            reason = f"No image is near {opens} or {closes}."
            yield Finding(code=code, withheld=reason)
            continue
        shortest = max(end.interval[0] - start.interval[1], 0)
        yield Finding(
            code=code,
            value=round(max(float(end.value or 0) - float(start.value or 0), 0), 1),
            at_hours=end.at_hours,
            interval=_outwards(shortest, end.interval[1] - start.interval[0]),
            confidence=_both(start, end),
            evidence=frames_of(end.evidence[:1], start.evidence, end.evidence),
        )


def direct_cleavage(recording: Recording, times: Mapping[str, Finding]) -> Finding | None:
    """Raised only if the images bound t3 - t2 below five hours, whatever the prior says."""
    t2, t3 = times.get("t2"), times.get("t3")
    if not (t2 and t3 and t2.interval and t3.interval):
        return None
    if t3.interval[1] - t2.interval[0] >= _RAPID_HOURS:
        return None
    first, last = recording.frames_around(t2.interval[0], t3.interval[1])
    soon = recording.frames_around(t3.interval[1], t2.interval[0] + _RAPID_HOURS)
    if np.median(already(recording.phases[soon[0] : soon[1] + 1])[:, 1]) < 0.9:
        return None
    two_cells = recording.phases[first : last + 1, 1].max() > 0.3
    # Two cells could also have come and gone between frames that are far apart.
    before, after = recording.frames_around(float(t2.value or 0), float(t3.value or 0))
    watched = np.diff(recording.hours[before : after + 1]).max(initial=0) <= 0.5
    return Finding(
        code="direct-cleavage",
        value="1-to-3" if watched and not two_cells else "rapid",
        alternatives=() if watched or two_cells else ("1-to-3",),
        at_hours=t3.at_hours,
        confidence=_both(t2, t3),
        evidence=frames_of([t3.evidence[0], t2.evidence[-1]], t2.evidence, t3.evidence),
        note=_FRAGMENTS,
    )


def _both(first: Finding, second: Finding) -> float:
    """A lower bound on the chance that two intervals both hold."""
    return round(max((first.confidence or 0) + (second.confidence or 0) - 1, 0), 2)


def _outwards(early: float, late: float) -> tuple[float, float]:
    return math.floor(early * 10 + 1e-6) / 10, math.ceil(late * 10 - 1e-6) / 10
