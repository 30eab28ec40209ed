"""When an analysis becomes a report.

An incubator sends a stack every few minutes for days. While it does, a version is released only
once a day and at the end. Anything else is released at once.
"""

from datetime import datetime, timedelta

from embryonode.domain.embryo import EmbryoRecord, FocalStack
from embryonode.domain.results import Report

LIVE_HOURS = 2
SITTING_HOURS = 4 / 60
"""Images closer together than this were taken at one sitting, which is no sign of a recording."""
FIRST_CHECKPOINT_HOURS = 20
"""The next follow daily: 44, 68, 92 and 116 h, the 2011 Istanbul consensus's times to assess."""


def postponed_until(
    record: EmbryoRecord, released: Report | None, *, received_at: datetime, now: datetime
) -> datetime | None:
    """When the recording will count as ended, if its report must wait. None to release it now."""
    newest = record.stacks[-1]
    if newest.acquired_at is None or not _is_being_recorded(record):
        return None
    if released and released.specimen.facts != record.specimen.facts:
        return None  # That an embryo has been transferred, say, cannot wait a day.
    # A sender's clock may run ahead, but no image was taken after it arrived.
    end = min(newest.acquired_at, received_at) + timedelta(hours=LIVE_HOURS)
    since = released.newest_stack if released else record.stacks[0]
    if now >= end or _day(newest, record) > _day(since, record):
        return None
    return end


def _is_being_recorded(record: EmbryoRecord) -> bool:
    """Whether more is likely to come. A still is complete, and so is each of a daily series."""
    gaps = (_hours_between(stack, record.stacks[-1]) for stack in record.stacks)
    return any(gap is not None and SITTING_HOURS < gap <= LIVE_HOURS for gap in gaps)


def _day(stack: FocalStack, record: EmbryoRecord) -> float:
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
