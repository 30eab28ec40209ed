"""Puts one embryo's frames in time order, and the planes of each time in a stack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from math import inf
from typing import cast

from embryonode.domain.embryo import FocalStack, Image, Timed
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.domain.outline import Clock
from embryonode.intake.refusals import HeldError

CULTURE_HOURS = (-24.0, 240.0)
"""An image outside these hours post insemination has a wrong clock or another cycle's date."""
_STACK_SECONDS = 120  # The longest that one pass through the focal planes takes.
_CLOCK_TOLERANCE_HOURS = 0.5


@dataclass(frozen=True)
class _Shot:
    image: Image
    instance: Instance
    run: int | None
    hours_post_insemination: float | None
    acquired_at: datetime | None

    @property
    def offset(self) -> float | None:
        return self.image.focal_offset_um

    @property
    def numbering(self) -> str:
        """What its run number counts within: a series, or a multi-frame object's own frames."""
        dicom = self.instance.dicom
        return dicom.sop_instance_uid if self.is_video_frame else dicom.series_uid

    @property
    def is_video_frame(self) -> bool:
        return self.instance.frames[0].run != self.instance.frames[-1].run


def focal_stacks(
    stored: Sequence[StoredInstance], inseminated_at: datetime | None, clock: Clock | None
) -> tuple[FocalStack, ...]:
    """Raise `HeldError` where the order is unknown or two images claim one place."""
    shots = [shot for each in stored for shot in _shots(each, inseminated_at)]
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


def clocks_of(stored: Sequence[StoredInstance], inseminated_at: datetime | None) -> list[Clock]:
    """Those that all of their frames state, the better first."""
    frames = [frame for each in stored for frame in each.instance.frames]
    is_stated: dict[Clock, bool] = {
        "hours": all(
            each.hours_post_insemination is not None or (each.acquired_at and inseminated_at)
            for each in frames
        ),
        "acquisition": all(each.acquired_at for each in frames),
    }
    return [clock for clock in is_stated if is_stated[clock]]


def earliest(stored: Sequence[StoredInstance], inseminated_at: datetime | None, by: Clock) -> float:
    shots = (shot for each in stored for shot in _shots(each, inseminated_at))
    return min((seconds_by(by, shot) for shot in shots), default=inf)


def seconds_by(clock: Clock, timed: Timed) -> float:
    """For what states that clock."""
    if clock == "hours":
        return cast(float, timed.hours_post_insemination) * 3600
    return cast(datetime, timed.acquired_at).timestamp()


def image_of(stored: StoredInstance, frame: int) -> Image:
    instance = stored.instance
    return Image(
        path=stored.path,
        name=instance.sop_instance_uid,
        fingerprint=stored.fingerprint,
        frame=frame if len(instance.frames) > 1 else None,
        focal_offset_um=instance.frames[frame].focal_offset_um,
        pixel_size_um=instance.pixel_size_um,
        dicom=instance.dicom,
        misfiled=stored.misfiled,
    )


def _shots(stored: StoredInstance, inseminated_at: datetime | None) -> Iterator[_Shot]:
    for index, frame in enumerate(stored.instance.frames):
        hours = _hours(frame.hours_post_insemination, frame.acquired_at, inseminated_at)
        yield _Shot(image_of(stored, index), stored.instance, frame.run, hours, frame.acquired_at)


def _hours(
    stated: float | None, acquired_at: datetime | None, inseminated_at: datetime | None
) -> float | None:
    hours = stated
    if acquired_at and inseminated_at:
        elapsed = (acquired_at - inseminated_at) / timedelta(hours=1)
        if stated is None:
            hours = round(elapsed, 6)
        elif abs(stated - elapsed) > _CLOCK_TOLERANCE_HOURS:
            raise HeldError(
                f"An image is labelled {stated:.1f} h post insemination, but was acquired "
                f"{elapsed:.1f} h after it. Check the sender's clock and time zone."
            )
    if hours is not None and not CULTURE_HOURS[0] <= hours <= CULTURE_HOURS[1]:
        raise HeldError(
            f"An image is timed {hours:.0f} h post insemination, which is outside any culture. "
            "Check the insemination time and the sender's clock."
        )
    return hours


def _check_runs_are_distinct(shots: Sequence[_Shot]) -> None:
    """Two embryos in one series collide here, as do two conversions with different times."""
    taken = set()
    for shot in shots:
        if shot.run is not None:
            if (place := (shot.numbering, shot.run, shot.offset)) in taken:
                raise _two_in_one_place()
            taken.add(place)


def _check_recordings_take_turns(in_order: Sequence[_Shot]) -> None:
    """A second series may count its runs afresh, but not while the first is still going."""
    numbered = [shot for shot in in_order if shot.run is not None]
    turns = [numbering for numbering, _ in groupby(shot.numbering for shot in numbered)]
    runs_repeat = len({shot.run for shot in numbered}) < len(numbered)
    if runs_repeat and len(set(turns)) < len(turns):
        raise _two_in_one_place()


def _two_in_one_place() -> HeldError:
    return HeldError(
        "Two different images claim the same time point and focal plane of one embryo. "
        "They may show two embryos, or one converted twice with different options."
    )


def _by_clock(shots: Sequence[_Shot], seconds: Sequence[float]) -> list[list[_Shot]]:
    stacks: list[list[_Shot]] = []
    began = 0.0
    for time, shot in sorted(zip(seconds, shots, strict=True), key=lambda e: (e[0], e[1].run or 0)):
        if stacks and _is_another_plane(stacks[-1], shot, time - began):
            stacks[-1].append(shot)
        else:
            stacks.append([shot])
            began = time
    return stacks


def _is_another_plane(stack: Sequence[_Shot], shot: _Shot, seconds_later: float) -> bool:
    first = stack[0]
    if shot.run != first.run:
        return False
    if shot.offset is None or first.offset is None:
        return seconds_later == 0 and shot.offset == first.offset
    if any(plane.offset == shot.offset for plane in stack):
        if seconds_later == 0:
            raise _two_in_one_place()
        return False
    same_run = shot.run is not None and shot.numbering == first.numbering
    return same_run or seconds_later <= _STACK_SECONDS


def _by_number(shots: Sequence[_Shot]) -> Iterator[list[_Shot]]:
    """With no clock on every image: by study date, then series, run and instance number."""
    series_at: dict[tuple[str, str, int], list[_Shot]] = {}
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


def _within_series(shots: list[_Shot]) -> list[list[_Shot]]:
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


def _stack(shots: list[_Shot]) -> FocalStack:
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
