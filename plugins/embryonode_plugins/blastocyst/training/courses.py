"""Each embryo's course in hours: from a timeline, or from a manifest's hours and labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from embryonode.sdk import PHASES, Timeline
from embryonode.sdk.training import Dataset, EmbryonodeError, Example, nantes
from embryonode_plugins.blastocyst.days import END_OF_DAY_6_HOURS
from embryonode_plugins.stages import FIRST_WITH_CAVITY, STAGES
from embryonode_plugins.staging.task import read_label

OUTCOME = "blastocyst"
"""The manifest's column for whether blastulation began by the end of day 6."""
LONG_ENOUGH_HOURS = 110.0
"""A recording that ends earlier with no cavity is censored. A local default."""
_T2_HOURS, _USUAL_T2_FRAMES = 26.0, 98
_EARLIEST_T2_FRAMES = 60
"""At most 20 h at any frame rate in use. A recording with an earlier t2 began late."""
_END_OF_DAY_2_HOURS, _END_OF_DAY_4_HOURS = 56.0, 104.0
_TIME_LAPSE_HOURS = 3.0
_WORDS = dict.fromkeys(("yes", "true", "1"), True) | dict.fromkeys(("no", "false", "0"), False)


@dataclass(frozen=True)
class Course:
    group: str
    start: float
    end: float
    entries: Mapping[int, float]
    """By index into `STAGES`, the first hour at which a stage was annotated."""
    frames: Sequence[tuple[float, Example]] = ()
    """Its own images, earliest first."""
    timed: bool = True
    """Its stages were annotated on a time-lapse, so that `entries` are the times of events."""
    clocked: bool = True
    """False for a recording that began at an unknown hour. Its spans hold, but not its hours."""
    stated: bool | None = None
    """The outcome, where the laboratory gave it."""

    @property
    def cavity(self) -> float | None:
        return min((h for s, h in self.entries.items() if s >= FIRST_WITH_CAVITY), default=None)

    @property
    def paper_label(self) -> bool:
        """A cavity at any time, however soon the recording stopped."""
        return self.cavity is not None or bool(self.stated)

    @property
    def outcome(self) -> bool | None:
        """Whether blastulation began by the end of day 6. None where it is censored."""
        if self.stated is not None:
            return self.stated
        if self.cavity is not None:
            return self.cavity <= END_OF_DAY_6_HOURS
        return False if self.end >= LONG_ENOUGH_HOURS else None

    @property
    def open_until(self) -> float:
        """Until this hour, the outcome is a matter of forecast and cannot simply be seen."""
        if self.outcome is None:
            return self.end
        if not self.outcome:
            return END_OF_DAY_6_HOURS
        return _END_OF_DAY_4_HOURS if self.cavity is None else self.cavity

    @property
    def is_composed(self) -> bool:
        """Its own images, if any, miss the first two days, so others' must stand in."""
        early = any(hours < _END_OF_DAY_2_HOURS for hours, _ in self.frames)
        return self.timed and not early

    def stage_at(self, hours: float) -> int:
        return max((stage for stage, entry in self.entries.items() if entry <= hours), default=0)


@cache
def stages_in(label: str) -> frozenset[int]:
    names = read_label(label)
    return frozenset(STAGES.index(phase.stage) for phase in PHASES if phase.name in names)


def stages_of(example: Example) -> frozenset[int]:
    """The stages that its label admits; none if it has no label or shows no embryo."""
    if not example.labels.get("stage"):
        return frozenset()
    return example.read_labels(lambda labels: stages_in(labels["stage"]))


def courses_of(dataset: Dataset) -> list[Course]:
    """An embryo with no timeline needs hours, and stages or a stated outcome."""
    images: dict[tuple[str, str], list[Example]] = defaultdict(list)
    for example in dataset.examples:
        images[example.source, example.embryo].append(example)
    courses = [
        _from_timeline(embryo, timeline, images.pop((nantes.SOURCE, embryo), []))
        for embryo, timeline in sorted(dataset.timelines.items())
    ]
    return courses + [course for own in images.values() if (course := _from_labels(own))]


def _from_timeline(embryo: str, timeline: Timeline, own: Sequence[Example]) -> Course:
    clock, clocked = _clock(timeline, own)
    events = [(stages_in(name), clock(frame)) for name, frame in timeline.items() if name != "end"]
    frames = [(clock(each.frame), each) for each in own if each.frame is not None]
    return Course(
        f"{nantes.SOURCE}/{nantes.patient_of(embryo)}",
        clock(1),
        clock(timeline["end"]),
        _entries(events),
        sorted(frames, key=lambda frame: frame[0]),
        clocked=clocked,
    )


def _clock(timeline: Timeline, own: Sequence[Example]) -> tuple[Callable[[float], float], bool]:
    """Recorded hours where there are any. Otherwise the embryo's t2 is put at the median."""
    known = sorted((e.frame, e.hours) for e in own if e.frame is not None and e.hours is not None)
    if len(known) > 1:
        frames, hours = np.array(known).T
        rate = np.ptp(hours) / np.ptp(frames)
        drift = hours - rate * frames
        return lambda frame: float(rate * frame + np.interp(frame, frames, drift)), True
    clocked = timeline.get("t2", 0) >= _EARLIEST_T2_FRAMES
    t2 = timeline["t2"] if clocked else _USUAL_T2_FRAMES
    return lambda frame: frame * _T2_HOURS / t2, clocked


def _from_labels(own: Sequence[Example]) -> Course | None:
    frames = sorted(((e.hours, e) for e in own if e.hours is not None), key=lambda frame: frame[0])
    labelled = [(stages, hours) for hours, example in frames if (stages := stages_of(example))]
    stated = _stated(own)
    if not frames or (stated is None and not labelled):
        return None
    seen, entries = [hours for _, hours in labelled], _entries(labelled)
    timed = 0 in entries and len(seen) > 1 and np.diff(seen).max() <= _TIME_LAPSE_HOURS
    end = seen[-1] if stated is None else frames[-1][0]
    return Course(own[0].group, frames[0][0], end, entries, frames, bool(timed), stated=stated)


def _entries(events: Iterable[tuple[frozenset[int], float]]) -> dict[int, float]:
    """A vague label proves only the earliest stage that it admits."""
    latest_first = sorted(events, key=lambda event: -event[1])
    return {min(stages): hours for stages, hours in latest_first if stages}


def _stated(own: Sequence[Example]) -> bool | None:
    words = {word.casefold() for example in own if (word := example.labels.get(OUTCOME))}
    outcomes = {_WORDS.get(word) for word in words}
    if None in outcomes or len(outcomes) > 1:
        raise EmbryonodeError(
            f"Embryo '{own[0].embryo}' has `{OUTCOME}` = {' and '.join(sorted(words))}. "
            "Give each embryo one outcome, yes or no, or leave it empty."
        )
    return outcomes.pop() if outcomes else None
