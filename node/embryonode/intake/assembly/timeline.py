"""Puts one embryo's frames in time order, and the planes of each time in a stack."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby, pairwise

from embryonode.domain.embryo import FocalStack, Timed
from embryonode.domain.instance import StoredInstance
from embryonode.domain.outline import Clock
from embryonode.intake.assembly.shots import Shot, seconds_by, shots_of
from embryonode.intake.refusals import HeldError, SamePlaceError

_STACK_SECONDS = 120  # The longest that one pass through the focal planes takes.
_SAME_PLACE = (
    "Two different images claim the same time point and focal plane of one embryo. "
    "They may show two embryos, or one converted twice with different options. "
    "If they are focal planes, each must state its offset."
)


def focal_stacks(
    stored: Sequence[StoredInstance], inseminated_at: datetime | None, clock: Clock | None
) -> tuple[FocalStack, ...]:
    """Raise `HeldError` where the order is unknown or two images claim one place."""
    shots = [shot for each in stored for shot in shots_of(each, inseminated_at)]
    shots.sort(key=lambda shot: shot.instance.instance_number or 0)
    _check_runs_are_distinct(shots)
    if clock:
        time_points = _by_clock(shots, [seconds_by(clock, shot) for shot in shots])
    else:
        time_points = list(_by_number(shots))
    _check_recordings_take_turns([planes[0] for planes in time_points])
    stacks = tuple(map(_stack, time_points))
    check_time_runs_forwards(stacks)
    return stacks


def _check_runs_are_distinct(shots: Sequence[Shot]) -> None:
    """Two embryos in one series collide here, as do two conversions with different times."""
    taken = set()
    for shot in shots:
        if shot.run is not None:
            if (place := (shot.numbering, shot.run, shot.offset)) in taken:
                raise SamePlaceError(_SAME_PLACE)
            taken.add(place)


def _check_recordings_take_turns(in_order: Sequence[Shot]) -> None:
    """A second series may count its runs afresh, but not while the first is still going."""
    numbered = [shot for shot in in_order if shot.run is not None]
    turns = [numbering for numbering, _ in groupby(shot.numbering for shot in numbered)]
    runs_repeat = len({shot.run for shot in numbered}) < len(numbered)
    if runs_repeat and len(set(turns)) < len(turns):
        raise SamePlaceError(_SAME_PLACE)


def _by_clock(shots: Sequence[Shot], seconds: Sequence[float]) -> list[list[Shot]]:
    stacks: list[list[Shot]] = []
    began = 0.0
    for time, shot in sorted(zip(seconds, shots, strict=True), key=lambda e: (e[0], e[1].run or 0)):
        if stacks and _is_another_plane(stacks[-1], shot, time - began):
            stacks[-1].append(shot)
        else:
            stacks.append([shot])
            began = time
    return stacks


def _is_another_plane(stack: Sequence[Shot], shot: Shot, seconds_later: float) -> bool:
    first = stack[0]
    if shot.run != first.run:
        return False
    if any(plane.offset == shot.offset for plane in stack):
        if seconds_later == 0:
            raise SamePlaceError(_SAME_PLACE)
        return False
    if shot.offset is None or first.offset is None:
        return False
    same_run = shot.run is not None and shot.numbering == first.numbering
    return same_run or seconds_later <= _STACK_SECONDS


def _by_number(shots: Sequence[Shot]) -> Iterator[list[Shot]]:
    """With no clock on every image: by study date, then series, run and instance number."""
    series_at: dict[tuple[str, str, int], list[Shot]] = {}
    for shot in shots:
        study = shot.instance.dicom.study
        position = (study.date, study.time, shot.instance.series_number or 0)
        series_at.setdefault(position, []).append(shot)
    study_dates = {shot.instance.dicom.study.uid: shot.instance.dicom.study.date for shot in shots}
    if len(study_dates) > 1 and not all(study_dates.values()):
        raise _unknown_order()
    for _, series in sorted(series_at.items()):
        if len({shot.instance.dicom.series_uid for shot in series}) > 1:
            raise _unknown_order()
        yield from _within_series(series)


def _within_series(shots: list[Shot]) -> list[list[Shot]]:
    if all(shot.run is not None and not shot.is_video_frame for shot in shots):
        by_run = sorted(shots, key=lambda shot: shot.run or 0)
        return [list(planes) for _, planes in groupby(by_run, lambda shot: shot.run)]
    offsets = {shot.offset for shot in shots}
    if len(offsets) == len(shots) and None not in offsets:
        return [shots]
    numbers = {shot.image.name: shot.instance.instance_number for shot in shots}
    if len(offsets) == 1 and len(set(numbers.values())) == len(numbers):
        return [[shot] for shot in shots]
    raise _unknown_order()


def _unknown_order() -> HeldError:
    return HeldError(
        "The order of this embryo's images is unknown. Give each an acquisition time, "
        "or its hours post insemination."
    )


def _stack(shots: list[Shot]) -> FocalStack:
    first = shots[0]
    planes = sorted((shot.image for shot in shots), key=lambda image: image.focal_offset_um or 0)
    return FocalStack(
        planes=tuple(planes),
        hours_post_insemination=first.hours_post_insemination,
        acquired_at=first.acquired_at,
        run=first.run,
    )


def check_time_runs_forwards(stacks: Sequence[Timed]) -> None:
    hours = [s.hours_post_insemination for s in stacks if s.hours_post_insemination is not None]
    moments = [s.acquired_at.timestamp() for s in stacks if s.acquired_at]
    if any(later < earlier for clock in (hours, moments) for earlier, later in pairwise(clock)):
        raise HeldError("The images' times and numbers disagree about their order.")
