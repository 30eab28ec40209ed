"""Sorts one embryo's images into time points, and works out the hours of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from embryonode.errors import EmbryonodeError
from embryonode.exports.clocks import moments
from embryonode.exports.sorting import ImageFile, agreed, grouped
from embryonode.intake.assembly.shots import CULTURE_HOURS

_HOUR = timedelta(hours=1)
_STACK = timedelta(seconds=120)
_CLOCKS_AGREE_HOURS = 0.25


@dataclass(frozen=True)
class TimePoint:
    planes: list[ImageFile]
    hours: float | None = None
    acquired_at: datetime | None = None


def time_points(
    files: Sequence[ImageFile],
    inseminated_at: datetime | None,
    first_run: int | None,
    problem: Callable[[str], None],
) -> tuple[list[TimePoint], datetime | None]:
    """Earliest first; and the time of insemination, which the images may also know."""
    if (start_run := agreed(files, "start_run")) is not None:
        first_run = start_run
    by_clock = _by_clock(files, problem) if all(file.naming.shown for file in files) else []
    if by_clock:
        files, inseminated_at = _timed_by(by_clock, inseminated_at)
    points = _by_hours(files, _hours(files, first_run))
    taken = {file.key: point.acquired_at for point in by_clock for file in point.planes}
    if not points and not by_clock:
        untimed = next(file for file in files if file.context.hours is None)
        raise EmbryonodeError(f"{untimed.path.name} has no hours, though others of its embryo do.")
    if not points or (by_clock and points[0].hours is None):
        return by_clock, inseminated_at
    for point in points:
        if point.hours is not None and not CULTURE_HOURS[0] <= point.hours <= CULTURE_HOURS[1]:
            raise EmbryonodeError(
                f"{point.planes[0].path.name} would be {point.hours:.0f} h post insemination, "
                "which is outside any culture. Check the time of insemination and the clock."
            )
    return [_dated(each, inseminated_at, taken.get(each.planes[0].key)) for each in points], (
        inseminated_at
    )


def hours_from_start(
    start_hours: float,
    interval_minutes: float | None,
    runs: Sequence[int | None],
    own_hours: Sequence[float | None],
    first_run: int | None = None,
) -> list[float]:
    """Apply --start-hours: by run number, or else by shifting the hours that the files state."""
    numbers = [run for run in runs if run is not None]
    stated = [hours for hours in own_hours if hours is not None]
    if interval_minutes and len(numbers) == len(runs):
        origin = min(numbers) if first_run is None else first_run
        if min(numbers) < origin:
            raise EmbryonodeError(f"It has a run {min(numbers)}. Give start_run for start_hours.")
        elapsed = [(run - origin) * interval_minutes / 60 for run in numbers]
    elif len(stated) == len(runs):
        earliest = min(stated)
        elapsed = [hours - earliest for hours in stated]
    elif len(set(runs)) == 1:
        elapsed = [0.0] * len(runs)
    else:
        raise EmbryonodeError("--start-hours times only its first run. Add --interval-minutes.")
    if start_hours + max(elapsed) > CULTURE_HOURS[1]:
        raise EmbryonodeError(
            f"Its last run would be {start_hours + max(elapsed):.0f} h post insemination, which is "
            "outside any culture. Check --start-hours and --interval-minutes."
        )
    return [round(start_hours + each, 6) for each in elapsed]


def _by_clock(files: Sequence[ImageFile], problem: Callable[[str], None]) -> list[TimePoint]:
    """Empty where a person has timed the images, or the times are not those of capture."""
    numbered = all(file.naming.run is not None for file in files)
    if any(file.is_timed_by_hand for file in files):
        return []
    if len({_shown(file).tzinfo is None for file in files}) > 1:
        raise EmbryonodeError("Only some of its times have an offset from UTC.")
    if numbered:
        stacks = sorted(
            grouped(files, lambda it: it.naming.run), key=lambda it: it[0].naming.run or 0
        )
    else:
        stacks = _stacks_in_time(files)
    readings = [(stack[0].naming.run, min(map(_shown, stack))) for stack in stacks]
    in_days = files[0].naming.fertilised_days is not None
    found = moments(readings, files[0].context.zone, presume_local=not in_days)
    points = [TimePoint(stack, None, at) for stack, at in zip(stacks, found, strict=True) if at]
    times = [at for at in found if at]
    # An exporter that stamps its files writes them seconds apart.
    if numbered and not in_days and any(b - a < _STACK / 4 for a, b in pairwise(times)):
        return []
    if unclear := [stack[0] for stack, at in zip(stacks, found, strict=True) if not at]:
        why = "The clocks went back in that hour, and nothing says on which side it was taken."
        if not points:
            raise EmbryonodeError(f"{why} Give its hours.")
        problem(f"Left out {len(unclear)} time points, such as {unclear[0].title}. {why}")
    if times[-1] - times[0] > (CULTURE_HOURS[1] - CULTURE_HOURS[0]) * _HOUR:
        raise EmbryonodeError("Its images span more than any culture. They may be of two cycles.")
    return points


def _stacks_in_time(files: Sequence[ImageFile]) -> list[list[ImageFile]]:
    stacks: list[list[ImageFile]] = []
    for file in sorted(files, key=_shown):
        last = stacks[-1] if stacks else []
        repeats = file.focal_offset_um in {each.focal_offset_um for each in last}
        if last and _shown(file) - _shown(last[0]) <= (timedelta() if repeats else _STACK):
            last.append(file)
        else:
            stacks.append([file])
    return stacks


def _timed_by(
    points: Sequence[TimePoint], inseminated_at: datetime | None
) -> tuple[list[ImageFile], datetime | None]:
    """The images with the hours that their clock gives them."""
    first, began = points[0].planes, points[0].acquired_at
    assert began is not None
    origin = inseminated_at
    if first[0].context.start_hours is not None:
        origin = began
    elif own := [file.naming.hours for file in first if file.naming.hours is not None]:
        origin = began - timedelta(seconds=round(min(own) * 3600))
        if inseminated_at and abs(apart := (origin - inseminated_at) / _HOUR) > _CLOCKS_AGREE_HOURS:
            raise EmbryonodeError(
                f"The incubator has it inseminated at {origin:%Y-%m-%d %H:%M}, {abs(apart):.1f} h "
                "from the time that was given. Correct one, or give the incubator's --time-zone."
            )
        origin = inseminated_at = inseminated_at or origin
    timed = []
    for point in points:
        assert point.acquired_at is not None
        hours = round((point.acquired_at - origin) / _HOUR, 6) if origin else None
        timed += [replace(each, naming=replace(each.naming, hours=hours)) for each in point.planes]
    return timed, inseminated_at


def _hours(files: Sequence[ImageFile], first_run: int | None) -> list[float | None]:
    hours = [file.naming.hours for file in files]
    starts = {file.context.start_hours for file in files} - {None}
    if len(starts) > 1:  # A manifest gives each file its own.
        hours = [file.context.start_hours for file in files]
    elif starts:
        runs = [file.naming.run for file in files]
        start, interval = agreed(files, "start_hours"), agreed(files, "interval_minutes")
        hours = [*hours_from_start(start, interval, runs, hours, first_run)]
    return [
        derived if file.context.hours is None else round(file.context.hours, 6)
        for file, derived in zip(files, hours, strict=True)
    ]


def _by_hours(files: Sequence[ImageFile], hours: Sequence[float | None]) -> list[TimePoint]:
    """Empty if only some have a place in time."""
    runs = [file.naming.run for file in files]
    clock = hours if None in runs else runs
    groups = grouped(range(len(files)), clock.__getitem__)
    if len(groups) > 1 and None in clock:
        return []
    points = [
        TimePoint(
            [files[at] for at in group],
            min((each for at in group if (each := hours[at]) is not None), default=None),
        )
        for group in sorted(groups, key=lambda group: clock[group[0]] or 0)
    ]
    known = [point.hours for point in points if point.hours is not None]
    if known != sorted(set(known)):
        raise EmbryonodeError("Its hours do not rise with its run numbers.")
    return points


def _dated(point: TimePoint, inseminated_at: datetime | None, taken: datetime | None) -> TimePoint:
    if inseminated_at and point.hours is not None:  # In UTC, so that a clock change shifts nothing.
        taken = inseminated_at.astimezone(UTC) + timedelta(seconds=round(point.hours * 3600))
    return replace(point, acquired_at=taken)


def _shown(file: ImageFile) -> datetime:
    assert file.naming.shown is not None
    return file.naming.shown
