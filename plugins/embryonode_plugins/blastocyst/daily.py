"""Picks one usable image for each day, and runs the network on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from embryonode.sdk import Embryo, Floats, Model, TimePoint, UnreadableTimePointError
from embryonode_plugins.blastocyst.days import DAYS, check_hours, day_of, pack

_TRIES_A_DAY = 3
_MOST_STILLS = 2 * len(DAYS)


@dataclass(frozen=True)
class Reading:
    logit: float
    days: dict[int, int]
    """The index of each day's time point."""
    attention: dict[int, float]
    """By day. They add up to 1."""

    @property
    def in_words(self) -> str:
        shares = ", ".join(f"day {day} {share:.0%}" for day, share in self.attention.items())
        return f"Attention: {shares}."


def read_days(model: Model, embryo: Embryo, last: TimePoint, *, decides: bool) -> Reading | None:
    """`last` stands for its own day. None if that image is not one that the model can judge.

    Unless the reading `decides` the answer, a time-lapse's earlier days are skimmed.
    """
    points, describe = embryo.time_points, partial(_descriptor, model)
    skims = not decides and len(points) > _MOST_STILLS
    if last.hours is None or not len(descriptor := _descriptor(model, last)):
        return None
    today = day_of(last.hours)
    descriptors = np.zeros((len(DAYS), len(descriptor)), np.float32)
    hours, days = np.full(len(DAYS), np.nan), {}
    for day in range(DAYS[0], today + 1):
        for point in [last] if day == today else _nearest_the_check(points, day):
            quickly = skims and day < today
            descriptor = embryo.skim(describe, [point])[0] if quickly else describe(point)
            if len(descriptor):
                descriptors[day - 1], hours[day - 1] = descriptor, point.hours
                days[day] = point.index
                break
    logit, *attention = model.run(pack(descriptors, hours)).tolist()
    return Reading(logit, days, {day: attention[day - 1] for day in days})


def _nearest_the_check(points: Sequence[TimePoint], day: int) -> list[TimePoint]:
    """A day that is over keeps its image however the recording grows."""
    offsets = {
        point.index: (abs(point.hours - check_hours(day)), point)
        for point in points
        if point.hours is not None and day_of(point.hours) == day
    }
    return [point for _, point in sorted(offsets.values(), key=lambda each: each[0])][:_TRIES_A_DAY]


def _descriptor(model: Model, point: TimePoint) -> Floats:
    """The class token and the mean patch token. Empty for an image that is to be masked."""

    def compute() -> Floats:
        if point.location().fault or model.strangeness(point) > 1:
            return np.zeros(0, np.float32)
        tokens = model.input_of(point)
        return np.concatenate([tokens[0], tokens[1:].mean(axis=0)])

    try:
        return point.remember(f"{model.fingerprint} descriptor", compute)
    except UnreadableTimePointError:
        return np.zeros(0, np.float32)
