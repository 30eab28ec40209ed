"""Finds recordings that no one embryo with a right clock could have made."""

import numpy as np

from embryonode.sdk import Finding
from embryonode_plugins.evidence import frames_of
from embryonode_plugins.stages import EVENTS
from embryonode_plugins.staging.decoder import Doubles, already
from embryonode_plugins.staging.events import HIGHEST_CONFIDENCE, Recording

_SURE = 0.85
_LASTING_HOURS = 3
_UNDONE_IF_BEFORE = np.array([0, 1, 1, 2, 2, 2, 4, 4, 4])
"""For each event, the earlier one that must be seen undone to say that the stage runs backwards.

Cells hide one another, and a blastocyst that collapses looks like a morula. Neither is a reversal.
"""
# Local defaults, far from the usual 98 h for a cavity and 45 h from eight cells to it.
_EARLIEST_CAVITY_HOURS = 60
_FASTEST_CAVITY_HOURS = 6


def reversal(recording: Recording) -> Finding | None:
    """A later stage and then a clearly earlier one."""
    done, undone = _sustained(recording)
    sure = np.minimum(np.maximum.accumulate(done), undone[:, _UNDONE_IF_BEFORE])
    position, event = np.unravel_index(np.argmax(sure), sure.shape)
    if sure[position, event] < _SURE:
        return None
    earlier = int(np.argmax(done[: position + 1, event]))
    return Finding(
        code="stage-reversal",
        value="seen",
        at_hours=float(recording.hours[position]),
        confidence=round(min(float(sure[position, event]), HIGHEST_CONFIDENCE), 2),
        evidence=frames_of(recording.indices[at] for at in (position, earlier)),
        note="Check the images' order, and that they show one embryo.",
    )


def implausible_timing(recording: Recording) -> Finding | None:
    done, undone = _sustained(recording)
    cavity = np.flatnonzero(done[:, EVENTS.index("tSB")] > _SURE)
    if not len(cavity):
        return None
    first, run = int(cavity[0]), len(recording.hours) - len(done)
    hour = float(recording.hours[first])
    cleaving = np.flatnonzero(undone[:first, EVENTS.index("t8")] > _SURE) + run
    jumped = len(cleaving) and hour - recording.hours[cleaving[-1]] < _FASTEST_CAVITY_HOURS
    if not jumped and hour >= _EARLIEST_CAVITY_HOURS:
        return None
    deciding = [first, int(cleaving[-1])] if jumped else [first]
    return Finding(
        code="implausible-timing",
        value="jump" if jumped else "age",
        at_hours=hour,
        evidence=frames_of(recording.indices[at] for at in deciding),
        note="Check the insemination time, and that the images show one embryo.",
    )


def _sustained(recording: Recording) -> tuple[Doubles, Doubles]:
    """From each frame on, the chance that each event has, and has not, happened.

    In a long recording it must hold for three frames, so that a stray one proves nothing. That it
    has happened must also last: for a while after a division, bulges pass for more cells.
    """
    happened, hours = already(recording.phases), recording.hours
    if len(happened) <= 8:
        return happened, 1 - happened
    ends = np.searchsorted(hours, hours[:-2] + _LASTING_HOURS)
    done = [happened[start : max(end, start + 2) + 1].min(axis=0) for start, end in enumerate(ends)]
    windows = np.lib.stride_tricks.sliding_window_view(happened, 3, axis=0)
    return np.array(done), 1 - windows.max(axis=2)
