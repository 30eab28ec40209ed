"""Stages a still, or a whole recording."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from embryonode.sdk import (
    PHASES,
    Embryo,
    Finding,
    Floats,
    Model,
    Pixels,
    PluginError,
    TimePoint,
)
from embryonode_plugins.alternatives import count_alternatives
from embryonode_plugins.doubts import ENDS_OTHERWISE
from embryonode_plugins.stages import EVENTS
from embryonode_plugins.staging import events
from embryonode_plugins.staging.contradictions import implausible_timing, reversal
from embryonode_plugins.staging.decoder import Decoding, Doubles, decode
from embryonode_plugins.staging.durations import Durations
from embryonode_plugins.staging.looks import Look, Looks
from embryonode_plugins.staging.survey import survey
from embryonode_plugins.staging.task import CLASSES, EMPTY, TASK

_NO_HOURS = "The images carry no hours post insemination. Give the insemination time or start hour."
_CONTRADICTED = "The stage runs backwards or too fast, so the recording cannot be timed."
_UNSUPPORTED = 0.2
_ONE_SITTING_HOURS = 0.5
_USUAL_SPACING_HOURS = 0.25


class Staging:
    name = "staging"
    version = "1"
    needs: Sequence[str] = ()
    provides: Sequence[str] = (
        *("stage", *EVENTS, "cc2", "s2", "diameter", "area"),
        *("direct-cleavage", "stage-reversal", "well-emptied", "implausible-timing"),
    )

    def analyse(self, embryo: Embryo) -> Iterator[Finding]:
        model, points = embryo.model(TASK.bundle), embryo.time_points
        durations = Durations(model.extras)
        timed = [point for point in points if point.hours is not None]
        if len(timed) == len(points):
            hours = np.array([point.hours for point in points])
        else:  # Only their order is known. These hours guide the survey and are never reported.
            hours = _USUAL_SPACING_HOURS * np.arange(len(points))
        looks = Looks(embryo, model, hours)
        survey(hours, looks.examine, durations)
        looks.confirm_last()
        examined = {index: look.phases for index, look in sorted(looks.items())}
        usable = {index: p for index, p in examined.items() if p is not None}
        if not usable:
            yield _no_embryo(model, looks, points)
            return
        recording = events.Recording([*usable], hours[[*usable]], np.array([*usable.values()]))
        last, is_timed = points[recording.indices[-1]], len(timed) == len(points)
        flag = reversal(recording) or (implausible_timing(recording) if is_timed else None)
        times: list[Finding] = []
        if len(points) == 1 or (is_timed and np.ptp(hours) < _ONE_SITTING_HOURS):
            stage = _stage(recording.phases.mean(axis=0), last)
        elif flag or not is_timed:
            stage = _stage(recording.phases[-1], last)
            reached = (
                recording.phases[slice(None) if flag else slice(-1, None)].argmax(axis=1).max()
            )
            reason = _CONTRADICTED if flag else _NO_HOURS
            times = [Finding(code=code, withheld=reason) for code in EVENTS[:reached]]
        else:
            decoding = decode(hours, examined, durations, cautious=True)
            stage = _decoded_stage(recording, decoding, last)
            found = events.event_times(recording, decoding)
            times = [*found.values(), *events.durations_between(found)]
            times += filter(None, [events.direct_cleavage(recording, found)])
        later = {index: look for index, look in sorted(looks.items()) if index > last.index}
        notes = filter(None, [stage.note, _unjudged(later, points)])
        shown = model.evidence_map(last, classes_of(stage))
        outline = tuple((round(x, 1), round(y, 1)) for x, y in last.location().outline.tolist())
        yield stage.model_copy(
            update={"note": " ".join(notes) or None, "evidence_map": shown, "outline": outline}
        )
        yield from times
        if flag:
            yield flag if is_timed else flag.model_copy(update={"at_hours": None})
        yield from _sizes(last)
        if emptied := next((index for index, look in later.items() if look.empty), None):
            yield _emptied(points[emptied], later[emptied], last)

    def predict_batch(self, embryo: Embryo, finding: Finding, crops: Pixels) -> Floats:
        if finding.code != "stage":
            raise PluginError(f"'{finding.code}' is no verdict on one image. Explain 'stage'.")
        model, point = embryo.model(TASK.bundle), embryo.time_points[finding.evidence[0]]
        chances = np.array([model.predict(point.with_crop(crop)).probabilities for crop in crops])
        named = [CLASSES.index(name) for name in classes_of(finding)]
        return np.asarray(chances[:, named].sum(axis=1), np.float32)


def classes_of(stage: Finding) -> list[str]:
    return [phase.name for phase in PHASES if phase.stage == stage.value] or [EMPTY]


def _no_embryo(model: Model, looks: dict[int, Look], points: Sequence[TimePoint]) -> Finding:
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
        evidence_map=None if reason else model.evidence_map(points[index], [EMPTY]),
    )


def _stage(phases: Floats | Doubles, point: TimePoint, decoded: str | None = None) -> Finding:
    chances: dict[str, float] = {}
    for phase, chance in zip(PHASES, phases, strict=True):
        chances[phase.stage] = chances.get(phase.stage, 0) + float(chance)
    ranked = sorted(chances, key=lambda stage: (stage != decoded, -chances[stage]))
    doubts = count_alternatives([chances[stage] for stage in ranked])
    return Finding(
        code="stage",
        value=ranked[0],
        at_hours=point.hours,
        confidence=_confidence(chances[ranked[0]]),
        alternatives=tuple(ranked[1 : 1 + doubts]),
        evidence=(point.index,),
    )


def _decoded_stage(recording: events.Recording, decoding: Decoding, last: TimePoint) -> Finding:
    """The recording's verdict, unless its last images show something else."""
    reached, last_hour = decoding.events_reached, recording.hours >= recording.hours[-1] - 1
    shown = recording.phases[last_hour][-3:].mean(axis=0)
    if PHASES[reached].begins == "t4" and events.four_cells_too_soon(decoding):
        or_two_cells = (decoding.last_phase + np.eye(len(PHASES))[1]) / 2
        doubtful = _stage(or_two_cells, last, PHASES[reached].stage)
        return doubtful.model_copy(update={"note": events.TOO_SOON})
    stage = _stage(decoding.last_phase, last, PHASES[reached].stage)
    if min(shown[max(reached - 1, 0) : reached + 2].sum(), stage.confidence or 0) >= _UNSUPPORTED:
        return stage
    both = _stage((decoding.last_phase + shown) / 2, last)
    return both.model_copy(update={"note": ENDS_OTHERWISE})


def _unjudged(later: dict[int, Look], points: Sequence[TimePoint]) -> str | None:
    """The stage is out of date if the images after it show neither an embryo nor an empty well."""
    if not later or any(look.empty for look in later.values()):
        return None
    reason = Counter(look.unusable for look in later.values()).most_common(1)[0][0]
    end = "" if points[-1].hours is None else f", up to {points[-1].hours:.1f} h,"
    return f"The later images{end} could not be judged, so it may have developed since. {reason}"


def _emptied(point: TimePoint, look: Look, last_seen: TimePoint) -> Finding:
    if point.hours is None:
        return Finding(code="well-emptied", withheld=f"The well has emptied. {_NO_HOURS}")
    return Finding(
        code="well-emptied",
        value=round(point.hours, 1),
        at_hours=point.hours,
        confidence=_confidence(look.empty),
        evidence=(point.index, last_seen.index),
    )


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
