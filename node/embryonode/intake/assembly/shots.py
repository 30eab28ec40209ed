"""Each frame of an object as an image with its time, and the clocks that give those times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf
from typing import cast

from embryonode.domain.embryo import Image, Timed
from embryonode.domain.instance import Instance, StoredInstance
from embryonode.domain.outline import Clock
from embryonode.intake.refusals import HeldError

CULTURE_HOURS = (-24.0, 240.0)
"""An image outside these hours post insemination has a wrong clock or another cycle's date."""
_CLOCK_TOLERANCE_HOURS = 0.5


@dataclass(frozen=True)
class Shot:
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
    shots = (shot for each in stored for shot in shots_of(each, inseminated_at))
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


def shots_of(stored: StoredInstance, inseminated_at: datetime | None) -> Iterator[Shot]:
    for index, frame in enumerate(stored.instance.frames):
        hours = _hours(frame.hours_post_insemination, frame.acquired_at, inseminated_at)
        yield Shot(image_of(stored, index), stored.instance, frame.run, hours, frame.acquired_at)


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
