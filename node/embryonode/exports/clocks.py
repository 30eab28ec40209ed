"""From what a recorder's clock showed to when that was, across a change of the clocks."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from statistics import median

from dateutil import tz

_NEAR = timedelta(hours=4)
_JITTER = timedelta(minutes=15)

Reading = tuple[int | None, datetime]
"""A run's number, and the time that the clock showed."""


def is_near_a_change(shown: datetime, zone: tzinfo) -> bool:
    """Whether this reading may be evidence of how the clock behaved."""
    if shown.tzinfo:
        return False
    return _offset(shown - _NEAR, zone) != _offset(shown + _NEAR, zone)


def moments(
    readings: Sequence[Reading], zone: tzinfo, *, presume_local: bool = True
) -> list[datetime | None]:
    """None for a time in the hour that came twice, where nothing says which it was.

    The readings are in order of run. Some clocks follow the zone's changes and some do not. The
    runs tell which; where they do not, `presume_local` says that it follows them.
    """
    near = [each for each in readings if is_near_a_change(each[1], zone)]
    follows = _follows_the_zone(near, zone)
    if follows is None and not presume_local and not _is_unclear(readings[-1][1], zone):
        follows = False
    if follows is False:
        steady = timezone(_offset(readings[0][1], zone))
        return [shown if shown.tzinfo else shown.replace(tzinfo=steady) for _, shown in readings]
    step_back = _step_back(near, zone)
    return [_local(reading, zone, step_back) for reading in readings]


def _local(reading: Reading, zone: tzinfo, step_back: int | None) -> datetime | None:
    run, shown = reading
    if shown.tzinfo:
        return shown
    if tz.datetime_ambiguous(shown, zone):
        if step_back is None or run is None:
            return None
        shown = shown.replace(fold=run >= step_back)
    # With a fixed offset, since Python subtracts two times of one zone by the wall clock.
    return shown.replace(tzinfo=timezone(_offset(shown, zone)))


def _follows_the_zone(near: Sequence[Reading], zone: tzinfo) -> bool | None:
    if any(not tz.datetime_exists(shown, zone) for _, shown in near):
        return False
    if _step_back(near, zone) is not None:
        return True
    clear = [(run, at) for run, at in near if run is not None and not _is_unclear(at, zone)]
    paces, across = [], None
    for (run, shown), (later_run, later) in pairwise(clear):
        if shift := _offset(later, zone) - _offset(shown, zone):
            across = later_run - run, later - shown, shift
        elif later_run > run:
            paces.append((later - shown).total_seconds() / (later_run - run))
    if not (across and paces):
        return None
    runs, gap, shift = across
    expected = timedelta(seconds=runs * median(paces))
    if abs(gap - expected) < _JITTER:
        return False
    return True if abs(gap - shift - expected) < _JITTER else None


def _step_back(near: Sequence[Reading], zone: tzinfo) -> int | None:
    """The first run after the clock was put back."""
    for (run, shown), (later_run, later) in pairwise(near):
        in_that_hour = tz.datetime_ambiguous(shown, zone) and tz.datetime_ambiguous(later, zone)
        if in_that_hour and later <= shown and later_run != run:
            return later_run
    return None


def _is_unclear(shown: datetime, zone: tzinfo) -> bool:
    return not shown.tzinfo and tz.datetime_ambiguous(shown, zone)


def _offset(shown: datetime, zone: tzinfo) -> timedelta:
    return (shown if shown.tzinfo else shown.replace(tzinfo=zone)).utcoffset() or timedelta()
