"""When an analysis becomes a report, and where that goes.

An incubator sends a stack every few minutes for days. While it does, a version is released only
once a day and at the end. Anything else is released at once.
"""

from datetime import datetime, timedelta

from embryonode.config import Config
from embryonode.domain.cohort import Document, is_signed
from embryonode.domain.embryo import FocalStack, Recording
from embryonode.domain.results import Report
from embryonode.routing import Route

LIVE_HOURS = 2
SITTING_HOURS = 4 / 60
"""Images closer together than this were taken at one sitting, which is no sign of a recording."""
FIRST_CHECKPOINT_HOURS = 20
"""The next follow daily: 44, 68, 92 and 116 h, the 2011 Istanbul consensus's times to assess."""


def postponed_until(
    record: Recording, released: Report | None, *, received_at: datetime, now: datetime
) -> datetime | None:
    """When the recording will count as ended, if its report must wait. None to release it now."""
    newest, end = record.stacks[-1], live_until(record, received_at)
    if end is None:
        return None
    if released and released.specimen.facts != record.specimen.facts:
        return None  # That an embryo has been transferred, say, cannot wait a day.
    since = released.newest_stack if released else record.stacks[0]
    if now >= end or _day(newest, record) > _day(since, record):
        return None
    return end


def live_until(record: Recording, received_at: datetime) -> datetime | None:
    """None if it is no recording."""
    newest = record.stacks[-1]
    if newest.acquired_at is None or not _is_being_recorded(record):
        return None
    # A sender's clock may run ahead, but no image was taken after it arrived.
    return min(newest.acquired_at, received_at) + timedelta(hours=LIVE_HOURS)


def destinations_for(document: Document, config: Config, *routes: Route) -> list[str]:
    if not is_signed(document):
        return config.destinations_on(*routes)
    names = (each.name for each in config.destinations)
    return [name for name in names if all(route.sends_to(name) for route in routes)]


def _is_being_recorded(record: Recording) -> bool:
    """Whether more is likely to come. A still is complete, and so is each of a daily series."""
    gaps = (_hours_between(stack, record.stacks[-1]) for stack in reversed(record.stacks))
    return any(gap is not None and SITTING_HOURS < gap <= LIVE_HOURS for gap in gaps)


def _day(stack: FocalStack, record: Recording) -> float:
    """The number of the last checkpoint. Without an insemination time, days since the start."""
    if stack.hours_post_insemination is not None:
        return (stack.hours_post_insemination - FIRST_CHECKPOINT_HOURS) // 24
    return (_hours_between(record.stacks[0], stack) or 0) // 24


def _hours_between(earlier: FocalStack, later: FocalStack) -> float | None:
    if earlier.hours_post_insemination is not None and later.hours_post_insemination is not None:
        return later.hours_post_insemination - earlier.hours_post_insemination
    if earlier.acquired_at and later.acquired_at:
        return (later.acquired_at.timestamp() - earlier.acquired_at.timestamp()) / 3600
    return None
