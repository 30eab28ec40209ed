"""Stages a still, or a whole recording."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from embryonode.sdk import (
    PHASES,
    Embryo,
    Finding,
    Floats,
    Model,
    TimePoint,
    UnreadableTimePointError,
)
from embryonode_plugins.staging import events
from embryonode_plugins.staging.decoder import Doubles, decode
from embryonode_plugins.staging.durations import EVENTS, Durations
from embryonode_plugins.staging.survey import survey
from embryonode_plugins.staging.task import CLASSES, EMPTY, TASK, is_empty_well, withholds

_EXCLUDED_BELOW = 0.1
"""Stages become alternatives until those that are left hold less than this probability."""
_NO_HOURS = "The images carry no hours post insemination. Give the insemination time or start hour."
_REVERSED = "The stage runs backwards. Check the images' order, and that they show one embryo."
_USUAL_SPACING_HOURS = 0.25


@dataclass(frozen=True)
class _Look:
    """One frame's verdict: the phases' probabilities, an empty well, or why it is unusable."""

    phases: Floats | None = None
    empty: float = 0
    unusable: str = ""


class Staging:
    name = "staging"
    version = "1"
    needs: Sequence[str] = ()
    provides: Sequence[str] = (
        *("stage", *EVENTS, "cc2", "s2", "diameter", "area"),
        *("direct-cleavage", "stage-reversal", "well-emptied"),
    )

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        model, points = embryo.model(TASK.bundle), embryo.time_points
        durations = Durations(model.extras)
        timed = [point for point in points if point.hours is not None]
        if len(timed) == len(points):
            hours = np.array([point.hours for point in points])
        else:  # Only their order is known. These hours guide the survey and are never reported.
            hours = _USUAL_SPACING_HOURS * np.arange(len(points))
        looks: dict[int, _Look] = {}

        def examine(index: int) -> Floats | None:
            looks[index] = _look(model, points[index])
            return looks[index].phases

        examined = survey(hours, examine, durations)
        usable = {index: p for index, p in sorted(examined.items()) if p is not None}
        if not usable:
            yield _no_embryo(looks, points)
            return
        recording = events.Recording([*usable], hours[[*usable]], np.array([*usable.values()]))
        last = points[recording.indices[-1]]
        if len(points) == 1:
            yield _stage(recording.phases[-1], last)
        elif len(timed) < len(points):
            yield _stage(recording.phases[-1], last)
            yield from _withheld_times(recording, _NO_HOURS)
        elif reversal := events.reversal(recording):
            yield from (_stage(recording.phases[-1], last), reversal)
            yield from _withheld_times(recording, _REVERSED)
        else:
            decoding = decode(hours, examined, durations, cautious=True)
            yield _stage(decoding.last_phase, last, PHASES[decoding.events_reached].stage)
            times = events.event_times(recording, decoding)
            yield from (*times.values(), *events.durations_between(times))
            yield from filter(None, [events.direct_cleavage(recording, times)])
        yield from _sizes(last)
        emptied = min((i for i, look in looks.items() if look.empty and i > last.index), default=0)
        if emptied and (hour := points[emptied].hours) is not None:
            yield Finding(
                code="well-emptied",
                value=round(hour, 1),
                at_hours=hour,
                confidence=_confidence(looks[emptied].empty),
                evidence=(emptied,),
            )


def _look(model: Model, point: TimePoint) -> _Look:
    try:
        location, prediction = point.location(), model.predict(point)
    except UnreadableTimePointError as error:
        return _Look(unusable=f"The image cannot be decoded. {error}")
    if is_empty_well(location, prediction):
        return _Look(empty=float(prediction.probabilities[CLASSES.index(EMPTY)]))
    if reason := withholds(location, prediction):
        return _Look(unusable=reason)
    phases = prediction.probabilities[: len(PHASES)]
    return _Look(phases=phases / phases.sum())


def _no_embryo(looks: dict[int, _Look], points: Sequence[TimePoint]) -> Finding:
    """The verdict of most frames. Empty frames among unusable ones prove no empty well."""
    reason = Counter(look.unusable for look in looks.values()).most_common(1)[0][0]
    index = max(index for index, look in looks.items() if look.unusable == reason)
    return Finding(
        code="stage",
        value=None if reason else EMPTY,
        confidence=None if reason else _confidence(looks[index].empty),
        withheld=reason or None,
        at_hours=points[index].hours,
        evidence=(index,),
    )


def _stage(phases: Floats | Doubles, point: TimePoint, decoded: str | None = None) -> Finding:
    chances: dict[str, float] = {}
    for phase, chance in zip(PHASES, phases, strict=True):
        chances[phase.stage] = chances.get(phase.stage, 0) + float(chance)
    ranked = sorted(chances, key=lambda stage: (stage != decoded, -chances[stage]))
    covered = np.cumsum([chances[stage] for stage in ranked])
    return Finding(
        code="stage",
        value=ranked[0],
        at_hours=point.hours,
        confidence=_confidence(chances[ranked[0]]),
        alternatives=tuple(ranked[1 : 1 + int((covered < 1 - _EXCLUDED_BELOW).sum())]),
        evidence=(point.index,),
    )


def _withheld_times(recording: events.Recording, reason: str) -> Iterator[Finding]:
    for code in EVENTS[: recording.phases.argmax(axis=1).max()]:
        yield Finding(code=code, withheld=reason)


def _sizes(point: TimePoint) -> Iterator[Finding]:
    if point.pixel_size_um is None:
        yield from (
            Finding(code=code, withheld="The pixel size is not known.")
            for code in ("diameter", "area")
        )
        return
    location, scale = point.location(), point.pixel_size_um
    sizes = {"diameter": location.diameter_px * scale, "area": location.area_px * scale**2}
    for code, size in sizes.items():
        value = float(f"{size:.3g}")
        yield Finding(code=code, value=value, at_hours=point.hours, evidence=(point.index,))


def _confidence(chance: float) -> float:
    return round(min(chance, events.HIGHEST_CONFIDENCE), 2)
