"""Where each frame of an object lies in time and depth."""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import accumulate

from dateutil import tz
from pydicom.valuerep import DT

from embryonode.domain.instance import Frame
from embryonode.intake.profiles import Reading
from embryonode.intake.sources import Header

MICROMETRES = {"um": 1.0, "mm": 1e3, "nm": 1e-3}
_HOURS = {"h": 1.0, "d": 24.0, "min": 1 / 60, "s": 1 / 3600}
# Nobody plays a video slower than this, and no incubator photographs an embryo faster.
_SHORTEST_CAPTURE_INTERVAL_MS = 60_000
_LONGEST_CAPTURE_INTERVAL_MS = 2 * 86_400_000
_AT_LEAST_MINUTES = re.compile(r"\d{12}(\d\d(\.\d{1,9})?)?([+-]\d{4})?")


def read_moment(header: Header, sources: tuple[str, ...], site_zone: tzinfo) -> datetime | None:
    """A date with a time of day, in its own zone, else the object's, else the laboratory's."""
    text = next(filter(_AT_LEAST_MINUTES.fullmatch, map(header.text, sources)), None)
    if text is None:
        return None
    if text[-5] not in "+-" and re.fullmatch(
        r"[+-]\d{4}", zone := header.text("TimezoneOffsetFromUTC")
    ):
        text += zone
    try:
        if (stated := _parsed(text)).tzinfo:
            return stated.astimezone(UTC)
        moment = stated.replace(tzinfo=site_zone)
        # The hour that repeats when the clocks go back names two moments.
        return None if tz.datetime_ambiguous(moment) else moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=256)  # Every image of a cycle repeats its insemination.
def _parsed(text: str) -> datetime:
    stated = DT(text)
    return datetime.combine(stated.date(), stated.time(), stated.tzinfo)


def read_index(header: Header, *sources: str) -> int | None:
    number = header.number(*sources)
    return None if number is None else int(number)


def read_frames(header: Header, read: Reading, count: int, site_zone: tzinfo) -> tuple[Frame, ...]:
    first = Frame(
        run=read_index(header, *read.run),
        hours_post_insemination=header.number(*read.hours_post_insemination, units=_HOURS),
        acquired_at=read_moment(header, read.acquired_at, site_zone),
        focal_offset_um=header.number(*read.focal_offset_um, units=MICROMETRES),
    )
    if count == 1:
        return (first,)
    if depths_mm := _depths_mm(header, count):
        return tuple(
            first.model_copy(update={"focal_offset_um": round(depth * MICROMETRES["mm"], 6)})
            for depth in depths_mm
        )
    if intervals_ms := _capture_intervals_ms(header, count):
        elapsed_ms = accumulate(intervals_ms, initial=0.0)
        return tuple(_later(first, run, ms) for run, ms in enumerate(elapsed_ms, start=1))
    return tuple(
        Frame(run=run, focal_offset_um=first.focal_offset_um) for run in range(1, count + 1)
    )


def frames_form_a_sequence(header: Header, count: int) -> bool:
    """Whether the object says that its frames are times or depths, and not an album's pages."""
    return bool(header.first("FrameTime", "FrameTimeVector") or _depths_mm(header, count))


def _depths_mm(header: Header, count: int) -> list[float]:
    depths = _vector(header, "SliceLocationVector")
    return depths if len(set(depths)) == len(depths) == count else []


def _capture_intervals_ms(header: Header, count: int) -> list[float]:
    """Empty where the frame times are a playback rate."""
    intervals = _vector(header, "FrameTimeVector")[1:] or _vector(header, "FrameTime") * (count - 1)
    captured = len(intervals) == count - 1 and all(
        _SHORTEST_CAPTURE_INTERVAL_MS <= each <= _LONGEST_CAPTURE_INTERVAL_MS for each in intervals
    )
    return intervals if captured else []


def _vector(header: Header, keyword: str) -> list[float]:
    try:
        numbers = [float(part) for part in header.text(keyword).split("\\")]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _later(first: Frame, run: int, elapsed_ms: float) -> Frame:
    elapsed = timedelta(milliseconds=elapsed_ms)
    hours = first.hours_post_insemination
    return Frame(
        run=run,
        hours_post_insemination=None if hours is None else hours + elapsed / timedelta(hours=1),
        acquired_at=first.acquired_at and first.acquired_at + elapsed,
        focal_offset_um=first.focal_offset_um,
    )
