"""An uploaded image file and the time typed for it, as the DICOM object that `convert` writes."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

import PIL.Image
from PIL.ExifTags import IFD, Base

from embryonode.domain.attachments import is_own_picture
from embryonode.domain.embryo import EmbryoRecord, FocalStack, Image, Specimen
from embryonode.errors import EmbryonodeError
from embryonode.exports.records import fingerprint
from embryonode.exports.writing.conversion import convert
from embryonode.intake.assembly.shots import CULTURE_HOURS
from embryonode.web import typed

_HOURS = re.compile(r"(?i)(\d{1,3}(?:[.,]\d{1,6})?) ?(?:h|hrs?|hours?|hpi)")
_HEIF_BRANDS = (b"ftyphei", b"ftypmif", b"ftypavi")


@dataclass(frozen=True)
class Taken:
    hours: float | None
    at: datetime | None
    by_the_camera: bool = False


def check_photograph(path: Path) -> None:
    if is_own_picture(path):
        raise EmbryonodeError("It is a picture of a result. Upload the microscope's own image.")
    with path.open("rb") as file:
        start = file.read(11)
    if not start:
        raise EmbryonodeError("It is empty.")
    if start[4:] in _HEIF_BRANDS:
        raise EmbryonodeError(
            "It is a HEIC or AVIF file. Export it as JPEG, or set the phone's camera to save JPEG "
            "(on an iPhone: Settings, Camera, Formats, Most Compatible)."
        )


def when_taken(
    text: str, path: Path, inseminated_at: datetime | None, zone: tzinfo, now: datetime
) -> Taken:
    """From a time, from hours post insemination ("116 h") or, left empty, from the camera."""
    field, text = "Its time", text.strip()
    if found := _HOURS.fullmatch(text):
        hours = float(found[1].replace(",", "."))
        at = inseminated_at and datetime.fromtimestamp(
            inseminated_at.timestamp() + round(hours * 3600), zone
        )
        if at and at > now + timedelta(hours=1):
            raise EmbryonodeError(f"{text} after the insemination is still in the future.")
        return _in_culture(Taken(hours, at))
    if text.isdecimal() and len(text) < 4:
        raise EmbryonodeError(f"For hours post insemination, write {text} h.")
    if by_the_camera := not text:
        field, text = "The camera's time", _camera_time(path)
    at = typed.past_moment(field, text, zone, now)
    since = round((at - inseminated_at) / timedelta(hours=1), 6) if inseminated_at else None
    return _in_culture(Taken(since, at, by_the_camera))


def as_dicom(
    path: Path,
    specimen: Specimen,
    taken: Taken,
    focal_offset_um: float | None,
    pixel_size_um: float | None,
) -> Path:
    plane = Image(
        path=path,
        name=path.name,
        fingerprint=fingerprint(path),
        focal_offset_um=focal_offset_um,
        pixel_size_um=pixel_size_um,
    )
    stack = FocalStack(planes=(plane,), hours_post_insemination=taken.hours, acquired_at=taken.at)
    return convert(EmbryoRecord(specimen=specimen, stacks=(stack,)), path.parent / "converted")[0]


def _in_culture(taken: Taken) -> Taken:
    if taken.hours is None or 0 <= taken.hours <= CULTURE_HOURS[1]:
        return taken
    whose = "By the camera's clock it" if taken.by_the_camera else "It"
    when = f"{abs(taken.hours):,.1f} h {'after' if taken.hours > 0 else 'before'} the insemination"
    raise EmbryonodeError(
        f"{whose} was taken {when}, which is outside any culture. Check both times."
    )


def _camera_time(path: Path) -> str:
    with suppress(Exception), PIL.Image.open(path, formats=("JPEG", "TIFF")) as photograph:
        tags = photograph.getexif().get_ifd(IFD.Exif)  # Pillow's faults share no type.
        offset = str(tags.get(Base.OffsetTimeOriginal, "")).strip(" :\0")
        return f"{tags[Base.DateTimeOriginal].replace(':', '-', 2)} {offset}"
    raise EmbryonodeError("Say when it was taken. The file does not.")
