from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.pipeline.reporting.release import postponed_until
from embryonode.store.outbox.outages import back_off
from tests.pipeline.images import LONG_AGO

PLANE = Image(path=Path("unread"), name="unread", fingerprint="0")


def at(hours):
    return LONG_AGO + timedelta(hours=hours)


def stack(hours, *, inseminated=True, timed=True):
    return FocalStack(
        planes=[PLANE],
        hours_post_insemination=hours if inseminated else None,
        acquired_at=at(hours) if timed else None,
    )


def postponed(stacks, *, now, released=None, received=None):
    record = EmbryoRecord(specimen=Specimen(uid="1.2", identifier="E1"), stacks=stacks)
    report = released and SimpleNamespace(newest_stack=released, specimen=record.specimen)
    return postponed_until(record, report, received_at=at(received or now), now=at(now))


@pytest.mark.parametrize(
    "hours",
    [[116], [44, 50], [116, 116.02]],
    ids=["a still", "a still hours after the last", "two pictures at one sitting"],
)
def test_what_is_no_recording_is_released_at_once(hours):
    stacks = [stack(each) for each in hours]
    assert postponed(stacks, now=hours[-1] + 0.01, released=stacks[0]) is None


def test_a_live_recording_waits_until_two_hours_after_its_newest_image():
    stacks = [stack(30), stack(30.25)]
    assert postponed(stacks, now=30.3) == at(32.25)
    assert postponed(stacks, now=32.25, received=30.3) is None


def test_a_recording_without_times_of_day_is_not_live():
    assert postponed([stack(30, timed=False), stack(30.25, timed=False)], now=30.3) is None


def test_a_clock_that_runs_ahead_cannot_put_off_the_end():
    assert postponed([stack(130), stack(130.25)], now=30.5, received=30) == at(32)


def test_a_backlog_that_reaches_past_a_checkpoint_is_released():
    assert postponed([stack(1), stack(30), stack(30.25)], now=30.3) is None


@given(start=st.integers(0, 19), minutes=st.sampled_from([20, 30, 60]), inseminated=st.booleans())
def test_five_days_give_one_release_at_the_start_and_one_a_day(start, minutes, inseminated):
    stacks, released, released_at = [], None, []
    for minute in range(start * 60, 120 * 60, minutes):
        stacks.append(stack(minute / 60, inseminated=inseminated))
        if postponed([stacks[0], *stacks[1:][-8:]], now=minute / 60, released=released) is None:
            released = stacks[-1]
            released_at.append(minute / 60)
    daily = range(20, 120, 24) if inseminated else range(start + 24, 120, 24)
    assert released_at == [start, *daily]


def test_waits_grow_to_half_a_minute():
    waits = [back_off(failures).total_seconds() for failures in (1, 2, 3, 7, 8, 1000)]
    assert waits == [1, 3, 9, 30, 30, 30]
